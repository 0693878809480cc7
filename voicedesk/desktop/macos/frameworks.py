"""ctypes access to the macOS frameworks, and virtual key codes."""

import ctypes
from ctypes import byref, c_int32, c_uint8, c_uint16, c_uint32, c_ulong, c_void_p
from functools import cache
from typing import Any

_FUNCTION_KEYS = bytes.fromhex("7a 78 63 76 60 61 62 64 65 6d 67 6f 69 6b 71 6a 40 4f 50 5a")
_NAMED_CODES = {
    "Enter": 0x24,
    "Tab": 0x30,
    "Space": 0x31,
    "Backspace": 0x33,
    "Esc": 0x35,
    "Insert": 0x72,
    "Home": 0x73,
    "PageUp": 0x74,
    "Delete": 0x75,
    "End": 0x77,
    "PageDown": 0x79,
    "Left": 0x7B,
    "Right": 0x7C,
    "Down": 0x7D,
    "Up": 0x7E,
    **{f"F{number}": code for number, code in enumerate(_FUNCTION_KEYS, 1)},
}
_CHARACTER_CODES = range(0x33)
_ACTION_DISPLAY, _NO_DEAD_KEYS, _SHIFT_STATE = 3, 1, 2

_character_codes: dict[str, int] = {}


@cache
def _carbon() -> ctypes.CDLL:
    """Loads Carbon, through which CoreFoundation, CoreGraphics and ApplicationServices are found too."""
    return ctypes.CDLL("/System/Library/Frameworks/Carbon.framework/Carbon")


def call(name: str, result: Any, *arguments: object) -> Any:
    """Calls a framework function whose return type is `result`.

    Pointers go in and come out as `c_void_p`, since a plain int would be cut to 32 bits.
    """
    function = _carbon()[name]
    function.restype = result
    value = function(*arguments)
    return c_void_p(value) if result is c_void_p else value


def constant(name: str) -> c_void_p:
    return c_void_p.in_dll(_carbon(), name)


def key_code(key: str) -> int | None:
    """Returns a key's virtual key code, or None. Characters are known only once `read_layout` has run."""
    return _NAMED_CODES.get(key, _character_codes.get(key))


def read_layout() -> None:
    """Maps the current layout's characters to key codes, which are physical positions. Main thread only."""
    source = call("TISCopyCurrentASCIICapableKeyboardLayoutInputSource", c_void_p)
    data = call("TISGetInputSourceProperty", c_void_p, source, constant("kTISPropertyUnicodeKeyLayoutData"))
    if data:
        layout = call("CFDataGetBytePtr", c_void_p, data)
        for state in (_SHIFT_STATE, 0):
            _character_codes.update({_character(layout, code, state): code for code in _CHARACTER_CODES})
    call("CFRelease", None, source)


def _character(layout: c_void_p, code: int, state: int) -> str:
    length, units = c_ulong(), (c_uint16 * 4)()
    key = (
        c_uint16(code),
        c_uint16(_ACTION_DISPLAY),
        c_uint32(state),
        c_uint32(call("LMGetKbdType", c_uint8)),
    )
    results = (byref(c_uint32()), c_ulong(len(units)), byref(length), units)
    call("UCKeyTranslate", c_int32, layout, *key, c_uint32(_NO_DEAD_KEYS), *results)
    return chr(units[0]) if length.value == 1 else ""
