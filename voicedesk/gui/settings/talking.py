"""The talk key, the languages, the speaking rate and the system prompt."""

from collections.abc import Mapping

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit

from voicedesk.app.assistant import Assistant
from voicedesk.config.settings import DEFAULT_SYSTEM_PROMPT, MAX_SPEAKING_RATE, MIN_SPEAKING_RATE
from voicedesk.engines.common.spoken_languages import spoken_languages
from voicedesk.gui.conversation.talk_key import UnusableKeyError, parse_talk_key
from voicedesk.gui.models.facts import language_name
from voicedesk.gui.settings.key_button import KeyButton
from voicedesk.gui.settings.section import Section, Slider
from voicedesk.gui.settings.text_box import TextBox
from voicedesk.gui.widgets import STRETCH, button, label, row
from voicedesk.models.catalogue import MODELS


class TalkingSection(Section):
    """The "Talking" card."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__(assistant, self.tr("Talking"))
        self._add_key()
        self._add_languages()
        self._add_rate()
        self._add_prompt()

    def showEvent(self, event: QShowEvent) -> None:
        with QSignalBlocker(self._rate):  # it can be changed by voice, too
            self._rate.setValue(round(100 * self.settings.speaking_rate))
        self._show_rate(self._rate.value())

    def _add_key(self) -> None:
        self._key = KeyButton(self.settings.talk_key)
        self._key.captured.connect(self._change_key)
        note = label(self.tr("Hold it to talk, anywhere in this window. Click to choose another."), "note")
        self.add_field(self.tr("Talk key"), self._key, note=note)

    def _change_key(self, name: str) -> None:
        try:
            parse_talk_key(name)
        except UnusableKeyError as error:
            self.show_problem(str(error))
        else:
            self.save(talk_key=name)
        self._key.show_key(self.settings.talk_key)

    def _add_languages(self) -> None:
        names = {code: language_name(code) for model in MODELS.values() for code in model.languages}
        codes = {name.casefold(): code for code, name in names.items()}
        field = QLineEdit(_translated(self.settings.spoken_languages, names), cursorPosition=0)
        field.setPlaceholderText(_translated(", ".join(dict.fromkeys(spoken_languages(""))), names))
        field.editingFinished.connect(lambda: self.save(spoken_languages=_translated(field.text(), codes)))
        note = self.tr("Such as “English, Polish”. Clear speech in another language is still written in it.")
        self.add_field(self.tr("Languages that you speak"), field, note=label(note, "note"))

    def _add_rate(self) -> None:
        self._rate = slider = Slider(Qt.Orientation.Horizontal)
        slider.setSingleStep(5)
        slider.setPageStep(25)
        slider.setTracking(False)  # saves once, when a drag ends
        slider.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        slider.setRange(round(100 * MIN_SPEAKING_RATE), round(100 * MAX_SPEAKING_RATE))
        self._rate_label = label(look="muted", wrap=False)
        slider.sliderMoved.connect(self._show_rate)
        slider.valueChanged.connect(self._show_rate)
        slider.valueChanged.connect(lambda percent: self.save(speaking_rate=percent / 100))
        self.add_field(self.tr("Speaking rate"), slider, self._rate_label)

    def _show_rate(self, percent: int) -> None:
        self._rate_label.setText(f"{percent / 100:.2f}×")

    def _add_prompt(self) -> None:
        self._prompt = TextBox(self.settings.system_prompt, lines=6)
        self._prompt.edited.connect(lambda text: self.save(system_prompt=text))
        restore = button(self.tr("Restore the default"), self._restore_prompt, "quiet")
        note = label(self.tr("This is the chat model’s system prompt."), "note")
        self.add_field(self.tr("How it should answer"), self._prompt, note=note).addLayout(
            row(STRETCH, restore)
        )

    def _restore_prompt(self) -> None:
        self._prompt.selectAll()
        self._prompt.insertPlainText(DEFAULT_SYSTEM_PROMPT)  # as an edit, so that it can be undone


def _translated(listed: str, table: Mapping[str, str]) -> str:
    """Returns a comma-separated list, with each item that is in `table` replaced."""
    items = filter(None, map(str.strip, listed.split(",")))
    return ", ".join(table.get(item.casefold(), item) for item in items)
