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
_DESKTOPS_OWN_TIME = -1


class Banner:
    """Its methods return at once. It is marked as transient, to keep it out of the desktop's history."""

    def __init__(self) -> None:
        self._wanted: SimpleQueue[tuple[str, str] | None] = SimpleQueue()
        threading.Thread(target=self._serve, name="banner", daemon=True).start()

    def show(self, title: str, text: str) -> None:
        self._wanted.put((title, html.escape(text, quote=False)))

    def hide(self) -> None:
        self._wanted.put(None)

    def _serve(self) -> None:
        while True:
            if first := self._newest():
                with suppress(portal.Missing):
                    self._show_until_hidden(first)

    def _show_until_hidden(self, words: tuple[str, str] | None) -> None:
        with portal.session_bus() as bus:
            number = 0
            while words:
                body: tuple[object, ...] = (
                    "voicedesk",
                    number,
                    APPLICATION_ID,
                    *words,
                    [],
                    _HINTS,
                    _DESKTOPS_OWN_TIME,
                )
                (number,) = portal.ask(bus, new_method_call(_SERVICE, "Notify", "susssasa{sv}i", body))
                words = self._newest()
            portal.ask(bus, new_method_call(_SERVICE, "CloseNotification", "u", (number,)))

    def _newest(self) -> tuple[str, str] | None:
        words = self._wanted.get()
        while not self._wanted.empty():
            words = self._wanted.get()
        return words
