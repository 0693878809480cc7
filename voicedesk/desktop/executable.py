"""How to start voicedesk again, whether it runs on Python or as an installer's frozen program."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

APPLICATION_ID = "org.voicedesk.voicedesk"
"""Names the menu entry and its icon, the Mac bundle, and the entry in Windows's list of programs."""
FROZEN: bool = getattr(sys, "frozen", False)
CHILD_OPTION = "--child"
RUN_SCRIPT_VARIABLE = "VOICEDESK_RUN_SCRIPT"
"""The environment variable in which a checkout's `run` or `run.cmd` passes on its own path."""
_QUOTED_COMMAND = re.compile(r"(?<=`)voicedesk(?=[ `])")


def command(*, windowed: bool = False) -> list[str]:
    """Returns a command that starts voicedesk, for a login entry or a key binding to keep.

    With `windowed`, it opens no console on Windows.
    """
    if not FROZEN:
        return [_sibling("pythonw.exe" if windowed else "python.exe"), "-P", "-m", "voicedesk"]
    # An AppImage is mounted somewhere new each time. Another program's may have left us its variables.
    image, mount = os.environ.get("APPIMAGE"), os.environ.get("APPDIR")
    if image and mount and Path(sys.executable).is_relative_to(mount):
        return [image]
    return [_sibling("voicedeskw.exe" if windowed else "voicedesk.exe")]


def child_command(role: str, *python_arguments: str) -> list[str]:
    """Returns the command that starts a child process.

    A frozen program is no interpreter, so packaging/launcher.py knows each child by its role.
    """
    if FROZEN:
        return [_sibling("voicedesk.exe"), CHILD_OPTION, role]
    return [sys.executable, "-P", *python_arguments]


def localise_commands(message: str) -> str:
    """Respells each `voicedesk ...` in one of our own messages so that it works in this user's shell."""
    return _QUOTED_COMMAND.sub(lambda _: _shell_command(), message)


def _shell_command() -> str:
    if script := os.environ.get(RUN_SCRIPT_VARIABLE):
        folder, name = os.path.split(script)
        is_here = os.path.realpath(folder) == _working_folder()
        return f".{os.sep}{name}" if is_here else _quote(script)
    if not FROZEN:
        return "voicedesk"
    program, on_path = command()[0], shutil.which("voicedesk")
    return "voicedesk" if on_path and Path(on_path).resolve() == Path(program).resolve() else _quote(program)


def _working_folder() -> str:
    try:
        return os.path.realpath(os.curdir)
    except OSError:  # it has been deleted
        return ""


def _quote(path: str) -> str:
    if sys.platform == "win32":
        return f'"{path}"' if " " in path else path
    return shlex.quote(path)


def _sibling(windows_name: str) -> str:
    """Returns this executable, or on Windows its console or windowed counterpart of that name."""
    return str(Path(sys.executable).with_name(windows_name)) if sys.platform == "win32" else sys.executable
