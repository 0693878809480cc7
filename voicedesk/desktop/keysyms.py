"""The key symbols that X11 and Wayland share, from libxkbcommon, which Qt needs too."""

import ctypes

from voicedesk.desktop.keys import Modifier

_XKB = ctypes.CDLL("libxkbcommon.so.0")
_NAMES = {
    "Space": "space",
    "Enter": "Return",
    "Esc": "Escape",
    "Backspace": "BackSpace",
    "PageUp": "Prior",
    "PageDown": "Next",
    "ScrollLock": "Scroll_Lock",
    "Volume Up": "XF86AudioRaiseVolume",
    "Volume Down": "XF86AudioLowerVolume",
    "Volume Mute": "XF86AudioMute",
    "Media Play": "XF86AudioPlay",
    "Media Stop": "XF86AudioStop",
    "Media Next": "XF86AudioNext",
    "Media Previous": "XF86AudioPrev",
}
_MODIFIER_NAMES = {
    Modifier.META: "Super_L",
    Modifier.CTRL: "Control_L",
    Modifier.ALT: "Alt_L",
    Modifier.SHIFT: "Shift_L",
}


def keysym(key: str | Modifier) -> int:
    """Returns the keysym of a character, a modifier, or a key named as in a `Combination` or by X11."""
    if isinstance(key, Modifier):
        key = _MODIFIER_NAMES[key]
    if len(key) == 1:
        return int(_XKB.xkb_utf32_to_keysym(ord(key)))
    return int(_XKB.xkb_keysym_from_name(_NAMES.get(key, key).encode(), 0))


def key_named(name: str) -> str:
    """Returns the key of a `Combination` for X11's name of it, such as "," for "comma"."""
    ours = {keysym(key): key for key in _NAMES}
    symbol = keysym(name)
    character = chr(_XKB.xkb_keysym_to_utf32(symbol))
    return ours.get(symbol) or (character.lower() if character.isprintable() else name)


def keysym_name(key: str) -> str:
    name = ctypes.create_string_buffer(64)
    _XKB.xkb_keysym_get_name(keysym(key), name, ctypes.c_size_t(len(name)))
    return name.value.decode()
