"""The strip at the top of the window: the state, and a tab for each place."""

from collections.abc import Iterable, Sequence

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QLayout, QPushButton, QWidget

from voicedesk.conversation.events import Phase
from voicedesk.gui.icons import Icon
from voicedesk.gui.theme import colours
from voicedesk.gui.widgets import STRETCH, column, frame, label, restyle, row

_ONE_ROW_SLACK = 90  # for the margins, and a longer state


class Header(QFrame):
    """The title, the current phase, the tabs, lasting notes and the models' attributions."""

    def __init__(self, tabs: QLayout, actions: Sequence[QWidget], notes: Sequence[QWidget]) -> None:
        super().__init__()
        self.setProperty("look", "header")
        self._dot = _Dot()
        self._state = label(look="note", wrap=False)
        names = column(
            label("voicedesk", "heading", wrap=False), row(self._dot, self._state, spacing=5), spacing=0
        )
        self._credits = label(look="note")
        self._credits.hide()
        self._tabs = frame(tabs)
        self._top = row(
            frame(row(Icon("voicedesk", 34), names, STRETCH)), frame(row(STRETCH, *actions, spacing=0))
        )
        for side in (0, 1):  # equal sides keep the tabs in the middle
            self._top.setStretch(side, 1)
        self._rows = column(self._top, self._tabs, *notes, self._credits, spacing=4)
        self._rows.setContentsMargins(12, 6, 12, 6)
        self._rows.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(self._rows)
        self.setMinimumWidth(1)
        self._one_row_width = 0
        self.show_phase(Phase.LOADING)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """In a narrow window the tabs get a row of their own."""
        if not self._one_row_width:
            self._one_row_width = (
                self._top.sizeHint().width() + self._tabs.sizeHint().width() + _ONE_ROW_SLACK
            )
        is_narrow = self.width() < self._one_row_width
        for tab in self._tabs.findChildren(QPushButton):
            restyle(tab, "narrow", is_narrow)
        if is_narrow == (self._top.indexOf(self._tabs) >= 0):
            (self._top if is_narrow else self._rows).removeWidget(self._tabs)
            if is_narrow:
                self._rows.insertWidget(1, self._tabs)
            else:
                self._top.insertWidget(1, self._tabs)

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
