"""Typing as key events that carry their text, which need no key on the layout."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_bool, c_uint16, c_uint64, c_ulong, c_void_p

from voicedesk.cancel import CancelToken
from voicedesk.desktop.keys import Combination, Modifier
from voicedesk.desktop.macos.frameworks import call, key_code
from voicedesk.desktop.ports import DesktopError, Keyboard, wait_for_key_release

_FLAGS = {Modifier.SHIFT: 1 << 17, Modifier.CTRL: 1 << 18, Modifier.ALT: 1 << 19, Modifier.META: 1 << 20}
_HID_EVENT_TAP, _HID_SYSTEM_STATE = 0, 1
_CHARACTERS_PER_EVENT = 10  # an event holds 20 UTF-16 units
_BETWEEN_EVENTS_S = 0.004


def check_typing() -> str:
    if not call("CGPreflightPostEventAccess", c_bool):
        raise DesktopError(
            "voicedesk lacks the Accessibility permission, which typing needs.",
            "Turn it on in System Settings > Privacy & Security > Accessibility.",
        )
    return "Quartz events"


@contextmanager
def keyboard(cancel: CancelToken) -> Iterator[Keyboard]:
    call("CGRequestPostEventAccess", c_bool)  # asks once, and puts voicedesk on the list in System Settings
    check_typing()
    yield _QuartzKeyboard(cancel)


class _QuartzKeyboard:
    def __init__(self, cancel: CancelToken) -> None:
        self._cancel = cancel

    def type(self, text: str) -> None:
        wait_for_key_release(_is_modifier_down, self._cancel)
        for start in range(0, len(text), _CHARACTERS_PER_EVENT):
            _tap(0, 0, text[start : start + _CHARACTERS_PER_EVENT])

    def press(self, combination: Combination) -> None:
        if (code := key_code(combination.key)) is None:
            raise DesktopError(f"macOS has no key event for “{combination}”.", "Press it yourself.")
        wait_for_key_release(_is_modifier_down, self._cancel)
        _tap(code, sum(_FLAGS[modifier] for modifier in combination.modifiers))


def _is_modifier_down() -> bool:
    return bool(call("CGEventSourceFlagsState", c_uint64, _HID_SYSTEM_STATE) & sum(_FLAGS.values()))


def _tap(code: int, flags: int, text: str = "") -> None:
    units = text.encode("utf-16-le")
    for is_down in (True, False):
        event = call("CGEventCreateKeyboardEvent", c_void_p, None, c_uint16(code), c_bool(is_down))
        call("CGEventSetFlags", None, event, c_uint64(flags))
        if units:
            call("CGEventKeyboardSetUnicodeString", None, event, c_ulong(len(units) // 2), units)
        call("CGEventPost", None, _HID_EVENT_TAP, event)
        call("CFRelease", None, event)
    time.sleep(_BETWEEN_EVENTS_S)
