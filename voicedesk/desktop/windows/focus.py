"""Which program has the keyboard."""

import ctypes
import sys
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
