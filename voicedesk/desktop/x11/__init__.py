"""X11: keys are grabbed on the root window, and typed through the XTEST extension."""

from voicedesk.desktop.x11.focus import focus, idle_timer
from voicedesk.desktop.x11.injection import check_typing, keyboard
from voicedesk.desktop.x11.shortcuts import check_keys, listen

__all__ = ["check_keys", "check_typing", "focus", "idle_timer", "keyboard", "listen"]
