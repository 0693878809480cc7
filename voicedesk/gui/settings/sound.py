"""The microphone and the speaker."""

from PySide6.QtCore import QEvent
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QCheckBox

from voicedesk.app.assistant import Assistant, DevicesListed, Level
from voicedesk.audio.device.discovery import resolve_device
from voicedesk.audio.device.headsets import is_bluetooth_headset
from voicedesk.events import Event
from voicedesk.gui.level import LevelMeter
from voicedesk.gui.settings.section import Chooser, Section
from voicedesk.gui.widgets import button, label


class SoundSection(Section):
    """The "Sound" card: choosing and testing the microphone and the speaker."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__(assistant, self.tr("Sound"))
        self._microphone = Chooser()
        self._microphone.chosen.connect(lambda name: self.save(microphone=name))
        self._meter = LevelMeter()
        self._test = button(self.tr("Test"), name=self.tr("Test the microphone"))
        self._test.setCheckable(True)
        self._test.toggled.connect(assistant.test_microphone)
        self._none_found = label(
            self.tr("No microphone was found. Plug one in; you can still type."), "problem"
        )
        field = self.add_field(
            self.tr("Microphone"), self._microphone, self._meter, self._test, note=self._none_found
        )
        self._none_found.hide()

        standby = QCheckBox(self.tr("Keep it on standby"))
        standby.setChecked(self.settings.microphone_standby)
        standby.setAccessibleName(self.tr("Keep the microphone on standby"))
        standby.toggled.connect(lambda on: self.save(microphone_standby=on))
        reason = self.tr(
            "It stays open while this window is active, so that your first word is never lost. "
            "Turn this off for a Bluetooth headset, which sounds worse while its microphone is open."
        )
        field.addSpacing(4)
        field.addWidget(standby)
        field.addWidget(label(reason, "note"))

        self._speaker = Chooser()
        self._speaker.chosen.connect(lambda name: self.save(speaker=name))
        test_speaker = button(self.tr("Test"), assistant.test_speaker, name=self.tr("Test the speaker"))
        warning = self.tr(
            "The microphone and the speaker seem to be one Bluetooth headset, which sounds worse while "
            "its microphone is open. Choose another microphone, or turn standby off."
        )
        self._headset_warning = label(warning, "problem")
        self.add_field(self.tr("Speaker"), self._speaker, test_speaker, note=self._headset_warning)
        self._headset_warning.hide()
        self._devices = DevicesListed([], [])
        self.changed.connect(self._warn_of_headset)
        self._show_devices(self._microphone, [], self.settings.microphone)
        self._show_devices(self._speaker, [], self.settings.speaker)

    def show_event(self, event: Event) -> None:
        match event:
            case Level(rms):
                self._meter.show_level(rms)
            case DevicesListed(microphones, speakers):
                self._show_devices(
                    self._microphone, [each.name for each in microphones], self.settings.microphone
                )
                self._show_devices(self._speaker, [each.name for each in speakers], self.settings.speaker)
                self._none_found.setVisible(not microphones)
                self._devices = event
                self._warn_of_headset()

    def showEvent(self, event: QShowEvent) -> None:
        self._assistant.list_devices()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and self.isVisible():
            self._assistant.list_devices()  # the user may have been away to plug one in

    def hideEvent(self, event: QHideEvent) -> None:
        self._test.setChecked(False)

    def _warn_of_headset(self) -> None:
        microphone = resolve_device(self._devices.microphones, self.settings.microphone)
        speaker = resolve_device(self._devices.speakers, self.settings.speaker)
        self._headset_warning.setVisible(is_bluetooth_headset(microphone, speaker))

    def _show_devices(self, chooser: Chooser, names: list[str], current: str) -> None:
        items = [(self.tr("System default"), ""), *((name, name) for name in names)]
        if current and current not in names:
            items.append((self.tr("{} (not connected)").format(current), current))
        chooser.set_items(items, current)
