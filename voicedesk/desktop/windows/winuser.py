"""The keyboard, as winuser.h declares it."""

import ctypes
import sys
from collections.abc import Iterable
from ctypes import wintypes

from voicedesk.desktop.keys import Modifier

assert sys.platform == "win32"

user32 = ctypes.WinDLL("user32")
user32.VkKeyScanW.argtypes, user32.VkKeyScanW.restype = [wintypes.WCHAR], wintypes.SHORT
user32.GetAsyncKeyState.restype = wintypes.SHORT
user32.GetForegroundWindow.restype = wintypes.HWND

MODIFIER_CODES = {Modifier.SHIFT: 0x10, Modifier.CTRL: 0x11, Modifier.ALT: 0x12, Modifier.META: 0x5B}
_CODES = {
    "Backspace": 0x08,
    "Tab": 0x09,
    "Enter": 0x0D,
    "Pause": 0x13,
    "Esc": 0x1B,
    "Space": 0x20,
    "PageUp": 0x21,
    "PageDown": 0x22,
    "End": 0x23,
    "Home": 0x24,
    "Left": 0x25,
    "Up": 0x26,
    "Right": 0x27,
    "Down": 0x28,
    "Print": 0x2C,
    "Insert": 0x2D,
    "Delete": 0x2E,
    "Menu": 0x5D,
    "ScrollLock": 0x91,
    "Volume Mute": 0xAD,
    "Volume Down": 0xAE,
    "Volume Up": 0xAF,
    "Media Next": 0xB0,
    "Media Previous": 0xB1,
    "Media Stop": 0xB2,
    "Media Play": 0xB3,
    **{f"F{number}": 0x6F + number for number in range(1, 25)},
    **{key: ord(key.upper()) for key in "abcdefghijklmnopqrstuvwxyz0123456789"},
}
_EXTENDED_CODES = {*range(0x21, 0x2F), 0x5B, 0x5D, *range(0xAD, 0xB4)}
_INPUT_KEYBOARD = 1
_EXTENDED_KEY, _KEY_UP, _UNICODE = 0x1, 0x2, 0x4


class _KeyboardInput(ctypes.Structure):
    _fields_ = (
        ("code", wintypes.WORD),
        ("scan", wintypes.WORD),
        ("flags", wintypes.DWORD),
        ("time", wintypes.DWORD),
        ("extra", ctypes.c_size_t),
    )


class _Input(ctypes.Structure):
    # Its union's largest member, MOUSEINPUT, is eight bytes longer than KEYBDINPUT.
    _fields_ = (("type", wintypes.DWORD), ("key", _KeyboardInput), ("rest_of_union", ctypes.c_byte * 8))


def key_code(key: str) -> int:
    """Returns a key's virtual-key code, or 0 if the layout has no such key."""
    if key in _CODES:
        return _CODES[key]
    scanned: int = user32.VkKeyScanW(key) if ord(key) <= 0xFFFF else -1
    return 0 if scanned == -1 else scanned & 0xFF


def is_down(code: int) -> bool:
    return bool(user32.GetAsyncKeyState(code) < 0)


def tap(codes: list[int]) -> bool:
    """Presses the keys together and releases them. Returns False if Windows blocked them."""
    down = [(code, 0, _EXTENDED_KEY if code in _EXTENDED_CODES else 0) for code in codes]
    return _send([*down, *((code, 0, flags | _KEY_UP) for code, _, flags in reversed(down))])


def type_text(text: str) -> bool:
    units = memoryview(text.encode("utf-16-le")).cast("H")
    return _send((0, unit, _UNICODE | up) for unit in units for up in (0, _KEY_UP))


def _send(events: Iterable[tuple[int, int, int]]) -> bool:
    inputs = [_Input(_INPUT_KEYBOARD, _KeyboardInput(*event)) for event in events]
    sent = user32.SendInput(len(inputs), (_Input * len(inputs))(*inputs), ctypes.sizeof(_Input))
    return bool(sent == len(inputs))
