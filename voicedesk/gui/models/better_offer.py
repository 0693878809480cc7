"""The one offer of better models, shown above whichever page is open."""

from contextlib import suppress

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.app.model_events import BetterModelsFound, ModelsLoaded
from voicedesk.errors import VoicedeskError
from voicedesk.events import Event
from voicedesk.gui.models.download_question import BetterQuestion
from voicedesk.gui.widgets import announce, button, column, frame, label, row
from voicedesk.install.offers import Offer


class BetterOffer(QWidget):
    """A line that leads to the question. Once seen, it does not come again at a later start."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._assistant = assistant
        self._offer: Offer | None = None
        self._offered_for = assistant.choice
        self._text = label(self.tr("This computer can run better models."))
        line = row(
            self._text,
            button(self.tr("See…"), self._ask, name=self.tr("See the better models")),
            button(self.tr("No thanks"), self.hide, "quiet"),
        )
        line.setStretch(0, 1)
        layout = column(frame(line, "notice", (14, 6, 8, 6)))
        layout.setContentsMargins(0, 10, 0, 2)
        self.setLayout(layout)
        self.hide()

    def show_event(self, event: Event) -> None:
        match event:
            case BetterModelsFound(offer):
                self._offer, self._offered_for = offer, self._assistant.choice
                self.show()
                announce(self, self._text.text())
            case ModelsLoaded() if self._assistant.choice != self._offered_for:
                self.hide()

    def showEvent(self, event: QShowEvent) -> None:
        """Records the offer only now, since the window may have been in the tray."""
        if not self._assistant.settings.current.better_models_offered:
            with suppress(VoicedeskError):  # then it is only made again
                self._assistant.change_settings(better_models_offered=True)

    def _ask(self) -> None:
        if offer := self._offer:
            question = BetterQuestion(self.window(), offer)
            question.accepted.connect(lambda: self._assistant.choose_profile(offer.profile.id))
            question.finished.connect(self.hide)
            question.open()
