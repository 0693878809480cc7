"""Our SVG icons, drawn as vectors so that they are sharp on any screen and take the theme's colours."""

from functools import cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QPushButton, QWidget

from voicedesk.gui.theme import ICONS, colours


def paint_icon(painter: QPainter, name: str, colour: str, centre: QPointF, side: float) -> None:
    box = QRectF(0, 0, side, side)
    box.moveCenter(centre)
    _renderer(name, colour).render(painter, box)


@cache
def _renderer(name: str, colour: str) -> QSvgRenderer:
    return QSvgRenderer((ICONS / f"{name}.svg").read_bytes().replace(b"currentColor", colour.encode()))


class Icon(QWidget):
    """A square icon in the theme's text colour."""

    def __init__(self, name: str, side: int) -> None:
        super().__init__()
        self._name = name
        self.setFixedSize(side, side)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_icon(painter, self._name, colours().text, QRectF(self.rect()).center(), self.width())


class IconButton(QPushButton):
    """A button with only an icon. `name` is both its tooltip and its accessible name."""

    def __init__(self, icon: str, name: str, *, look: str = "quiet", side: int = 34) -> None:
        super().__init__()
        self._icon = icon
        self.setProperty("look", look)
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.setFixedSize(side, side)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_icon(self, icon: str) -> None:
        self._icon = icon
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            painter.setOpacity(1 if self.isEnabled() else 0.45)
            paint_icon(painter, self._icon, self._colour(), QRectF(self.rect()).center(), self.width() * 0.6)

    def _colour(self) -> str:
        if self.isEnabled() and self.property("look") == "send":
            return colours().on_accent
        if self.isEnabled() and self.property("look") in ("round", "play"):
            return colours().text
        return colours().accent_text if self.isChecked() else colours().muted
