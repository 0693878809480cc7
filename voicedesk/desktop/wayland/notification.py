"""A notification that is rewritten in place. On Wayland, a window of our own would take the focus."""

import html
import threading
from contextlib import suppress
from queue import SimpleQueue

from jeepney import DBusAddress, new_method_call

from voicedesk.desktop.executable import APPLICATION_ID
from voicedesk.desktop.wayland import portal

_SERVICE = DBusAddress("/org/freedesktop/Notifications", *["org.freedesktop.Notifications"] * 2)
_HINTS = {"transient": ("b", True), "suppress-sound": ("b", True), "desktop-entry": ("s", APPLICATION_ID)}
_DEFAULT_EXPIRY = -1


class TransientNotification:
    """One desktop notification, kept out of the desktop's history. Its methods do not block."""

    def __init__(self) -> None:
        self._updates: SimpleQueue[tuple[str, str] | None] = SimpleQueue()
        threading.Thread(target=self._serve, name="notification", daemon=True).start()

    def show(self, title: str, text: str) -> None:
        self._updates.put((title, html.escape(text, quote=False)))

    def hide(self) -> None:
        self._updates.put(None)

    def _serve(self) -> None:
        while True:
            if first := self._latest_update():
                with suppress(portal.UnavailableError):
                    self._show_until_hidden(first)

    def _show_until_hidden(self, content: tuple[str, str] | None) -> None:
        with portal.session_bus() as bus:
            notification_id = 0
            while content:
                body: tuple[object, ...] = (
                    "voicedesk",
                    notification_id,
                    APPLICATION_ID,
                    *content,
                    [],
                    _HINTS,
                    _DEFAULT_EXPIRY,
                )
                (notification_id,) = portal.call_method(
                    bus, new_method_call(_SERVICE, "Notify", "susssasa{sv}i", body)
                )
                content = self._latest_update()
            portal.call_method(bus, new_method_call(_SERVICE, "CloseNotification", "u", (notification_id,)))

    def _latest_update(self) -> tuple[str, str] | None:
        """Waits for a (title, text) pair, or None for "hide", and skips all but the newest."""
        content = self._updates.get()
        while not self._updates.empty():
            content = self._updates.get()
        return content
