"""Passes events and commands from other threads to the GUI thread."""

from contextlib import suppress

from PySide6.QtCore import QObject, Qt, Signal

from voicedesk.events import Event
from voicedesk.gui.window import Window


class Bridge(QObject):
    """Queues events and commands from any thread, and delivers them in order through Qt's event loop."""

    _event_sent = Signal(object)
    _command_sent = Signal(str)

    _window: Window

    def __init__(self) -> None:
        super().__init__()
        # Whatever is sent before the window exists waits for the event loop, which starts later.
        self._event_sent.connect(self._dispatch_event, Qt.ConnectionType.QueuedConnection)
        self._command_sent.connect(self._run_command, Qt.ConnectionType.QueuedConnection)

    def attach(self, window: Window) -> None:
        self._window = window

    def send_event(self, event: Event) -> None:
        with suppress(RuntimeError):  # a device's thread may still emit after Qt has shut down
            self._event_sent.emit(event)

    def send_command(self, command: str) -> None:
        self._command_sent.emit(command)

    def _dispatch_event(self, event: Event) -> None:
        self._window.show_event(event)

    def _run_command(self, command: str) -> None:
        self._window.run_command(command)
