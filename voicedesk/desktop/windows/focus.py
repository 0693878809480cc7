"""Which program has the keyboard, and how long the user has been idle."""

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import wintypes

import psutil

assert sys.platform == "win32"

from voicedesk.desktop.ports import Focus  # noqa: E402
from voicedesk.desktop.windows.winuser import user32  # noqa: E402

_MAX_TITLE_CHARACTERS = 1024


def focus() -> Focus:
    window, process_id = wintypes.HWND(user32.GetForegroundWindow()), wintypes.DWORD()
    if not user32.GetWindowThreadProcessId(window, ctypes.byref(process_id)):
        return Focus()
    title = ctypes.create_unicode_buffer(_MAX_TITLE_CHARACTERS)
    user32.GetWindowTextW(window, title, len(title))
    try:
        return Focus(psutil.Process(process_id.value).name(), title.value)
    except psutil.Error:
        return Focus()


class _LastInput(ctypes.Structure):
    _fields_ = (("size", wintypes.UINT), ("tick_ms", wintypes.DWORD))


@contextmanager
def idle_timer() -> Iterator[Callable[[], float]]:
    kernel32, last = ctypes.WinDLL("kernel32"), _LastInput(ctypes.sizeof(_LastInput))

    def idle_s() -> float:
        if not user32.GetLastInputInfo(ctypes.byref(last)):
            return 0
        return max(0, ctypes.c_int32(kernel32.GetTickCount() - last.tick_ms).value) / 1000  # ticks wrap

    yield idle_s
