"""The editor for a multi-line setting."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QPlainTextEdit

_SAVE_AFTER_MS = 800


class TextBox(QPlainTextEdit):
    """A text box that emits `edited` once the typing pauses, or the box is hidden."""

    edited = Signal(str)

    def __init__(self, text: str, *, lines: int) -> None:
        super().__init__(text, tabChangesFocus=True)
        self.setFixedHeight(lines * self.fontMetrics().lineSpacing())
        self._debounce = QTimer(self, singleShot=True, interval=_SAVE_AFTER_MS)
        self._debounce.timeout.connect(self._finish)
        self.textChanged.connect(self._debounce.start)

    def hideEvent(self, event: QHideEvent) -> None:
        if self._debounce.isActive():
            self._finish()

    def _finish(self) -> None:
        self._debounce.stop()
        self.edited.emit(self.toPlainText())
