"""Whether the settings can be read, and the folders written to."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from voicedesk import paths
from voicedesk.config.settings import SettingsStore
from voicedesk.doctor.checks import Check, Status
from voicedesk.install.profiles import usable_settings
from voicedesk.models.progress import format_size
from voicedesk.models.store import ModelStore

_LITTLE_ROOM_BYTES = 200_000_000


def check_files() -> Iterator[Check]:
    store = SettingsStore()  # afresh, for someone who has just mended the file
    _, problems = usable_settings(store)
    yield from (Check.failed("files", "settings", problem, "warning") for problem in problems)
    if not problems:
        yield Check("files", "settings", "ok", "Every value is valid.")
    yield _check_folder("home", paths.home(), "VOICEDESK_HOME")
    yield _check_folder("logs", paths.logs(), "VOICEDESK_HOME")
    yield _check_folder("models", ModelStore().root, "VOICEDESK_MODELS")


def _check_folder(name: str, folder: Path, variable: str) -> Check:
    elsewhere = f"or set {variable} to another folder."
    try:
        nearest = next(each for each in (folder, *folder.parents) if each.exists() or each == each.parent)
        tempfile.TemporaryFile(dir=nearest).close()
        free_bytes = shutil.disk_usage(nearest).free
    except OSError as error:
        # The window cannot start without its home, but can with the other two read-only.
        status: Status = "problem" if name == "home" else "warning"
        detail = f"Cannot write to {folder}: {error.strerror}."
        return Check("files", name, status, detail, f"Fix its permissions, {elsewhere}")
    detail = f"{folder}, with {format_size(free_bytes)} free."
    if free_bytes < _LITTLE_ROOM_BYTES:
        return Check("files", name, "warning", detail, f"Make room on that disk, {elsewhere}")
    return Check("files", name, "ok", detail)
