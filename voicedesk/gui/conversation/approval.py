"""The approval prompt for a tool call that changes something, showing its arguments."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from voicedesk.conversation.tool_use.approvals import ApprovalEnded, ApprovalNeeded
from voicedesk.events import Event
from voicedesk.gui.widgets import STRETCH, announce, button, column, frame, label, row

_MAX_LINES = 6
_ENABLE_DELAY_MS = 500  # a click that was meant for whatever was there before must not allow anything


class ApprovalBar(QWidget):
    """A bar with Allow and Deny. It never takes the focus, so no key that the user is pressing answers it."""

    def __init__(self, send: Callable[[str], object]) -> None:
        super().__init__()
        self._send = send
        self._heading = label()
        self._details = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self._details.setAccessibleName(self.tr("What the tool would be given"))
        self._allow = button(self.tr("Allow"), lambda: self._answer("Yes."), "primary")
        self._enable_timer = QTimer(self, singleShot=True, interval=_ENABLE_DELAY_MS)
        self._enable_timer.timeout.connect(lambda: self._allow.setEnabled(True))
        buttons = row(
            label(self.tr("Or say yes or no."), "note", wrap=False),
            STRETCH,
            button(self.tr("Deny"), lambda: self._answer("No.")),
            self._allow,
        )
        layout = column(frame(column(self._heading, self._details, buttons), "notice", (14, 12, 14, 12)))
        layout.setContentsMargins(0, 10, 0, 2)
        self.setLayout(layout)
        self.hide()

    def show_event(self, event: Event) -> None:
        if isinstance(event, ApprovalEnded):
            self.hide()
        elif isinstance(event, ApprovalNeeded):
            self._heading.setText(self.tr("Allow the assistant to use {}?").format(event.title))
            self._show_details(event.details)
            self._allow.setEnabled(False)
            self._enable_timer.start()
            self.show()
            announce(self, self._heading.text())

    def _show_details(self, details: str) -> None:
        self._details.setPlainText(details)
        self._details.setVisible(bool(details))
        lines = min(sum(1 + len(line) // 40 for line in details.splitlines()), _MAX_LINES)
        self._details.setFixedHeight(lines * self._details.fontMetrics().lineSpacing() + 32)

    def _answer(self, words: str) -> None:
        self._allow.setEnabled(False)
        self._send(words)
