"""The side bar beside the conversation, or in its place where the window is narrow."""

from PySide6.QtCore import QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLayout, QWidget

from voicedesk.gui.history.side_bar import SideBar
from voicedesk.gui.widgets import row

_BAR_WIDTH = 260
_MIN_SIDE_BY_SIDE_WIDTH = 680


class Split(QWidget):
    """Lays out the collapsible side bar and the conversation."""

    def __init__(self, bar: SideBar, main: QWidget, message_box: QWidget) -> None:
        super().__init__()
        self._bar, self._main = bar, main
        self.is_open = False
        bar.reopened.connect(self.reveal_main)
        self._message_box = message_box
        bar.reopened.connect(message_box.setFocus)
        layout = row(bar, main, spacing=0)
        layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(layout)
        self._arrange()

    def toggle(self) -> None:
        self.is_open = not self.is_open
        self._arrange()
        (self._bar.search if self.is_open else self._message_box).setFocus()

    def reveal_main(self) -> None:
        """Closes the side bar if it covers the conversation."""
        if self._main.isHidden():
            self.toggle()

    def minimumSizeHint(self) -> QSize:
        return self._main.minimumSizeHint()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        has_room = self.width() >= _MIN_SIDE_BY_SIDE_WIDTH
        self._bar.setFixedWidth(_BAR_WIDTH if has_room else self.width())
        self._main.setVisible(has_room or not self.is_open)
        self._bar.setVisible(self.is_open)
