"""The Voices page."""

from functools import partial
from itertools import pairwise

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QAbstractButton, QComboBox, QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.app.model_events import ModelsLoaded, SetupNeeded
from voicedesk.cancel import CancelToken
from voicedesk.conversation.events import Phase, PhaseChanged
from voicedesk.errors import VoicedeskError
from voicedesk.events import Event
from voicedesk.gui.models.choosing import choose_models
from voicedesk.gui.voices.dialogs import CorrectionDialog, RemovalDialog, VoiceDialog
from voicedesk.gui.voices.model_card import ModelCard
from voicedesk.gui.voices.new_voice import NewVoiceDialog
from voicedesk.gui.voices.saved_row import SavedRow
from voicedesk.gui.widgets import STRETCH, ScrollingPage, announce, button, card, column, label, row
from voicedesk.models.catalogue import Model
from voicedesk.voices.events import VoicesListed
from voicedesk.voices.names import best_model, cloning_models, voice_models
from voicedesk.voices.saved import SavedVoice, folded


class VoicesPage(ScrollingPage):
    """Lists the saved voices above the voice models, and changes which is in use."""

    failed = Signal(str)

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._assistant = assistant
        self._model: Model | None = None
        self._voice = ""
        self._rows: list[SavedRow] = []
        self._cards = [self._make_card(model) for model in voice_models()]
        self._add = button(self.tr("Add a voice…"), lambda: NewVoiceDialog(self, assistant.voices).open())
        self._list, self._advice = column(spacing=16), label(look="note")
        self._list.addWidget(self._advice)
        saved = column(
            row(label(self.tr("Your voices"), "heading", wrap=False), STRETCH, self._add), card(self._list)
        )
        models = column(label(self.tr("Voice models"), "heading"), *self._cards)
        self.fill(column(label(self.tr("Voices"), "title"), saved, models, STRETCH, spacing=20))

    def showEvent(self, event: QShowEvent) -> None:
        self._assistant.voices.list_saved()
        self._refresh()

    def show_event(self, event: Event) -> None:
        match event:
            case ModelsLoaded(models):
                self._model, self._voice = models.get("tts"), event.voice
                self._refresh()
                if self._model and self.isVisible():
                    announce(self, self.tr("{} is in use").format(self._voice or self._model.name))
            case PhaseChanged(Phase.ERROR):
                self._model, self._voice = None, ""
                self._refresh()
            case SetupNeeded():
                self._refresh()
            case VoicesListed(voices) if voices != [each.voice for each in self._rows]:
                self._show_saved(voices)
        for play in [each.play for each in self._cards] + [each.play for each in self._rows]:
            play.show_event(event)
        for dialog in self.findChildren(VoiceDialog, options=Qt.FindChildOption.FindDirectChildrenOnly):
            dialog.show_event(event)

    def _make_card(self, model: Model) -> ModelCard:
        def preview(voice: str) -> CancelToken:
            return self._assistant.voices.preview(
                model, voice, self._assistant.settings.current.speaking_rate
            )

        made = ModelCard(model, preview)
        made.chosen.connect(partial(self._choose, model))
        made.play.failed.connect(self.failed)
        return made

    def _make_row(self, voice: SavedVoice) -> SavedRow:
        made = SavedRow(voice, partial(self._assistant.voices.play_saved, voice.name))
        made.use.requested.connect(partial(self._choose_saved, voice))
        made.correction_requested.connect(partial(self._correct, voice))
        made.removal_requested.connect(partial(self._remove, voice))
        made.play.failed.connect(self.failed)
        return made

    def _show_saved(self, voices: list[SavedVoice]) -> None:
        for old in self._rows:
            old.hide()
            old.deleteLater()
        self._rows = list(map(self._make_row, voices))
        for index, new in enumerate(self._rows):
            self._list.insertWidget(index, new)
        self._refresh()

    def _refresh(self) -> None:
        names = [each.voice.name for each in self._rows]
        for each in self._cards:
            in_use = self._voice if each.model == self._model else None
            each.show_state(names, installed=self._assistant.store.is_installed(each.model), in_use=in_use)
        for saved in self._rows:
            saved.use.show_state(in_use=folded(saved.voice.name) == folded(self._voice))
        lead = "" if names else self.tr("Make a voice from ten seconds at the microphone, or from a file.")
        cloning_names = ", ".join(model.name for model in cloning_models())
        self._advice.setText(f"{lead} {self.tr('Saved voices work with {}.').format(cloning_names)}".strip())
        self._order_tabs()

    def _order_tabs(self) -> None:
        """Sets the tab order to match the layout, since rows are made later than the cards below them."""
        controls: list[QWidget] = [self._add]
        for part in (*self._rows, *self._cards):
            controls += [*part.findChildren(QAbstractButton), *part.findChildren(QComboBox)]
        for first, second in pairwise(controls):
            self.setTabOrder(first, second)

    def _choose(self, model: Model, voice: str) -> None:
        try:
            choose_models(
                self, self._assistant, dict.fromkeys(model.roles, model.id), partial(self._save, voice)
            )
        except VoicedeskError as error:
            self.failed.emit(str(error))

    def _choose_saved(self, voice: SavedVoice) -> None:
        self._choose(best_model(cloning_models(), self._model), voice.name)

    def _save(self, voice: str, models: dict[str, str]) -> None:
        try:
            self._assistant.change_settings(voice=voice, **models)
        except VoicedeskError as error:
            self.failed.emit(str(error))

    def _correct(self, voice: SavedVoice) -> None:
        dialog = CorrectionDialog(self, self._assistant.voices, voice)
        dialog.accepted.connect(self._add.setFocus)  # the row that had the focus is gone
        dialog.accepted.connect(self._assistant.models.place_again)
        dialog.open()

    def _remove(self, voice: SavedVoice) -> None:
        def forget() -> None:
            self._add.setFocus()
            if folded(voice.name) in map(folded, (self._voice, self._assistant.settings.current.voice)):
                self._save("", {})

        dialog = RemovalDialog(self, self._assistant.voices, voice)
        dialog.accepted.connect(forget)
        dialog.open()
