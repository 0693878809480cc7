"""The tray icon. Each state has a shape of its own, so that it does not rest on colour."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QMenu, QSystemTrayIcon, QWidget

from voicedesk.conversation.events import Phase
from voicedesk.gui.icons import paint_icon
from voicedesk.gui.theme import LIGHT
from voicedesk.gui.tray.status import Status

_SIDE = 64


class Tray(QSystemTrayIcon):
    hands_free_chosen = Signal(bool)

    def __init__(self, window: QWidget, obey: Callable[[str], None]) -> None:
        super().__init__(window)
        self._obey = obey
        self._look: tuple[str, str] | None = None
        menu = QMenu(window)
        self._state = menu.addAction("")
        self._state.setEnabled(False)
        menu.addAction(self.tr("Show voicedesk"), lambda: obey("show"))
        self._stop = menu.addAction(self.tr("Stop"), lambda: obey("stop"))
        menu.addSeparator()
        self._hands_free = menu.addAction(self.tr("Hands-free"))
        self._hands_free.setCheckable(True)
        self._hands_free.triggered.connect(self.hands_free_chosen)
        self._unload = menu.addAction(self.tr("Unload the models"), lambda: obey("unload"))
        self._load = menu.addAction(self.tr("Load the models"), lambda: obey("load"))
        menu.addSeparator()
        menu.addAction(self.tr("Quit"), lambda: obey("quit"))
        self.setContextMenu(menu)
        self.activated.connect(self._follow_click)

    def show_status(self, status: Status) -> None:
        self._state.setText(str(status))
        self._stop.setEnabled(status.is_busy)
        self._hands_free.setChecked(status.is_hands_free)
        self._unload.setVisible(not status.is_resting)
        self._unload.setEnabled(status.phase is Phase.IDLE and not status.is_busy)
        self._load.setVisible(status.is_resting)
        if self.toolTip() != (tip := f"voicedesk: {status}"):
            self.setToolTip(tip)
        if self._look != (look := _look(status)):
            self._look = look
            self.setIcon(_icon(*look))

    def _follow_click(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason == QSystemTrayIcon.ActivationReason.Trigger:
            self._obey("show")


def _look(status: Status) -> tuple[str, str]:
    """An icon's name, and the colour behind it."""
    if status.is_recording or (status.has_ears_open and not status.is_busy):
        return "microphone", LIGHT.live
    if status.is_dictating:
        return "pencil", LIGHT.accent
    return {
        Phase.LOADING: ("waiting", LIGHT.busy),
        Phase.THINKING: ("waiting", LIGHT.accent),
        Phase.SPEAKING: ("speaker", LIGHT.accent),
        Phase.ERROR: ("warning", LIGHT.danger),
    }.get(status.phase, ("stop", LIGHT.muted) if status.is_resting else ("voicedesk", ""))


def _icon(name: str, colour: str) -> QIcon:
    picture = QPixmap(_SIDE, _SIDE)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if colour:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colour))
            painter.drawRoundedRect(QRectF(2, 2, _SIDE - 4, _SIDE - 4), 18, 18)
        paint_icon(
            painter, name, LIGHT.on_accent, QPointF(_SIDE / 2, _SIDE / 2), _SIDE * (0.8 if colour else 1)
        )
    return QIcon(picture)
