"""The Voices page."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent

from voicedesk.app.assistant import Assistant
from voicedesk.app.model_events import ModelsListed, ModelsLoaded, SetupNeeded
from voicedesk.cancel import CancelToken
from voicedesk.conversation.events import Phase, PhaseChanged
from voicedesk.engines.common.spoken_languages import spoken_languages
from voicedesk.errors import VoicedeskError
from voicedesk.events import Event
from voicedesk.gui.models.choosing import choose_models
from voicedesk.gui.models.facts import is_untried, suits
from voicedesk.gui.voices.dialogs import CorrectionDialog, RemovalDialog, VoiceDialog
from voicedesk.gui.voices.model_card import ModelCard
from voicedesk.gui.voices.new_voice import NewVoiceDialog
from voicedesk.gui.voices.saved_row import SavedRow
from voicedesk.gui.widgets import (
    STRETCH,
    Disclosure,
    ScrollingPage,
    announce,
    button,
    card,
    column,
    label,
    row,
)
from voicedesk.install.overview import ModelStatus
from voicedesk.models.catalogue import GOOD_AT, Model
from voicedesk.voices.events import VoicesListed
from voicedesk.voices.names import best_model, cloning_models, voice_models
from voicedesk.voices.saved import SavedVoice, folded


class VoicesPage(ScrollingPage):
    """The voice in use, those that suit this computer, the user's own, and on request the rest."""

    failed = Signal(str)

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._assistant = assistant
        self._model: Model | None = None
        self._voice = ""
        self._rows: list[SavedRow] = []
        self._statuses: dict[str, ModelStatus] = {}
        self._cards = [self._make_card(model) for model in voice_models()]
        self._add = button(self.tr("Add a voice…"), lambda: NewVoiceDialog(self, assistant.voices).open())
        self._list, self._advice = column(spacing=16), label(look="note")
        self._list.addWidget(self._advice)
        saved = column(
            row(label(self.tr("Your voices"), "heading", wrap=False), STRETCH, self._add), card(self._list)
        )
        self._in_use, self._suited, self._unsuited = column(), column(), column(*self._cards)
        self._no_card = label(look="muted")
        self._suited_heading = label(self.tr("Others that suit this computer"), "heading")
        self._show_unsuited = Disclosure(self.tr("More voices"))
        self._show_unsuited.setToolTip(self.tr("In other languages, or for a stronger computer"))
        self._show_unsuited.toggled.connect(self._arrange_cards)
        groups = [
            column(label(self.tr("Voice in use"), "heading"), self._no_card, self._in_use),
            column(self._suited_heading, self._suited),
            saved,
            column(row(self._show_unsuited, STRETCH), self._unsuited),
        ]
        self.fill(column(*groups, STRETCH, spacing=20))

    def showEvent(self, event: QShowEvent) -> None:
        self._assistant.voices.list_saved()
        self._assistant.model_tasks.list_models()
        self._refresh()

    def show_event(self, event: Event) -> None:
        match event:
            case ModelsLoaded(models):
                earlier, self._model, self._voice = self._model, models.get("tts"), event.voice
                self._refresh()
                if self._model != earlier:  # its card has moved to the top
                    self.verticalScrollBar().setValue(0)
                if self._model and self.isVisible():
                    announce(self, self.tr("{} is in use").format(self._voice or self._model.name))
            case PhaseChanged(Phase.ERROR):
                self._model, self._voice = None, ""
                self._refresh()
            case ModelsListed(statuses):
                self._statuses = {each.model.id: each for each in statuses}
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
            each.show_misfit(self._statuses.get(each.model.id))
            each.show_state(names, installed=self._assistant.store.is_installed(each.model), in_use=in_use)
        for saved in self._rows:
            saved.use.show_state(in_use=folded(saved.voice.name) == folded(self._voice))
        lead = "" if names else self.tr("Make a voice from ten seconds at the microphone, or from a file.")
        cloning_names = ", ".join(model.name for model in cloning_models())
        self._advice.setText(f"{lead} {self.tr('Saved voices work with {}.').format(cloning_names)}".strip())
        self._arrange_cards()

    def _arrange_cards(self) -> None:
        """Puts each card under its heading. They share a parent, so that one that moves keeps the focus."""

        def order(card: ModelCard) -> tuple[bool, bool, bool, int]:
            model = card.model
            is_installed = self._assistant.store.is_installed(model)
            return not is_installed, is_untried(model), model.id not in GOOD_AT, model.download_bytes

        for each in sorted(self._cards, key=order):
            suits = self._suits(each.model)
            group = self._in_use if each.model == self._model else self._suited if suits else self._unsuited
            for layout in (self._in_use, self._suited, self._unsuited):
                layout.removeWidget(each)
            group.addWidget(each)
            each.setVisible(group is not self._unsuited or self._show_unsuited.isChecked())
        self._no_card.setVisible(self._in_use.count() == 0)
        self._no_card.setText(self._model.name if self._model else self.tr("No voice is loaded yet."))
        self._suited_heading.setVisible(self._suited.count() > 0)
        self._show_unsuited.setVisible(self._unsuited.count() > 0)

    def _suits(self, model: Model) -> bool:
        """Whether a model runs well here, and is either installed or speaks the user's first language."""
        status = self._statuses.get(model.id)
        language = spoken_languages(self._assistant.settings.current.spoken_languages)[0]
        return bool(
            status
            and (not status.misfit if status.installed else suits(status) and language in model.languages)
        )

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
