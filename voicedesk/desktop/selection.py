"""The clipboard and the selected text, through the system's own programs. The window has a quicker way."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from typing import Literal

from voicedesk.errors import VoicedeskError
from voicedesk.storage.text import decode

Source = Literal["clipboard", "selection"]

NO_SELECTION = "This system does not share selected text. Copy it, and ask me about the clipboard."
IS_PASSWORD = "That is a password, so I leave it alone. Copy something else."
NOT_COPIED = "The clipboard could not be written. Use the copy button under the reply."
_PASSWORD_MARKS = (
    "x-kde-passwordManagerHint",
    "ExcludeClipboardContentFromMonitorProcessing",
    "ConcealedType",
)
_TIMEOUT_S = 5
_POWERSHELL = "[Console]::OutputEncoding = [Text.Encoding]::UTF8; Get-Clipboard -Raw"
_POWERSHELL_COPY = (
    "[Console]::InputEncoding = [Text.Encoding]::UTF8; Set-Clipboard ([Console]::In.ReadToEnd())"
)
_POWERSHELL_FORMATS = (
    "Add-Type -AssemblyName System.Windows.Forms; [Windows.Forms.Clipboard]::GetDataObject().GetFormats()"
)
_MAC_FORMATS = "ObjC.import('AppKit'); ObjC.deepUnwrap($.NSPasteboard.generalPasteboard.types)"


def read_text(source: Source) -> str:
    """Returns the text of the clipboard or selection, or "". Refuses what a password manager has marked."""
    list_formats, paste = _commands(source)
    if is_password([_output(list_formats, source)]):
        raise VoicedeskError(IS_PASSWORD)
    return _output(paste, source)


def write_text(text: str) -> None:
    """Puts a text on the clipboard."""
    if sys.platform == "win32":
        command = ["powershell", "-NoProfile", "-c", _POWERSHELL_COPY]
    elif sys.platform == "darwin":
        command = ["pbcopy"]
    else:
        is_x11 = _commands("clipboard")[1][0] == "xclip"
        command = (
            ["xclip", "-in", "-selection", "clipboard"] if is_x11 else ["wl-copy", "--type", "text/plain"]
        )
    quiet = subprocess.DEVNULL  # the program stays behind to hold the text, and would keep a pipe open
    try:
        subprocess.run(
            command, input=text.encode(), stdout=quiet, stderr=quiet, timeout=_TIMEOUT_S, check=True
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise VoicedeskError(NOT_COPIED) from error


def is_password(formats: Iterable[str]) -> bool:
    """Whether the names of the formats on offer include a password manager's mark."""
    return any(mark in each for each in formats for mark in _PASSWORD_MARKS)


def _output(command: list[str], source: Source) -> str:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_S, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise VoicedeskError(f"The {source} could not be read. Copy the text again.") from error
    return "" if done.returncode else decode(done.stdout)


def _commands(source: Source) -> tuple[list[str], list[str]]:
    """Returns the command that lists the formats on offer, and the one that prints the text."""
    selected = source == "selection"
    if sys.platform in ("win32", "darwin"):
        if selected:
            raise VoicedeskError(NO_SELECTION)
        if sys.platform == "darwin":
            return ["osascript", "-l", "JavaScript", "-e", _MAC_FORMATS], ["pbpaste"]
        powershell = ["powershell", "-NoProfile", "-c"]
        return [*powershell, _POWERSHELL_FORMATS], [*powershell, _POWERSHELL]
    if os.environ.get("WAYLAND_DISPLAY"):
        package, command = "wl-clipboard", ["wl-paste", *["--primary"] * selected]
        commands = [*command, "--list-types"], [*command, "--no-newline", "--type", "text"]
    elif os.environ.get("DISPLAY"):
        package, command = "xclip", ["xclip", "-out", "-selection", "primary" if selected else "clipboard"]
        commands = [*command, "-target", "TARGETS"], command
    else:
        raise VoicedeskError(f"There is no {source} without a desktop. Ask from a desktop session.")
    if not shutil.which(command[0]):
        raise VoicedeskError(f"I need {package} to use the {source} here. Install it, and ask again.")
    return commands
