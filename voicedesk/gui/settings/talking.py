"""The talk key, the languages, the speaking rate and the system prompt."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit

from voicedesk.app.assistant import Assistant
from voicedesk.config.settings import DEFAULT_SYSTEM_PROMPT, MAX_SPEAKING_RATE, MIN_SPEAKING_RATE
from voicedesk.engines.common.spoken_languages import spoken_languages
from voicedesk.gui.conversation.talk_key import UnusableKeyError, parse_talk_key
from voicedesk.gui.settings.key_button import KeyButton
from voicedesk.gui.settings.section import Section, Slider
from voicedesk.gui.settings.text_box import TextBox
from voicedesk.gui.widgets import STRETCH, button, label, row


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
        codes = QLineEdit(self.settings.spoken_languages)
        codes.setPlaceholderText(", ".join(dict.fromkeys(spoken_languages(""))))
        codes.editingFinished.connect(lambda: self.save(spoken_languages=codes.text()))
        note = self.tr("As codes, such as “en, uk”. Clear speech in another language is still written in it.")
        self.add_field(self.tr("Languages that you speak"), codes, note=label(note, "note"))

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
        self.add_field(self.tr("System prompt"), self._prompt).addLayout(row(STRETCH, restore))

    def _restore_prompt(self) -> None:
        self._prompt.selectAll()
        self._prompt.insertPlainText(DEFAULT_SYSTEM_PROMPT)  # as an edit, so that it can be undone
