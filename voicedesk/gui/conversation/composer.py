"""The message box and its send button."""

import math
from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QTextCursor
from PySide6.QtWidgets import QFrame, QSizePolicy, QTextEdit

from voicedesk.gui.icons import IconButton
from voicedesk.gui.widgets import restyle, row

_MAX_LINES = 5


class Composer(QFrame):
    """The message box. `send` returns whether it accepted the text; refused text stays in the box."""

    def __init__(self, send: Callable[[str], bool]) -> None:
        super().__init__()
        self._send = send
        self.setProperty("look", "composer")
        self.box = _Box()
        self.box.submitted.connect(self._submit)
        self.box.focus_changed.connect(self._show_focus)
        self.box.textChanged.connect(self._update_send_button)
        self._button = IconButton("send", self.tr("Send"), look="send")
        self._button.clicked.connect(self._submit)
        layout = row(self.box, self._button)
        layout.setContentsMargins(14, 6, 6, 6)
        layout.setAlignment(self._button, Qt.AlignmentFlag.AlignBottom)
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self._update_send_button()

    def restore(self, text: str) -> None:
        """Puts a text that was sent back in the box, before whatever has been typed since."""
        self.box.setPlainText(f"{text}\n{self.box.toPlainText()}".strip())
        self.box.moveCursor(QTextCursor.MoveOperation.End)

    def _submit(self) -> None:
        text = self.box.toPlainText().strip()
        if text and self._send(text):
            self.box.clear()
            self.box.setFocus()

    def _update_send_button(self) -> None:
        self._button.setEnabled(not self.box.document().isEmpty())

    def _show_focus(self, has_focus: bool) -> None:
        restyle(self, "focused", has_focus)


class _Box(QTextEdit):
    """A text box that grows with its text. Enter sends, and Shift+Enter starts a new line."""

    submitted = Signal()
    focus_changed = Signal(bool)

    def __init__(self) -> None:
        super().__init__(acceptRichText=False, tabChangesFocus=True)
        self.setPlaceholderText(self.tr("Type a message"))
        self.setAccessibleName(self.tr("Message"))
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self._fit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if is_enter and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.submitted.emit()
        else:
            super().keyPressEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self.focus_changed.emit(True)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.focus_changed.emit(False)

    def _fit(self) -> None:
        line, margins = self.fontMetrics().lineSpacing(), 2 * self.document().documentMargin()
        height = min(max(self.document().size().height(), line + margins), _MAX_LINES * line + margins)
        self.setFixedHeight(math.ceil(height) + 2 * self.frameWidth())
