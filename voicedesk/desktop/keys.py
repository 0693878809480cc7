"""Parsing key combinations, and checking that one can serve as a global hotkey."""

import re
import sys
import unicodedata
from dataclasses import dataclass
from enum import Enum

from voicedesk.errors import VoicedeskError


class UnusableKeyError(VoicedeskError):
    """A key combination cannot be parsed, or cannot serve as a hotkey."""


class Modifier(Enum):
    """A modifier key. Its value is its name on this platform."""

    META = {"darwin": "Command", "win32": "Win"}.get(sys.platform, "Super")
    CTRL = "Ctrl"
    ALT = "Option" if sys.platform == "darwin" else "Alt"
    SHIFT = "Shift"


MEDIA_KEYS = (
    *("Volume Up", "Volume Down", "Volume Mute"),
    *("Media Play", "Media Stop", "Media Next", "Media Previous"),
)
_NON_TYPING_KEYS = (
    *(f"F{n}" for n in range(1, 25)),
    "Insert",
    "Pause",
    "ScrollLock",
    "Print",
    "Menu",
    *MEDIA_KEYS,
)
_TYPING_KEYS = (
    *("Space", "Enter", "Tab", "Esc", "Backspace", "Delete"),
    *("Home", "End", "PageUp", "PageDown", "Left", "Right", "Up", "Down"),
)
_KEYS = {name.replace(" ", "").lower(): name for name in (*_NON_TYPING_KEYS, *_TYPING_KEYS)} | {
    "spacebar": "Space",
    "return": "Enter",
    "escape": "Esc",
    "ins": "Insert",
    "del": "Delete",
    "pgup": "PageUp",
    "pgdown": "PageDown",
    "break": "Pause",
    "printscreen": "Print",
    "togglemediaplay/pause": "Media Play",
}
_MODIFIERS = {
    **dict.fromkeys(("meta", "super", "win", "windows", "logo", "command", "cmd", "⌘"), Modifier.META),
    **dict.fromkeys(("ctrl", "control", "strg", "⌃"), Modifier.CTRL),
    **dict.fromkeys(("alt", "option", "opt", "⌥"), Modifier.ALT),
    **dict.fromkeys(("shift", "⇧"), Modifier.SHIFT),
}
_EDIT_MODIFIER = "Meta" if sys.platform == "darwin" else "Ctrl"
_RESERVED_SHORTCUTS = (
    *(f"{_EDIT_MODIFIER}+{key}" for key in "ACFNPQSTVWXYZ"),
    "Alt+Tab",
    "Alt+F4",
    "Ctrl+Alt+Delete",
)
_ADVICE = "Try a function key, or a letter with two of {}, {} and {}.".format(*(m.value for m in Modifier))


@dataclass(frozen=True)
class Combination:
    """One key, and the modifiers that are held with it."""

    modifiers: frozenset[Modifier]
    key: str
    """One character, in lower case, or a name such as "F9"."""

    @property
    def in_press_order(self) -> list["Modifier | str"]:
        """The modifiers and then the key, in the order in which they are pressed."""
        return [*(each for each in Modifier if each in self.modifiers), self.key]

    def __str__(self) -> str:
        key = self.key.upper() if len(self.key.upper()) == 1 else self.key
        return "+".join([*(each.value for each in Modifier if each in self.modifiers), key])


def parse_keys(text: str) -> Combination:
    """Reads a name such as "Super+Alt+A", in any case and with any system's words for the modifiers."""
    *held, last = re.split(r"(?<=.)[+-](?=.)", re.sub(r"\s", "", unicodedata.normalize("NFKC", text)).lower())
    if last in _MODIFIERS:
        raise UnusableKeyError(f"“{text}” has only modifiers, and needs one more key. {_ADVICE}")
    if not set(held) <= _MODIFIERS.keys() or not (last in _KEYS or (len(last) == 1 and last.isprintable())):
        raise UnusableKeyError(f"“{text}” is not a key that can be held. {_ADVICE}")
    return Combination(frozenset(_MODIFIERS[name] for name in held), _KEYS.get(last, last))


def parse_global_key(text: str) -> Combination:
    """Parses a global hotkey. Raises `UnusableKeyError` if typing or a common shortcut needs it."""
    combination = parse_keys(text)
    if combination.modifiers <= {Modifier.SHIFT} and combination.key not in _NON_TYPING_KEYS:
        raise UnusableKeyError(f"“{combination}” is needed for typing. {_ADVICE}")
    if combination in map(parse_keys, _RESERVED_SHORTCUTS):
        raise UnusableKeyError(f"“{combination}” is needed by nearly every program. {_ADVICE}")
    return combination
