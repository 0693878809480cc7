"""The clipboard and the selected text, through the system's own programs. The window has a quicker way."""

import os
import shutil
import subprocess
import sys
from typing import Literal

from voicedesk.errors import VoicedeskError

Source = Literal["clipboard", "selection"]

NO_SELECTION = "This system does not share selected text. Copy it, and ask me about the clipboard."
_PATIENCE_S = 5
_POWERSHELL = "[Console]::OutputEncoding = [Text.Encoding]::UTF8; Get-Clipboard -Raw"


def read_text(source: Source) -> str:
    """Empty if it holds no text."""
    try:
        done = subprocess.run(
            _command(source), stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_S, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise VoicedeskError(f"The {source} could not be read. Copy the text again.") from error
    return "" if done.returncode else done.stdout.decode(errors="replace")


def _command(source: Source) -> list[str]:
    selected = source == "selection"
    if sys.platform in ("win32", "darwin"):
        if selected:
            raise VoicedeskError(NO_SELECTION)
        return ["pbpaste"] if sys.platform == "darwin" else ["powershell", "-NoProfile", "-c", _POWERSHELL]
    if os.environ.get("WAYLAND_DISPLAY"):
        package, command = "wl-clipboard", ["wl-paste", "--no-newline", "--type", "text"]
        command += ["--primary"] * selected
    elif os.environ.get("DISPLAY"):
        package, command = "xclip", ["xclip", "-out", "-selection", "primary" if selected else "clipboard"]
    else:
        raise VoicedeskError(f"There is no {source} without a desktop. Ask from a desktop session.")
    if not shutil.which(command[0]):
        raise VoicedeskError(f"I need {package} to read the {source} here. Install it, and ask again.")
    return command
