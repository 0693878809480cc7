"""The one message for a start that ended with no models."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from voicedesk.app.model_events import ModelsFailed, SetupNeeded
from voicedesk.conversation.events import Phase, PhaseChanged
from voicedesk.desktop.executable import localise_commands
from voicedesk.events import Event
from voicedesk.gui.widgets import STRETCH, announce, banner, button, column, label, row


class FailureBanner(QWidget):
    """Says what went wrong, with Try again. It stays for as long as that holds."""

    def __init__(self, try_again: Callable[[], object]) -> None:
        super().__init__()
        self._heading, self._cause = label(look="strong"), label()
        self._cause.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._retry = button(self.tr("Try again"), try_again, "primary")
        self.setLayout(banner(column(self._heading, self._cause, row(self._retry, STRETCH)), "error"))
        self.hide()

    def show_event(self, event: Event) -> None:
        match event:
            case ModelsFailed():
                downloading, loading = (
                    self.tr("The download did not finish."),
                    self.tr("The models could not be loaded."),
                )
                self._heading.setText(downloading if event.in_download else loading)
                self._cause.setText(localise_commands(event.text))
                message = f"{self._heading.text()} {self._cause.text()}"
                self._retry.setAccessibleDescription(message)
                self.show()
                announce(self, message)
            case SetupNeeded() | PhaseChanged(Phase.LOADING | Phase.IDLE):
                self.hide()
