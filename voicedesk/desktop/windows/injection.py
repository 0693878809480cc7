"""Typing as Unicode events, which need no key on the layout."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import wintypes

from voicedesk.cancel import CancelToken
from voicedesk.desktop.keys import Combination
from voicedesk.desktop.ports import DesktopError, Keyboard, wait_for_key_release
from voicedesk.desktop.windows import winuser

assert sys.platform == "win32"

_kernel32, _advapi32 = ctypes.WinDLL("kernel32"), ctypes.WinDLL("advapi32")
_kernel32.OpenProcess.restype = wintypes.HANDLE
_RIGHT_WIN = 0x5C
_QUERY_LIMITED_INFORMATION, _TOKEN_QUERY, _TOKEN_ELEVATION = 0x1000, 0x8, 20
_BLOCKED = ("Windows blocked the typing.", "Click in the program that is to get the words, and try again.")


def check_typing() -> str:
    return "SendInput, except into programs that run as administrator"


@contextmanager
def keyboard(cancel: CancelToken) -> Iterator[Keyboard]:
    yield _SendInputKeyboard(cancel)


class _SendInputKeyboard:
    def __init__(self, cancel: CancelToken) -> None:
        self._cancel = cancel

    def type(self, text: str) -> None:
        _prepare_to_type(self._cancel)
        if not winuser.type_text(text):
            raise DesktopError(*_BLOCKED)

    def press(self, combination: Combination) -> None:
        _prepare_to_type(self._cancel)
        if not winuser.tap(
            [
                *(winuser.MODIFIER_CODES[each] for each in combination.modifiers),
                winuser.key_code(combination.key),
            ]
        ):
            raise DesktopError(*_BLOCKED)


def _prepare_to_type(cancel: CancelToken) -> None:
    """Waits for the modifiers to come up, and raises `DesktopError` if the focused program is elevated."""
    modifiers = (*winuser.MODIFIER_CODES.values(), _RIGHT_WIN)
    wait_for_key_release(lambda: any(map(winuser.is_down, modifiers)), cancel)
    focused = wintypes.DWORD()
    winuser.user32.GetWindowThreadProcessId(
        wintypes.HWND(winuser.user32.GetForegroundWindow()), ctypes.byref(focused)
    )
    # SendInput silently drops keys that are sent to an elevated program.
    if _is_elevated(focused.value) and not _is_elevated(os.getpid()):
        raise DesktopError(
            "That program runs as administrator, and Windows lets only such programs type into it.",
            "Start it without administrator rights.",
        )


def _is_elevated(process_id: int) -> bool:
    token, elevated, size = wintypes.HANDLE(), wintypes.DWORD(), wintypes.DWORD()
    with ExitStack() as handles:
        if not (process := wintypes.HANDLE(_kernel32.OpenProcess(_QUERY_LIMITED_INFORMATION, 0, process_id))):
            return False
        handles.callback(_kernel32.CloseHandle, process)
        if not _advapi32.OpenProcessToken(process, _TOKEN_QUERY, ctypes.byref(token)):
            return False
        handles.callback(_kernel32.CloseHandle, token)
        _advapi32.GetTokenInformation(
            token, _TOKEN_ELEVATION, ctypes.byref(elevated), ctypes.sizeof(elevated), ctypes.byref(size)
        )
    return bool(elevated.value)
