"""Writing the desktop entries by which a Linux desktop starts and recognises voicedesk."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import platformdirs

from voicedesk import paths
from voicedesk.desktop.executable import APPLICATION_ID, command
from voicedesk.storage.files import write_atomically

FILE_NAME = f"{APPLICATION_ID}.desktop"
_GENERATED = "X-Voicedesk-Generated=true"


def desktop_entry(arguments: Iterable[str], *extra_lines: str) -> bytes:
    """Returns the content of an entry that runs `arguments`."""
    lines = ["Type=Application", "Name=voicedesk", f"Icon={APPLICATION_ID}", *extra_lines]
    return os.fsencode("\n".join(["[Desktop Entry]", *lines, f"Exec={exec_line(arguments)}", ""]))


def exec_line(arguments: Iterable[str]) -> str:
    """Returns a desktop file's `Exec` value: each argument is quoted, then the whole line escaped again."""

    def quoted(argument: str) -> str:
        is_plain = re.fullmatch(r"[\w/.=+-]+", argument)
        return argument if is_plain else '"' + re.sub(r'(["`$\\])', r"\\\1", argument) + '"'

    return " ".join(map(quoted, arguments)).replace("\\", "\\\\").replace("\n", "\\n").replace("%", "%%")


def home_env_prefix() -> list[str]:
    """Returns an `env` prefix that gives a command this process's home and models folders.

    A command that the desktop runs inherits none of our variables.
    """
    folders = {"VOICEDESK_HOME": paths.home, "VOICEDESK_MODELS": paths.models}
    overridden = [f"{name}={folder()}" for name, folder in folders.items() if os.environ.get(name)]
    return ["/usr/bin/env", *overridden] if overridden and sys.platform != "win32" else []


def menu_folders() -> list[Path]:
    """Returns the menu's folders, the user's first. An entry hides one of its name in a later folder."""
    shared = os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share"
    roots = (platformdirs.user_data_dir(), *filter(None, shared.split(":")))
    return list(dict.fromkeys(Path(root, "applications") for root in roots))


def user_menu_entry() -> Path:
    return menu_folders()[0] / FILE_NAME


def ensure_menu_entry() -> bool:
    """Puts this copy of voicedesk in the user's menu, unless an installer or the user has made an entry.

    Returns whether it changed anything. Raises `OSError` if it cannot.
    """
    entry, old = user_menu_entry(), b""
    with suppress(FileNotFoundError):
        old = entry.read_bytes()
    if old and _GENERATED.encode() not in old:
        return False
    if any((folder / FILE_NAME).exists() for folder in menu_folders()[1:]):
        entry.unlink(missing_ok=True)  # it would hide the package's
        return bool(old)
    new = desktop_entry([*home_env_prefix(), *command()], "Categories=Utility;Accessibility;", _GENERATED)
    if new != old:
        _write(entry, new)
        _write(_user_icon(), (paths.RESOURCES / "icons" / "voicedesk.svg").read_bytes())
    return new != old


def remove_menu_entry() -> None:
    """Removes the user's menu entry and its icon, whoever made them."""
    for path in (user_menu_entry(), _user_icon()):
        path.unlink(missing_ok=True)


def _user_icon() -> Path:
    return platformdirs.user_data_path() / "icons/hicolor/scalable/apps" / f"{APPLICATION_ID}.svg"


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
