"""Starting at login. The system's own entry is the only record of it, since the user can change it there."""

import os
import plistlib
import re
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import platformdirs

from voicedesk import paths
from voicedesk.desktop.executable import APPLICATION_ID, command
from voicedesk.errors import VoicedeskError
from voicedesk.storage.files import write_atomically

_DISABLED = re.compile(rb"^(Hidden\s*=\s*true|X-GNOME-Autostart-enabled\s*=\s*false)", re.MULTILINE)


def is_on() -> bool:
    """Whether the login entry exists and the desktop has not disabled it."""
    try:
        return not _DISABLED.search(_read())
    except OSError:
        return False


def set_enabled(*, on: bool) -> None:
    """Creates or removes the login entry. Raises `VoicedeskError` if it cannot be written."""
    try:
        if on:
            _write([*home_env_prefix(), *command(windowed=True), "--tray"])
        else:
            with suppress(FileNotFoundError):
                _remove()
    except OSError as error:
        raise VoicedeskError(
            f"Cannot change {error.filename or 'the login items'}: {error.strerror}. Check its permissions."
        ) from error


def home_env_prefix() -> list[str]:
    """Returns an `env` prefix that gives a command this process's home and models folders.

    A command that the desktop runs inherits none of our variables.
    """
    folders = {"VOICEDESK_HOME": paths.home, "VOICEDESK_MODELS": paths.models}
    overridden = [f"{name}={folder()}" for name, folder in folders.items() if os.environ.get(name)]
    return ["/usr/bin/env", *overridden] if overridden and sys.platform != "win32" else []


def exec_line(arguments: Iterable[str]) -> str:
    """Returns a desktop file's `Exec` value: each argument is quoted, then the whole line escaped again."""

    def quoted(argument: str) -> str:
        is_plain = re.fullmatch(r"[\w/.=+-]+", argument)
        return argument if is_plain else '"' + re.sub(r'(["`$\\])', r"\\\1", argument) + '"'

    return " ".join(map(quoted, arguments)).replace("\\", "\\\\").replace("\n", "\\n").replace("%", "%%")


if sys.platform == "win32":
    import winreg

    def _run_key() -> winreg.HKEYType:
        return winreg.CreateKey(winreg.HKEY_CURRENT_USER, r"Software\Microsoft\Windows\CurrentVersion\Run")

    def _read() -> bytes:
        with _run_key() as key:
            return str(winreg.QueryValueEx(key, "voicedesk")[0]).encode()

    def _write(arguments: list[str]) -> None:
        with _run_key() as key:
            winreg.SetValueEx(key, "voicedesk", 0, winreg.REG_SZ, subprocess.list2cmdline(arguments))

    def _remove() -> None:
        with _run_key() as key:
            winreg.DeleteValue(key, "voicedesk")

else:

    def _file() -> Path:
        if sys.platform == "darwin":
            return Path.home() / "Library" / "LaunchAgents" / f"{APPLICATION_ID}.plist"
        return platformdirs.user_config_path() / "autostart" / f"{APPLICATION_ID}.desktop"

    def _entry(arguments: list[str]) -> bytes:
        if sys.platform == "darwin":
            # As a background job, its processor time would be throttled.
            job = {"Label": APPLICATION_ID, "RunAtLoad": True, "ProcessType": "Interactive"}
            return plistlib.dumps(job | {"ProgramArguments": arguments})
        lines = [
            "Type=Application",
            "Name=voicedesk",
            f"Icon={APPLICATION_ID}",
            f"Exec={exec_line(arguments)}",
        ]
        return os.fsencode("\n".join(["[Desktop Entry]", *lines, ""]))

    def _read() -> bytes:
        return _file().read_bytes()

    def _write(arguments: list[str]) -> None:
        _file().parent.mkdir(parents=True, exist_ok=True)
        write_atomically(_file(), _entry(arguments))

    def _remove() -> None:
        _file().unlink()
