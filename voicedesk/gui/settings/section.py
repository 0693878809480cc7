"""What every card on the settings page has in common."""

from collections.abc import Iterable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QBoxLayout, QComboBox, QLabel, QSlider, QStyledItemDelegate, QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.config.settings import Settings
from voicedesk.desktop.executable import localise_commands
from voicedesk.errors import VoicedeskError
from voicedesk.events import Event
from voicedesk.gui.widgets import Part, announce, card, column, label, row


class Section(QWidget):
    """A settings card. A change is saved as it is made, and one that is refused is explained on the card."""

    changed = Signal()

    def __init__(self, assistant: Assistant, title: str) -> None:
        super().__init__()
        self._assistant = assistant
        self._fields = column(spacing=16)
        self._problem = label(look="problem")
        self._problem.hide()
        self.setLayout(column(label(title, "heading"), card(column(self._fields, self._problem, spacing=12))))

    @property
    def settings(self) -> Settings:
        return self._assistant.settings.current

    def show_event(self, event: Event) -> None:
        """Does nothing. Cards that show more than the settings override it."""

    def add_field(self, name: str, control: QWidget, *beside: Part, note: QLabel | None = None) -> QBoxLayout:
        """Adds a labelled control, with `beside` to its right and `note` below, and returns its layout."""
        control.setAccessibleName(name)
        controls = row(control, *beside, spacing=10)
        controls.setStretch(0, 1)
        field = column(label(name), controls, spacing=6)
        if note:
            field.addWidget(note)
        self._fields.addLayout(field)
        return field

    def save(self, **changes: object) -> None:
        try:
            self._assistant.change_settings(**changes)
        except VoicedeskError as error:
            self.show_problem(str(error))
        else:
            self.show_problem("")
            self.changed.emit()

    def show_problem(self, text: str) -> None:
        self._problem.setText(localise_commands(text))
        self._problem.setVisible(bool(text))
        if text:
            announce(self, text)


class Chooser(QComboBox):
    """A combo box that emits `chosen` with an item's value, only for the user's own choice."""

    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setItemDelegate(QStyledItemDelegate(self))  # the usual one ignores the style sheet
        self.view().setTextElideMode(Qt.TextElideMode.ElideRight)
        self.activated.connect(self._emit_choice)

    def set_items(self, items: Iterable[tuple[str, str]], current: str) -> None:
        """Replaces the items, which are (label, value) pairs, and selects the value `current`."""
        self.clear()
        for name, value in items:
            self.addItem(name, value)
        self.setCurrentIndex(self.findData(current))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the page must not change a setting

    def _emit_choice(self) -> None:
        self.chosen.emit(self.currentData())


class Slider(QSlider):
    """A slider that ignores the wheel, so that scrolling the page changes no setting."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()
