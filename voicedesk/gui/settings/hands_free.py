"""Hands-free settings: barge-in, the wake phrase and the follow-up window."""

from PySide6.QtWidgets import QCheckBox, QLineEdit

from voicedesk.app.assistant import Assistant
from voicedesk.conversation.events import HandsFreeChanged
from voicedesk.conversation.hands_free.wording import words_of
from voicedesk.events import Event
from voicedesk.gui.settings.section import Chooser, Section
from voicedesk.gui.widgets import column, label, show_checked

_FOLLOW_UPS_S = (0, 4, 8, 15, 30, 60)


class HandsFreeSection(Section):
    """The "Hands-free" card."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__(assistant, self.tr("Hands-free"))
        self._switch = self._add_checkbox(
            self.tr("Answer without the talk key"),
            self.tr("The microphone stays open, also behind other windows. No audio is stored."),
        )
        self._switch.toggled.connect(assistant.set_hands_free)
        barge_in = self._add_checkbox(
            self.tr("Let my voice interrupt a reply"),
            self.tr("Switch this off if it hears itself. It then does not listen while it speaks."),
        )
        barge_in.setChecked(self.settings.voice_interrupts)
        barge_in.toggled.connect(lambda on: self.save(voice_interrupts=on))
        self._add_wake_phrase()
        self._add_follow_up()

    def show_event(self, event: Event) -> None:
        if isinstance(event, HandsFreeChanged):
            show_checked(self._switch, event.is_on)

    def _add_checkbox(self, name: str, note: str) -> QCheckBox:
        box = QCheckBox(name)
        box.setAccessibleName(name)
        self._fields.addLayout(column(box, label(note, "note"), spacing=6))
        return box

    def _add_wake_phrase(self) -> None:
        self._phrase = QLineEdit(self.settings.wake_phrase)
        self._phrase.setPlaceholderText(self.tr("None: it answers whatever it hears"))
        self._phrase.editingFinished.connect(self._save_wake_phrase)
        note = label(self.tr("Two everyday words work best, such as “hey computer”."), "note")
        self.add_field(self.tr("Wake phrase"), self._phrase, note=note)

    def _save_wake_phrase(self) -> None:
        phrase = self._phrase.text().strip()
        if phrase and not words_of(phrase):
            self.show_problem(
                self.tr("A wake phrase needs a word that can be said. Type one, or leave it empty.")
            )
            return
        self.save(wake_phrase=phrase)
        self._follow_up.setEnabled(bool(self.settings.wake_phrase))

    def _add_follow_up(self) -> None:
        current = self.settings.follow_up_s
        self._follow_up = Chooser()
        choices = [
            (self.tr("{} seconds").format(seconds) if seconds else self.tr("None"), str(seconds))
            for seconds in sorted({*_FOLLOW_UPS_S, current})
        ]
        self._follow_up.set_items(choices, str(current))
        self._follow_up.setEnabled(bool(self.settings.wake_phrase))
        self._follow_up.chosen.connect(lambda seconds: self.save(follow_up_s=int(seconds)))
        note = label(self.tr("For this long after a reply, the wake phrase is not needed."), "note")
        self.add_field(self.tr("Follow-up window"), self._follow_up, note=note)
