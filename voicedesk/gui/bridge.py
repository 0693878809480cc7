"""The one way from other threads into the window's."""

from contextlib import suppress

from PySide6.QtCore import QObject, Qt, Signal

from voicedesk.events import Event
from voicedesk.gui.window import Window


class Bridge(QObject):
    """What is sent, from any thread, reaches the window in order through its event loop."""

    _event_sent = Signal(object)
    _command_sent = Signal(str)

    _window: Window

    def __init__(self) -> None:
        """What comes before there is a window waits in the event loop, which starts after it."""
        super().__init__()
        self._event_sent.connect(self._show, Qt.ConnectionType.QueuedConnection)
        self._command_sent.connect(self._obey, Qt.ConnectionType.QueuedConnection)

    def deliver_to(self, window: Window) -> None:
        self._window = window

    def send_event(self, event: Event) -> None:
        with suppress(RuntimeError):  # a device's thread may have a last word after Qt has shut down
            self._event_sent.emit(event)

    def send_command(self, command: str) -> None:
        self._command_sent.emit(command)

    def _show(self, event: Event) -> None:
        self._window.show_event(event)

    def _obey(self, command: str) -> None:
        self._window.obey(command)
