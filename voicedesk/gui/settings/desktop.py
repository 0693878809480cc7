"""Settings for the global hotkeys, hotwords, idle unloading, the tray and autostart."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QScrollArea

from voicedesk.app.assistant import Assistant
from voicedesk.desktop import autostart
from voicedesk.desktop.ports import Binding, KeyAction
from voicedesk.errors import VoicedeskError
from voicedesk.gui.settings.key_button import KeyButton
from voicedesk.gui.settings.section import Chooser, Section
from voicedesk.gui.settings.text_box import TextBox
from voicedesk.gui.tray.keys import GlobalKeys
from voicedesk.gui.widgets import announce, button, column, label, restyle, show_checked

_IDLE_MINUTES = (5, 15, 30, 60, 240)


class DesktopSection(Section):
    """The "From any window" card."""

    def __init__(self, assistant: Assistant, keys: GlobalKeys) -> None:
        super().__init__(assistant, self.tr("From any window"))
        self._keys = keys
        self._editing: KeyAction | None = None
        self._rejection = ""
        talk = self.tr("Hold it to talk from any program. Or tap it to start, and again to finish.")
        self._add_key(KeyAction.TALK, self.tr("Global talk key"), talk)
        dictate = self.tr("Works the same way, and types your words into the program that you are in.")
        self._add_key(KeyAction.DICTATE, self.tr("Dictation key"), dictate)
        self._add_vocabulary()
        self._add_idle_timeout()
        self._add_switches()
        keys.edit_requested.connect(self._scroll_here, Qt.ConnectionType.QueuedConnection)

    def showEvent(self, event: QShowEvent) -> None:
        show_checked(self._at_login, autostart.is_on())  # it can be changed in the system's settings too

    def _scroll_here(self) -> None:
        for page in self.window().findChildren(QScrollArea):
            if page.isAncestorOf(self):
                page.ensureWidgetVisible(self)

    def _add_key(self, action: KeyAction, name: str, hint: str) -> None:
        keys, key, note = self._keys, KeyButton(""), label()
        note.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)

        def show(rejection: str = "") -> None:
            problem = rejection or keys.bindings.get(action, Binding()).problem
            key.show_key(keys.name(action) or self.tr("Off"))
            note.setText(problem or hint)
            restyle(note, "look", "problem" if problem else "note")
            off.setEnabled(bool(keys.name(action)))

        def choose(text: str) -> None:
            self._editing, self._rejection = action, ""
            keys.choose(action, text)

        def refuse(problem: str) -> None:
            if self._editing is action:
                self._rejection = problem
                show(problem)
                announce(self, problem)

        off = button(self.tr("Turn off"), lambda: choose(""), name=self.tr("Turn off: {}").format(name))
        key.toggled.connect(lambda is_waiting: keys.pause() if is_waiting else keys.resume())
        key.captured.connect(choose)
        keys.changed.connect(lambda: show(self._rejection if self._editing is action else ""))
        keys.refused.connect(refuse)
        self.add_field(name, key, off, note=note)
        show()

    def _add_vocabulary(self) -> None:
        words = TextBox(self.settings.vocabulary, lines=5)
        words.edited.connect(lambda text: self.save(vocabulary=text))
        note = self.tr(
            "One to a line, or between commas. Parakeet leans towards them, and spells them your way."
        )
        self.add_field(self.tr("Your own words and names"), words, note=label(note, "note"))

    def _add_idle_timeout(self) -> None:
        chooser, current = Chooser(), self.settings.unload_after_minutes
        times = sorted({*_IDLE_MINUTES, current} - {0})
        choices = [(self.tr("After {} min without use").format(each), str(each)) for each in times]
        chooser.set_items([(self.tr("Never"), "0"), *choices], str(current))
        chooser.chosen.connect(lambda minutes: self.save(unload_after_minutes=int(minutes)))
        note = self.tr("It frees their memory. The next press records at once, while they load again.")
        self.add_field(self.tr("Unload the models"), chooser, note=label(note, "note"))

    def _add_switches(self) -> None:
        settings = self.settings
        overlay = _switch(
            self.tr("Show an overlay on other windows"), settings.overlay, self._saver("overlay")
        )
        tray = _switch(self.tr("Close to the tray"), settings.close_to_tray, self._saver("close_to_tray"))
        self._at_login = _switch(self.tr("Start at login, in the tray"), False, self._start_at_login)
        self._fields.addLayout(column(overlay, tray, self._at_login, spacing=10))

    def _saver(self, key: str) -> Callable[[bool], None]:
        return lambda on: self.save(**{key: on})

    def _start_at_login(self, on: bool) -> None:
        try:
            autostart.set_enabled(on=on)
        except VoicedeskError as error:
            self.show_problem(str(error))
            show_checked(self._at_login, not on)
        else:
            self.show_problem("")


def _switch(name: str, is_on: bool, on_change: Callable[[bool], None]) -> QCheckBox:
    switch = QCheckBox(name)
    switch.setChecked(is_on)
    switch.setAccessibleName(name)
    switch.toggled.connect(on_change)
    return switch
