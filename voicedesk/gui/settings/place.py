"""The Settings place: the settings themselves, and the pages on models, hardware and diagnosis."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.gui.pages import Pages
from voicedesk.gui.tray.keys import GlobalKeys
from voicedesk.gui.widgets import centred_column


class SettingsPlace(Pages):
    """Four pages under a row of tabs. Each is imported when it is first opened."""

    changed = Signal()

    def __init__(self, assistant: Assistant, keys: GlobalKeys, on_failure: Callable[[str], None]) -> None:
        super().__init__("subtab")
        self._assistant, self._keys, self._on_failure = assistant, keys, on_failure
        self.add("general", self.tr("General"), self._general)
        self.add("models", self.tr("Models"), self._models)
        self.add("hardware", self.tr("Hardware"), self._hardware)
        self.add("doctor", self.tr("Doctor"), self._doctor)
        self.tabs.addStretch(1)
        self._layout.setSpacing(0)
        self._layout.addLayout(centred_column(self.tabs, top=8))

    def showEvent(self, event: QShowEvent) -> None:
        if not self.current:
            self.open("general")

    def _general(self) -> QWidget:
        from voicedesk.gui.settings.page import SettingsPage

        page = SettingsPage(self._assistant, self._keys)
        page.changed.connect(self.changed)
        return page

    def _models(self) -> QWidget:
        from voicedesk.gui.models.page import ModelsPage

        page = ModelsPage(self._assistant)
        page.failed.connect(self._on_failure)
        return page

    def _hardware(self) -> QWidget:
        from voicedesk.gui.models.hardware_page import HardwarePage

        return HardwarePage(self._assistant)

    def _doctor(self) -> QWidget:
        from voicedesk.gui.doctor_page import DoctorPage

        return DoctorPage(self._assistant)
