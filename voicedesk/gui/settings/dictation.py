"""Settings for what dictation types."""

from PySide6.QtWidgets import QApplication, QCheckBox

from voicedesk.app.assistant import Assistant
from voicedesk.app.dictation import Dictating, DictationStep
from voicedesk.events import Event
from voicedesk.gui.settings.section import Section
from voicedesk.gui.settings.text_box import TextBox
from voicedesk.gui.widgets import STRETCH, announce, button, column, label, row


class DictationSection(Section):
    """The "Dictation" card."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__(assistant, self.tr("Dictation"))
        self._add_verbatim()
        self._add_text(
            "dictation_replacements",
            self.tr("Replacements"),
            self.tr("One to a line, such as: my address = 12 Mill Lane"),
            lines=5,
        )
        self._add_text(
            "line_break_programs",
            self.tr("More programs that take line breaks"),
            self.tr(
                "“New line” presses Shift+Enter in well-known editors, mail and chat programs, and in those "
                "that you name here. Name none in which that sends a message or runs a command."
            ),
            lines=3,
        )
        self._copy = button(self.tr("Copy the last dictation"), self._copy_last)
        self._copy.setEnabled(False)
        self._fields.addLayout(row(self._copy, STRETCH))

    def show_event(self, event: Event) -> None:
        if isinstance(event, Dictating) and event.step is DictationStep.ENDED:
            self._copy.setEnabled(bool(self._assistant.dictation.last_text))

    def _add_verbatim(self) -> None:
        switch = QCheckBox(self.tr("Type every word as it is heard"))
        switch.setAccessibleName(switch.text())
        switch.setChecked(self.settings.dictation_verbatim)
        switch.toggled.connect(lambda on: self.save(dictation_verbatim=on))
        note = self.tr(
            "Otherwise “um” is left out, numbers are written in digits, and you can say “comma”, "
            "“new paragraph”, “no wait, I mean” and “scratch that”."
        )
        self._fields.addLayout(column(switch, label(note, "note"), spacing=6))

    def _add_text(self, key: str, name: str, note: str, *, lines: int) -> None:
        box = TextBox(getattr(self.settings, key), lines=lines)
        box.edited.connect(lambda text: self.save(**{key: text}))
        self.add_field(name, box, note=label(note, "note"))

    def _copy_last(self) -> None:
        QApplication.clipboard().setText(self._assistant.dictation.last_text)
        announce(self, self.tr("The last dictation is copied."))
