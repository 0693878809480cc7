"""The General page of Settings."""

from PySide6.QtCore import Signal

from voicedesk.app.assistant import Assistant
from voicedesk.events import Event
from voicedesk.gui.settings.desktop import DesktopSection
from voicedesk.gui.settings.dictation import DictationSection
from voicedesk.gui.settings.hands_free import HandsFreeSection
from voicedesk.gui.settings.history import HistorySection
from voicedesk.gui.settings.language import LanguageSection
from voicedesk.gui.settings.programs import ProgramsSection
from voicedesk.gui.settings.skills import WeatherSection
from voicedesk.gui.settings.sound import SoundSection
from voicedesk.gui.settings.talking import TalkingSection
from voicedesk.gui.tray.keys import GlobalKeys
from voicedesk.gui.widgets import STRETCH, ScrollingPage, column, label


class SettingsPage(ScrollingPage):
    """A column of `Section` cards. Emits `changed` when any of them saves a setting."""

    changed = Signal()

    def __init__(self, assistant: Assistant, keys: GlobalKeys) -> None:
        super().__init__()
        self._sections = [
            SoundSection(assistant),
            TalkingSection(assistant),
            HandsFreeSection(assistant),
            DesktopSection(assistant, keys),
            DictationSection(assistant),
            WeatherSection(assistant),
        ]
        self._sections += [HistorySection(assistant), LanguageSection(assistant)]
        self._sections += [ProgramsSection(assistant)]
        for section in self._sections:
            section.changed.connect(self.changed)
        where = label(
            self.tr("Changes are saved as you make them, in {}").format(assistant.settings.path), "note"
        )
        self.fill(column(*self._sections, where, STRETCH, spacing=20))

    def show_event(self, event: Event) -> None:
        for section in self._sections:
            section.show_event(event)
