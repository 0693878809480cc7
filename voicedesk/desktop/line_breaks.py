"""Typing line breaks without sending a message or running a command.

No key does that everywhere: Shift+Enter runs a terminal's line and a notebook's cell, and submits a one-line
field. So it is pressed only in programs where it is known to break a line.
"""

import re
import tomllib
from collections.abc import Callable, Iterable
from functools import cache

from voicedesk.desktop.keys import parse_keys
from voicedesk.desktop.ports import Focus, Keyboard
from voicedesk.paths import RESOURCES

_LINE_BREAK = parse_keys("Shift+Enter")
_ANY_PROGRAM = "*"


def type_lines(keyboard: Keyboard, text: str, may_break: Callable[[], bool]) -> bool:
    """Types the text. Returns False if `may_break` refused a line break, which then became a space."""
    while text:
        line, line_break, text = text.partition("\n")
        if line:
            keyboard.type(line)
        if line_break:
            if not may_break():  # asked each time, since the focus can move
                keyboard.type(re.sub(r"\n+", " ", line_break + text))
                return False
            keyboard.press(_LINE_BREAK)
    return True


def takes_line_breaks(focus: Focus, own: Iterable[str] = ()) -> bool:
    """Whether Shift+Enter only breaks a line there. `own` holds the user's own programs and sites."""
    known, added = _known(), {*map(_key, own)}
    program = _key(focus.program)
    if program in known["containers"]:
        # A page names its site last, and the browser may add its own name.
        parts = [*map(_key, re.split(r" [-–—|] ", focus.title))]
        site = next((part for part in reversed(parts) if part not in known["containers"]), "")
        if site and site in known["titles"] | added:
            return True
    return _ANY_PROGRAM in added or (bool(program) and program in known["programs"] | added)


def _key(name: str) -> str:
    """Returns a name as every system spells it: "Notepad.exe" is "notepad", and "org.kde.kwrite" "kwrite"."""
    name = re.sub(r"\.(?:exe|bin)$|^(?:org|com|io|net|md)\.(?:[\w-]+\.)*", "", name.strip().lower())
    return re.sub(r"[^\w*+]|_", "", name)


@cache
def _known() -> dict[str, set[str]]:
    lists = tomllib.loads((RESOURCES / "line_breaks.toml").read_text("utf-8"))
    return {kind: {*map(_key, names)} for kind, names in lists.items()}
