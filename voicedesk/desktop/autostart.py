"""Starting at login. The system's own entry is the only record of it, since the user can change it there."""

import plistlib
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import platformdirs

from voicedesk.desktop.entries import FILE_NAME, desktop_entry, home_env_prefix
from voicedesk.desktop.executable import APPLICATION_ID, command
from voicedesk.errors import VoicedeskError
from voicedesk.storage.files import write_atomically


def is_on() -> bool:
    """Whether the login entry exists and the desktop has not disabled it."""
    try:
        return not _is_disabled()
    except OSError:  # there is no entry
        return False


def set_enabled(*, on: bool) -> None:
    """Creates or removes the login entry. Raises `VoicedeskError` if it cannot be written."""
    try:
        if on:
            _write([*home_env_prefix(), *command(windowed=True), "--tray"])
        else:
            _remove()
    except OSError as error:
        raise VoicedeskError(
            f"Cannot change {error.filename or 'the login items'}: {error.strerror}. Check its permissions."
        ) from error


if sys.platform == "win32":
    import winreg

    _COMMANDS, _SWITCHES = "Run", r"Explorer\StartupApproved\Run"  # Task Manager sets the second

    def _key(name: str) -> winreg.HKEYType:
        return winreg.CreateKey(
            winreg.HKEY_CURRENT_USER, rf"Software\Microsoft\Windows\CurrentVersion\{name}"
        )

    def _is_disabled() -> bool:
        with _key(_COMMANDS) as commands, _key(_SWITCHES) as switches:
            winreg.QueryValueEx(commands, "voicedesk")
            with suppress(FileNotFoundError):
                switch = winreg.QueryValueEx(switches, "voicedesk")[0]
                return bool(switch and switch[0] & 1)  # 2 and 6 are on, 3 and 7 off
        return False

    def _write(arguments: list[str]) -> None:
        _remove()
        with _key(_COMMANDS) as key:
            winreg.SetValueEx(key, "voicedesk", 0, winreg.REG_SZ, subprocess.list2cmdline(arguments))

    def _remove() -> None:
        for name in (_COMMANDS, _SWITCHES):
            with _key(name) as key, suppress(FileNotFoundError):
                winreg.DeleteValue(key, "voicedesk")

else:
    _DISABLED = re.compile(rb"^(Hidden\s*=\s*true|X-GNOME-Autostart-enabled\s*=\s*false)", re.MULTILINE)

    def _file() -> Path:
        if sys.platform == "darwin":
            return Path.home() / "Library" / "LaunchAgents" / f"{APPLICATION_ID}.plist"
        return platformdirs.user_config_path() / "autostart" / FILE_NAME

    def _entry(arguments: list[str]) -> bytes:
        if sys.platform == "darwin":
            # As a background job, its processor time would be throttled.
            job = {"Label": APPLICATION_ID, "RunAtLoad": True, "ProcessType": "Interactive"}
            return plistlib.dumps(job | {"ProgramArguments": arguments})
        return desktop_entry(arguments)

    def _is_disabled() -> bool:
        return bool(_DISABLED.search(_file().read_bytes()))

    def _write(arguments: list[str]) -> None:
        _file().parent.mkdir(parents=True, exist_ok=True)
        write_atomically(_file(), _entry(arguments))

    def _remove() -> None:
        _file().unlink(missing_ok=True)
