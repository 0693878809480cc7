"""The strip at the top of the window: the state, and a button for each page."""

from collections.abc import Iterable

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QWidget

from voicedesk.conversation.events import Phase
from voicedesk.gui.icons import Icon, IconButton
from voicedesk.gui.outbound import OutboundNote
from voicedesk.gui.theme import colours
from voicedesk.gui.widgets import STRETCH, column, label, row

_TITLE_WIDTH = 220


class Header(QFrame):
    """The title, the current phase, the page buttons and the models' attributions."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("look", "header")
        self._dot = _Dot()
        self._state = label(look="note", wrap=False)
        self._buttons = row(spacing=0)
        names = column(
            label("voicedesk", "heading", wrap=False), row(self._dot, self._state, spacing=5), spacing=0
        )
        self._credits = label(look="note")
        self._credits.hide()
        title = row(Icon("voicedesk", 36), names, STRETCH, spacing=10)
        self._top = column(title, self._buttons, spacing=4)
        self.outbound = OutboundNote()
        layout = column(self._top, self.outbound, self._credits, spacing=4)
        layout.setContentsMargins(16, 9, 12, 9)
        self.setLayout(layout)
        self.show_phase(Phase.LOADING)

    def add_button(self, icon: str, name: str) -> IconButton:
        added = IconButton(icon, name, side=36)
        self._buttons.addWidget(added)
        return added

    def resizeEvent(self, event: QResizeEvent) -> None:
        """In a narrow window the buttons get a row of their own."""
        fits = self.width() >= self._buttons.sizeHint().width() + _TITLE_WIDTH
        self._top.setDirection(QBoxLayout.Direction.LeftToRight if fits else QBoxLayout.Direction.TopToBottom)

    def show_credits(self, attributions: Iterable[str]) -> None:
        """Shows the attributions that licences require while their models are in use."""
        self._credits.setText(" · ".join(filter(None, dict.fromkeys(attributions))))
        self._credits.setVisible(bool(self._credits.text()))

    def show_phase(self, phase: Phase, detail: str = "") -> None:
        names = {
            Phase.LOADING: self.tr("Loading"),
            Phase.IDLE: self.tr("Ready"),
            Phase.LISTENING: self.tr("Listening"),
            Phase.THINKING: self.tr("Thinking"),
            Phase.SPEAKING: self.tr("Speaking"),
            Phase.ERROR: self.tr("Not working"),
        }
        self._state.setText(detail or names[phase])
        self._state.setAccessibleName(self.tr("State: {}").format(self._state.text()))
        self._dot.phase = phase
        self._dot.update()


class _Dot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.phase = Phase.LOADING
        self.setFixedSize(8, 8)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = colours()
        by_phase = {
            Phase.LOADING: theme.busy,
            Phase.IDLE: theme.good,
            Phase.LISTENING: theme.live,
            Phase.ERROR: theme.danger,
        }
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(by_phase.get(self.phase, theme.accent_text)))
            painter.drawEllipse(QPointF(4, 4), 3.5, 3.5)
