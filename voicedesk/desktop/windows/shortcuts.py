"""Global hotkeys. Windows reports only the press, so the release is polled for."""

import ctypes
import sys
import threading
import time
from ctypes import wintypes

from voicedesk.cancel import CancelToken
from voicedesk.desktop.keys import Combination, Modifier
from voicedesk.desktop.ports import Binding, KeyListener, Keys, key_in_use, key_missing
from voicedesk.desktop.windows import winuser

assert sys.platform == "win32"

_FLAGS = {Modifier.ALT: 0x1, Modifier.CTRL: 0x2, Modifier.SHIFT: 0x4, Modifier.META: 0x8}
_NO_REPEAT = 0x4000
_WM_QUIT, _WM_HOTKEY = 0x0012, 0x0312
_UNASSIGNED_KEY = 0xE8
_POLL_S = 0.01


def check_keys() -> str:
    return "Windows hot keys"


def listen(keys: Keys, listener: KeyListener, cancel: CancelToken) -> None:
    actions, thread, message = list(keys), threading.get_native_id(), wintypes.MSG()
    winuser.user32.PeekMessageW(ctypes.byref(message), None, 0, 0, 0)  # gives this thread its message queue
    try:
        listener.bindings_changed(
            {action: _register(number, keys[action]) for number, action in enumerate(actions)}
        )
        with cancel.calling(lambda: winuser.user32.PostThreadMessageW(thread, _WM_QUIT, None, None)):
            while winuser.user32.GetMessageW(ctypes.byref(message), None, 0, 0) > 0:
                if message.message == _WM_HOTKEY:
                    action = actions[message.wParam]
                    listener.key_changed(action, True, time.monotonic())
                    _wait_for_release(keys[action], message.lParam >> 16 & 0xFFFF, cancel)
                    listener.key_changed(action, False, time.monotonic())
    finally:
        for number in range(len(actions)):
            winuser.user32.UnregisterHotKey(None, number)


def _register(number: int, combination: Combination) -> Binding:
    if not (code := winuser.key_code(combination.key)):
        return key_missing(combination)
    flags = sum(_FLAGS[modifier] for modifier in combination.modifiers)
    is_reserved_for_debugger = combination.key == "F12" and not flags
    if is_reserved_for_debugger or not winuser.user32.RegisterHotKey(None, number, flags | _NO_REPEAT, code):
        return key_in_use(combination)
    return Binding(str(combination))


def _wait_for_release(combination: Combination, code: int, cancel: CancelToken) -> None:
    if Modifier.ALT in combination.modifiers:
        winuser.tap([_UNASSIGNED_KEY])  # or the program sees Alt go down and up alone, and opens its menu
    while winuser.is_down(code):
        cancel.sleep(_POLL_S)
