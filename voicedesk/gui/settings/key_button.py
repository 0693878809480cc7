"""Choosing a key by pressing it."""

from PySide6.QtCore import QEvent, QKeyCombination, Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QPushButton

from voicedesk.gui.conversation.talk_key import CAPTURES_KEYS, MODIFIER_KEYS, REPEAT_GAP_MS, combination_of

_EARLIEST_REPEAT_MS = 100


class KeyButton(QPushButton):
    """A button that, once clicked, captures the next key combination.

    Esc cancels. It emits `captured` only once the key is up, or its auto-repeat would already trigger the new
    shortcut.
    """

    captured = Signal(str)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setCheckable(True)
        self.toggled.connect(self._refresh)
        self._modifiers = self._pressed = ""
        self._pressed_at_ms = 0
        self._release_timer = QTimer(self, singleShot=True, interval=round(REPEAT_GAP_MS))
        self._release_timer.timeout.connect(self._finish)
        self.show_key(name)

    def show_key(self, name: str) -> None:
        self._name = name
        self.setAccessibleDescription(name)
        self._refresh()

    def event(self, event: QEvent) -> bool:
        if not (isinstance(event, QKeyEvent) and self.isChecked()):
            return super().event(event)
        event.accept()  # keeps the key from the window's shortcuts, too
        if event.type() == QEvent.Type.KeyPress:
            self._release_timer.stop()
            if not event.isAutoRepeat() and not self._pressed:
                self._capture(event)
        elif event.type() == QEvent.Type.KeyRelease and not event.isAutoRepeat():
            if self._pressed and event.timestamp() - self._pressed_at_ms >= _EARLIEST_REPEAT_MS:
                self._release_timer.start()
            elif self._pressed or self._modifiers:
                self._finish()
        return True

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if self._pressed:
            self._finish()
        self.setChecked(False)

    def _capture(self, event: QKeyEvent) -> None:
        name = QKeySequence(combination_of(event)).toString()
        if event.key() == Qt.Key.Key_Escape:
            self.setChecked(False)
        elif modifier := MODIFIER_KEYS.get(Qt.Key(event.key())):
            # Qt would name the last one twice, or as a key of its own such as "Control".
            held = QKeyCombination(combination_of(event).keyboardModifiers() | modifier, Qt.Key.Key_A)
            self._modifiers = QKeySequence(held).toString().removesuffix("+A")
        else:
            self._pressed, self._pressed_at_ms = name, event.timestamp()

    def _finish(self) -> None:
        name = self._pressed or self._modifiers
        self.setChecked(False)
        self.captured.emit(name)

    def _refresh(self) -> None:
        self._modifiers = self._pressed = ""
        self._release_timer.stop()
        self.setProperty(CAPTURES_KEYS, self.isChecked())
        self.setText(self.tr("Press the new key…") if self.isChecked() else self._name.replace("&", "&&"))
