"""The small parts that every page is made of. A `look` names a rule in theme.qss."""

from collections.abc import Callable

from PySide6.QtCore import QCoreApplication, QEvent, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent, QResizeEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

COLUMN_WIDTH = 720
STRETCH = None
"""Among the parts of a `row` or `column`, takes up the spare room."""

Part = QWidget | QLayout | None


def label(text: str = "", look: str = "", *, wrap: bool = True, centred: bool = False) -> QLabel:
    """Returns a plain-text label. By default, a QLabel renders whatever looks like HTML."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setProperty("look", look)
    if wrap:
        widget.setMinimumWidth(1)  # or one long word, such as a path, would widen the window
    if centred:
        widget.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return widget


def button(
    text: str, on_click: Callable[[], object] | None = None, look: str = "", *, name: str = ""
) -> QPushButton:
    """Returns a push button. `name` is its accessible name, if that differs from its text."""
    widget = QPushButton(text)
    widget.setProperty("look", look)
    widget.setAccessibleName(name or text)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.setCursor(Qt.CursorShape.PointingHandCursor)
    if on_click:
        widget.clicked.connect(lambda: on_click())
    return widget


def show_checked(control: QAbstractButton, is_checked: bool) -> None:
    """Sets a checkable control without emitting `toggled`, which is thus left to mean the user's own change.

    `clicked` would not do for that, since a screen reader toggles without it.
    """
    with QSignalBlocker(control):
        control.setChecked(is_checked)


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
    widget = QFrame()
    widget.setProperty("look", look)
    layout.setContentsMargins(*margins)
    widget.setLayout(layout)
    return widget


def card(layout: QLayout) -> QFrame:
    return frame(layout, "card", (16, 16, 16, 16))


def banner(layout: QLayout, look: str = "notice") -> QBoxLayout:
    """Returns the layout of a coloured message for above the page."""
    outer = column(frame(layout, look, (14, 10, 10, 10)))
    outer.setContentsMargins(0, 8, 0, 2)
    return outer


class ElidedLabel(QLabel):
    """One line of plain text, which is shortened with an ellipsis to fit."""

    def __init__(self, look: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("look", look)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def set_full_text(self, text: str) -> None:
        self.setAccessibleName(" ".join(text.split()))
        self._elide()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._elide()

    def _elide(self) -> None:
        mode = Qt.TextElideMode.ElideMiddle
        self.setText(self.fontMetrics().elidedText(self.accessibleName(), mode, self.width()))


class Disclosure(QPushButton):
    """A button that is checked while more is shown. `name` is its accessible name, if not its text."""

    def __init__(self, text: str, *, name: str = "") -> None:
        super().__init__(f"▸ {text}")
        self.setProperty("look", "link")
        self.setAccessibleName(name or text)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setCheckable(True)
        self.toggled.connect(lambda is_open: self.setText(f"{'▾' if is_open else '▸'} {text}"))


class Details(QWidget):
    """Content that is hidden until its `Disclosure` is checked."""

    def __init__(self, text: str, content: QLayout, *, name: str = "") -> None:
        super().__init__()
        self.toggle, hidden = Disclosure(text, name=name), frame(content)
        self.toggle.toggled.connect(hidden.setVisible)
        self.setLayout(column(row(self.toggle, STRETCH), hidden, spacing=4))
        hidden.hide()


def centred_column(layout: QLayout, *, top: int = 0, bottom: int = 0) -> QBoxLayout:
    """Centres a layout, and keeps its lines short in a wide window."""
    middle = frame(layout)
    middle.setMaximumWidth(COLUMN_WIDTH)
    outer = row(STRETCH, middle, STRETCH, spacing=0)
    outer.setStretchFactor(middle, 1000)
    outer.setContentsMargins(12, top, 12, bottom)
    return outer


class ScrollingPage(QScrollArea):
    """A page that scrolls vertically, with its content in a centred column."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, 0)

    def fill(self, layout: QLayout) -> None:
        content = QWidget()
        content.setLayout(centred_column(layout, top=16, bottom=16))
        self.setWidget(content)

    def refit(self, changed: QWidget) -> None:
        """Lays out the ancestors of a resized widget at once.

        Qt would pass the new height up by one parent at a time, and paint the page squashed meanwhile.
        """
        ancestor: QWidget | None = changed
        while ancestor and ancestor is not self:
            QCoreApplication.sendPostedEvents(ancestor, QEvent.Type.LayoutRequest)
            ancestor = ancestor.parentWidget()


def discard(widget: QWidget) -> None:
    widget.hide()
    widget.deleteLater()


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
