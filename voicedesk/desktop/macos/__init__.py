"""macOS: Carbon's hot keys and Quartz events. Written from Apple's declarations, and untested on a Mac."""

from voicedesk.desktop.macos.focus import focus, idle_timer
from voicedesk.desktop.macos.injection import check_typing, keyboard
from voicedesk.desktop.macos.shortcuts import check_keys, listen

__all__ = ["check_keys", "check_typing", "focus", "idle_timer", "keyboard", "listen"]
