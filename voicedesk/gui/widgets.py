"""The small parts that every page is made of. A `look` names a rule in theme.qss."""

from collections.abc import Callable

from PySide6.QtCore import QCoreApplication, QEvent, Qt
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

COLUMN_WIDTH = 720
STRETCH = None
"""Among the parts of a `row` or `column`, takes up the spare room."""

Part = QWidget | QLayout | None


def label(text: str = "", look: str = "", *, wrap: bool = True, centred: bool = False) -> QLabel:
    """Always plain text. Left to itself, a QLabel shows whatever looks like HTML as HTML."""
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("look", look)
    if wrap:
        made.setMinimumWidth(1)  # or one long word, such as a path, would widen the window
    if centred:
        made.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return made


def button(
    text: str, on_click: Callable[[], object] | None = None, look: str = "", *, name: str = ""
) -> QPushButton:
    made = QPushButton(text)
    made.setProperty("look", look)
    made.setAccessibleName(name or text)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setCursor(Qt.CursorShape.PointingHandCursor)
    if on_click:
        made.clicked.connect(lambda: on_click())
    return made


def row(*parts: Part, spacing: int = 8) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, spacing)


def column(*parts: Part, spacing: int = 8) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, spacing)


def _filled(layout: QBoxLayout, parts: tuple[Part, ...], spacing: int) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for part in parts:
        if part is STRETCH:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def frame(layout: QLayout, look: str = "", margins: tuple[int, int, int, int] = (0, 0, 0, 0)) -> QFrame:
    made = QFrame()
    made.setProperty("look", look)
    layout.setContentsMargins(*margins)
    made.setLayout(layout)
    return made


def card(layout: QLayout) -> QFrame:
    return frame(layout, "card", (18, 16, 18, 16))


def readable(layout: QLayout, *, top: int = 0, bottom: int = 0) -> QBoxLayout:
    """Centres a layout, and keeps its lines short in a wide window."""
    middle = frame(layout)
    middle.setMaximumWidth(COLUMN_WIDTH)
    outer = row(STRETCH, middle, STRETCH, spacing=0)
    outer.setStretchFactor(middle, 1000)
    outer.setContentsMargins(16, top, 16, bottom)
    return outer


class ScrollingPage(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def fill(self, layout: QLayout) -> None:
        content = QWidget()
        content.setLayout(readable(layout, top=20, bottom=16))
        self.setWidget(content)

    def refit(self, changed: QWidget) -> None:
        """Qt passes a new height up by one parent at a time, and paints the page squashed meanwhile."""
        ancestor: QWidget | None = changed
        while ancestor and ancestor is not self:
            QCoreApplication.sendPostedEvents(ancestor, QEvent.Type.LayoutRequest)
            ancestor = ancestor.parentWidget()


def restyle(widget: QWidget, name: str, value: str | bool) -> None:
    """Sets a property that the style sheet selects by."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        widget.update()


def announce(widget: QWidget, text: str) -> None:
    """Has a screen reader say something that appeared away from the focus."""
    QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(widget, text))
