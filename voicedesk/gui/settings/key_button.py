"""Choosing a key by pressing it."""

from PySide6.QtCore import QEvent, QKeyCombination, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QPushButton

from voicedesk.gui.talk_key import MODIFIER_KEYS, TAKES_EVERY_KEY, combination_of


class KeyButton(QPushButton):
    """Once clicked, takes the next key combination. Esc backs out."""

    captured = Signal(str)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setCheckable(True)
        self.toggled.connect(self._refresh)
        self._modifiers = ""
        self.show_key(name)

    def show_key(self, name: str) -> None:
        self._name = name
        self.setAccessibleDescription(name)
        self._refresh()

    def event(self, event: QEvent) -> bool:
        if not (isinstance(event, QKeyEvent) and self.isChecked()):
            return super().event(event)
        event.accept()  # keeps the key from the window's shortcuts, too
        if event.type() == QEvent.Type.KeyPress and not event.isAutoRepeat():
            self._take(event)
        elif event.type() == QEvent.Type.KeyRelease and self._modifiers:
            self._finish(self._modifiers)
        return True

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.setChecked(False)

    def _take(self, event: QKeyEvent) -> None:
        name = QKeySequence(combination_of(event)).toString()
        if event.key() == Qt.Key.Key_Escape:
            self.setChecked(False)
        elif modifier := MODIFIER_KEYS.get(Qt.Key(event.key())):
            # Qt would name the last one twice, or as a key of its own such as "Control".
            held = QKeyCombination(combination_of(event).keyboardModifiers() | modifier, Qt.Key.Key_A)
            self._modifiers = QKeySequence(held).toString().removesuffix("+A")
        else:
            self._finish(name)

    def _finish(self, name: str) -> None:
        self.setChecked(False)
        self.captured.emit(name)

    def _refresh(self) -> None:
        self._modifiers = ""
        self.setProperty(TAKES_EVERY_KEY, self.isChecked())
        self.setText(self.tr("Press the new key…") if self.isChecked() else self._name.replace("&", "&&"))
