"""Wayland: only the compositor sees keys or sends them, so both are asked of the desktop's portals."""

from voicedesk.desktop.wayland.focus import focus, idle_timer
from voicedesk.desktop.wayland.injection import check_typing, keyboard
from voicedesk.desktop.wayland.shortcuts import check_keys, listen

__all__ = ["check_keys", "check_typing", "focus", "idle_timer", "keyboard", "listen"]
