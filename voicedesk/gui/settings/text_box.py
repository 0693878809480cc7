"""A setting of several lines."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QPlainTextEdit

_SAVE_AFTER_MS = 800


class TextBox(QPlainTextEdit):
    """Emits `edited` once the typing pauses, or the box goes out of sight."""

    edited = Signal(str)

    def __init__(self, text: str, *, lines: int) -> None:
        super().__init__(text, tabChangesFocus=True)
        self.setFixedHeight(lines * self.fontMetrics().lineSpacing())
        self._typing = QTimer(self, singleShot=True, interval=_SAVE_AFTER_MS)
        self._typing.timeout.connect(self._finish)
        self.textChanged.connect(self._typing.start)

    def hideEvent(self, event: QHideEvent) -> None:
        if self._typing.isActive():
            self._finish()

    def _finish(self) -> None:
        self._typing.stop()
        self.edited.emit(self.toPlainText())
