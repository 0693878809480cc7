"""Installed applications, and starting one. Only what the system's own menu lists is ever run."""

import configparser
import os
import re
import shlex
import subprocess
import sys
import time
import webbrowser
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from voicedesk.desktop.entries import menu_folders
from voicedesk.errors import VoicedeskError
from voicedesk.storage.text import decode

_CACHE_S = 60


@dataclass(frozen=True)
class Application:
    """An entry of the system's application menu."""

    name: str
    command: tuple[str, ...]
    kind: str = ""
    """Its generic name, such as "Web Browser"."""


def applications() -> list[Application]:
    """Returns the installed applications, with the shortest names first."""
    return _found_in(tuple(_folders()), int(time.monotonic() / _CACHE_S))


def launch(application: Application) -> None:
    try:
        if sys.platform == "win32":
            os.startfile(*application.command)
        else:
            devnull = subprocess.DEVNULL
            subprocess.Popen(
                application.command,
                stdin=devnull,
                stdout=devnull,
                stderr=devnull,
                cwd=Path.home(),
                start_new_session=True,
            )
    except OSError as error:
        raise VoicedeskError(
            f"{application.name} would not start: {error.strerror}. Reinstall it."
        ) from error


def browse(address: str) -> None:
    if not webbrowser.open(address):
        raise VoicedeskError("No web browser would start. Choose a default one in the system's settings.")


def _folders() -> list[Path]:
    if sys.platform == "win32":
        roots = filter(None, map(os.environ.get, ("APPDATA", "PROGRAMDATA")))
        return [Path(root, "Microsoft/Windows/Start Menu/Programs") for root in roots]
    if sys.platform == "darwin":
        return [Path.home() / "Applications", Path("/Applications"), Path("/System/Applications")]
    return menu_folders()


@lru_cache(1)
def _found_in(folders: tuple[Path, ...], period: int) -> list[Application]:
    """Returns the applications in the folders. `period` only expires the cache."""
    return sorted(_search(folders), key=lambda application: len(application.name))


def _search(folders: tuple[Path, ...]) -> Iterator[Application]:
    if sys.platform == "win32":
        from voicedesk.desktop.windows.store_apps import store_apps

        links = (path for folder in folders for path in folder.rglob("*.lnk"))
        yield from (
            Application(path.stem, (str(path),)) for path in links if "uninstall" not in path.stem.lower()
        )
        yield from (Application(name, (address,)) for name, address in store_apps())
    elif sys.platform == "darwin":
        bundles = (
            path for folder in folders for depth in ("*.app", "*/*.app") for path in folder.glob(depth)
        )
        yield from (Application(path.stem, ("open", str(path))) for path in bundles)
    else:
        # An entry in an earlier folder hides one of the same name in a later.
        entries = {path.name: path for folder in reversed(folders) for path in folder.rglob("*.desktop")}
        yield from filter(None, map(_read_entry, entries.values()))


def _read_entry(path: Path) -> Application | None:
    parser = configparser.ConfigParser(interpolation=None, strict=False, delimiters="=")
    try:
        # Translations are most of such a file, and most of the time that it takes to parse.
        parser.read_string(re.sub(r"(?m)^\w+\[.*\n", "", decode(path.read_bytes())))
        entry = parser["Desktop Entry"]
        if entry["Type"] != "Application" or any(
            entry.get(key) == "true" for key in ("Hidden", "NoDisplay", "Terminal")
        ):
            return None
        words = shlex.split(entry["Exec"].replace("\\\\", "\\"))
        command = tuple(word.replace("%%", "%") for word in words if not re.search("(?<!%)%[a-zA-Z]", word))
        return Application(entry["Name"], command, entry.get("GenericName", "")) if command else None
    except (OSError, configparser.Error, KeyError, ValueError):
        return None
