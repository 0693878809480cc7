"""The card for one voice model on the Voices page."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from voicedesk.cancel import CancelToken
from voicedesk.gui.models.facts import describe_languages, describe_misfit, facts
from voicedesk.gui.settings.section import Chooser
from voicedesk.gui.voices.play_button import PlayButton
from voicedesk.gui.voices.use_button import UseButton
from voicedesk.gui.widgets import STRETCH, column, frame, label, restyle, row
from voicedesk.install.overview import ModelStatus
from voicedesk.models.catalogue import GOOD_AT, SPEAKER_TITLES, Model
from voicedesk.voices.saved import folded

_BUTTON_WIDTH = 100


class ModelCard(QFrame):
    """One voice model's facts and speakers, with buttons to preview and use it."""

    chosen = Signal(str)
    """Carries the name of a speaker or saved voice, or an empty string for the model's default."""

    def __init__(self, model: Model, preview: Callable[[str], CancelToken]) -> None:
        super().__init__()
        self.model = model
        self._installed = False
        self._in_use: str | None = None
        self._speakers = Chooser()
        self._speakers.setAccessibleName(self.tr("Speaker of {}").format(model.name))
        self._speakers.chosen.connect(self._show_choice)
        self.play = PlayButton(self.tr("Preview {}").format(model.name), lambda: preview(self._selected))
        self._speakers.chosen.connect(self.play.stop)
        self._use = UseButton(model.name, _BUTTON_WIDTH)
        self._use.requested.connect(lambda: self.chosen.emit(self._selected))

        details = [self._describe_abilities(), facts(model)]
        self._use.setAccessibleDescription(". ".join(filter(None, [*details, model.attribution])))
        top = row(label(model.name, "strong"), self.play, self._use)
        top.setStretch(0, 1)
        about = column(top, label(" · ".join(details), "note"), spacing=3)
        self._misfit = label(look="problem")
        about.addWidget(self._misfit)
        if model.attribution:
            about.addSpacing(3)
            about.addLayout(row(label(model.attribution, "badge", wrap=False), STRETCH))
        choice = row(label(self.tr("Speaker"), "muted", wrap=False), self._speakers, spacing=12)
        choice.setStretch(1, 1)
        self._choice = frame(choice)
        layout = column(about, self._choice, spacing=10)
        layout.setContentsMargins(16, 10, 12, 12)
        self.setLayout(layout)
        self.setProperty("look", "card")

    def show_state(self, saved: Sequence[str], *, installed: bool, in_use: str | None) -> None:
        """Updates the card. `in_use` is this model's current voice, or None if another model is in use."""
        default, *others = self.model.speakers or [self.tr("Its own voice")]
        items = [(SPEAKER_TITLES.get(default, default), "")]
        items += [(SPEAKER_TITLES.get(name, name), name) for name in others]
        items += [(self.tr("{} (saved)").format(name), name) for name in saved if self.model.clones]
        values = {folded(value): value for _, value in items}
        if in_use is not None:
            in_use = values.get(folded(in_use), "")
        wanted = self._selected if in_use in (None, self._in_use) else in_use
        self._speakers.set_items(items, values.get(folded(wanted or ""), ""))
        self._choice.setVisible(len(items) > 1)
        self._installed, self._in_use = installed, in_use
        self.play.setEnabled(installed)
        self.play.setToolTip(self.tr("Preview") if installed else self.tr("Download it to hear it"))
        restyle(self, "chosen", in_use is not None)
        self._show_choice()

    def show_misfit(self, status: ModelStatus | None) -> None:
        """Says why the model does not suit this computer, if it does not."""
        self._misfit.setText(describe_misfit(status) if status else "")
        self._misfit.setVisible(bool(self._misfit.text()))

    @property
    def _selected(self) -> str:
        return self._speakers.currentData() or ""

    def _show_choice(self) -> None:
        self._use.show_state(in_use=self._selected == self._in_use, installed=self._installed)

    def _describe_abilities(self) -> str:
        model = self.model
        abilities = {
            describe_languages(model): True,
            self.tr("good at {}").format(GOOD_AT.get(model.id)): model.id in GOOD_AT,
            self.tr("copies saved voices"): model.clones,
            self.tr("scripts of up to {} speakers").format(model.most_speakers): model.most_speakers > 1,
            self.tr("becomes the chat model too"): model.role == "llm",
        }
        return " · ".join(ability for ability, has in abilities.items() if has)
