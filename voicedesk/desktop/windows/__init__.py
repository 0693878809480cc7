"""Windows: RegisterHotKey and SendInput. Run under Wine, and untested on Windows itself."""

import sys

assert sys.platform == "win32"

from voicedesk.desktop.windows.focus import focus, idle_timer  # noqa: E402
from voicedesk.desktop.windows.injection import check_typing, keyboard  # noqa: E402
from voicedesk.desktop.windows.shortcuts import check_keys, listen  # noqa: E402

__all__ = ["check_keys", "check_typing", "focus", "idle_timer", "keyboard", "listen"]
