"""The shape that the window's dialogs share."""

from typing import cast

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDialog, QLayout, QScrollArea, QWidget

from voicedesk.gui.widgets import STRETCH, Part, column, frame, label

_WIDTH = 480
_MARGIN = 18


class Dialog(QDialog):
    """A heading, a body and buttons. It is no larger than the window, and its body scrolls if it must."""

    def arrange(self, heading: str, body: Part, foot: QLayout) -> None:
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._heading, self._foot = label(heading, "heading"), frame(foot)
        self._body = frame(column(body, STRETCH, spacing=0))
        scrolling = QScrollArea(widgetResizable=True)
        scrolling.setAccessibleName(heading)
        scrolling.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scrolling.setMinimumHeight(1)
        scrolling.setWidget(self._body)
        layout = column(self._heading, scrolling, self._foot, spacing=_MARGIN)
        layout.setContentsMargins(_MARGIN, _MARGIN, _MARGIN, _MARGIN)
        self.setLayout(layout)
        self.fit()

    def fit(self) -> None:
        """Takes the size that the content needs now."""
        self.ensurePolished()
        room = cast(QWidget, self.parent()).window().size()
        width = min(_WIDTH, room.width())
        inner = width - 2 * _MARGIN
        heights = [
            part.heightForWidth(inner) if part.hasHeightForWidth() else part.sizeHint().height()
            for part in (self._heading, self._body, self._foot)
        ]
        self.resize(QSize(width, sum(heights) + 4 * _MARGIN + 2).boundedTo(room))
