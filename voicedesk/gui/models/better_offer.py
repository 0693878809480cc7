"""The one offer of better models, shown above whichever page is open."""

from contextlib import suppress

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.app.model_events import BetterModelsFound, ModelsLoaded
from voicedesk.errors import VoicedeskError
from voicedesk.events import Event
from voicedesk.gui.models.choosing import choose_models
from voicedesk.gui.models.strengths import describe_strengths, describe_wait, listed
from voicedesk.gui.widgets import STRETCH, announce, button, card, column, label, row
from voicedesk.install.offers import Offer, may_offer_better
from voicedesk.models.progress import format_size


class BetterOffer(QWidget):
    """Names the better models, with buttons to take or decline them. Once seen, it never comes again."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._assistant = assistant
        self._offer: Offer | None = None
        self._offered_for = assistant.choice
        self._title, self._details = label(), label(look="note")
        self._take = button("", self._ask, "primary", name=self.tr("Use the better models"))
        buttons = row(STRETCH, button(self.tr("Keep mine"), self.hide), self._take)
        layout = column(card(column(self._title, self._details, buttons)))
        layout.setContentsMargins(0, 10, 0, 2)
        self.setLayout(layout)
        self.hide()

    def show_event(self, event: Event) -> None:
        match event:
            case BetterModelsFound(offer):
                self._show_offer(offer)
            case ModelsLoaded() if self._assistant.choice != self._offered_for:
                self.hide()

    def showEvent(self, event: QShowEvent) -> None:
        """Records the offer only now, since the window may have been in the tray."""
        with suppress(VoicedeskError):  # then it is only made again
            if may_offer_better(self._assistant.choice, self._assistant.settings.current):
                self._assistant.change_settings(better_models_offered=True)

    def _show_offer(self, offer: Offer) -> None:
        self._offer, self._offered_for = offer, self._assistant.choice
        names = listed([model.name for model in offer.models])
        later = self.tr("Settings has it as the profile “{}”.").format(offer.profile.name)
        self._title.setText(self.tr("This computer can run better models: {}.").format(names))
        self._details.setText(" ".join([*describe_strengths(offer), describe_wait(offer), later]))
        size = format_size(offer.download_bytes)
        self._take.setText(self.tr("Get {}…").format(size) if offer.download_bytes else self.tr("Switch"))
        self.show()
        announce(self, self._title.text())

    def _ask(self) -> None:
        assert self._offer
        profile_id = self._offer.profile.id

        def accept(changes: object) -> None:
            self.hide()
            self._assistant.choose_profile(profile_id)

        choose_models(self.window(), self._assistant, {"profile": profile_id}, accept)
