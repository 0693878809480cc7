"""Where files live."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parent
# A wheel carries the resources inside the package; a checkout keeps them beside it.
RESOURCES = _PACKAGE / "resources" if (_PACKAGE / "resources").is_dir() else _PACKAGE.parent / "resources"
QUESTION_CLIP = RESOURCES / "sounds" / "question.flac"

_FOLDERS = platformdirs.PlatformDirs("voicedesk", appauthor=False)


def home() -> Path:
    """Returns the folder of the settings. One window at a time runs on each home."""
    return _override("VOICEDESK_HOME") or _FOLDERS.user_config_path


def data() -> Path:
    """Returns the folder of the history, kept apart from settings that people sync between machines."""
    return _override("VOICEDESK_HOME") or _FOLDERS.user_data_path


def logs() -> Path:
    moved = _override("VOICEDESK_HOME")
    return moved / "logs" if moved else _FOLDERS.user_log_path


def cache() -> Path:
    """Returns the folder of what can be made again."""
    moved = _override("VOICEDESK_HOME")
    return moved / "cache" if moved else _FOLDERS.user_cache_path


def models() -> Path:
    """Returns the models folder's default place. `ModelStore.root` follows a move from there."""
    return _override("VOICEDESK_MODELS") or _FOLDERS.user_data_path / "models"


def _override(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None
