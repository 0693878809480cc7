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
    """The tray icon and its menu."""

    hands_free_chosen = Signal(bool)

    def __init__(self, window: QWidget, run_command: Callable[[str], None]) -> None:
        super().__init__(window)
        self._run_command = run_command
        self._appearance: tuple[str, str] | None = None
        menu = QMenu(window)
        self._state = menu.addAction("")
        self._state.setEnabled(False)
        menu.addAction(self.tr("Show voicedesk"), lambda: run_command("show"))
        self._stop = menu.addAction(self.tr("Stop"), lambda: run_command("stop"))
        menu.addAction(self.tr("Copy the last dictation"), lambda: run_command("copy-dictation"))
        menu.addSeparator()
        self._hands_free = menu.addAction(self.tr("Hands-free"))
        self._hands_free.setCheckable(True)
        self._hands_free.triggered.connect(self.hands_free_chosen)
        self._unload = menu.addAction(self.tr("Unload the models"), lambda: run_command("unload"))
        self._load = menu.addAction(self.tr("Load the models"), lambda: run_command("load"))
        menu.addSeparator()
        menu.addAction(self.tr("Quit"), lambda: run_command("ask-to-quit"))
        self.setContextMenu(menu)
        self.activated.connect(self._on_activated)

    def show_status(self, status: Status) -> None:
        self._state.setText(str(status))
        self._stop.setEnabled(status.is_busy)
        self._hands_free.setChecked(status.is_hands_free)
        self._unload.setVisible(not status.is_unloaded)
        self._unload.setEnabled(status.phase is Phase.IDLE and not status.is_busy)
        self._load.setVisible(status.is_unloaded)
        if self.toolTip() != (tip := f"voicedesk: {status}"):
            self.setToolTip(tip)
        if self._appearance != (appearance := _appearance(status)):
            self._appearance = appearance
            self.setIcon(_icon(*appearance))

    def _on_activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason == QSystemTrayIcon.ActivationReason.Trigger:
            self._run_command("show")


def _appearance(status: Status) -> tuple[str, str]:
    """An icon's name, and the colour behind it."""
    if status.is_recording or (status.is_microphone_open and not status.is_busy):
        return "microphone", LIGHT.live
    if status.is_dictating:
        return "pencil", LIGHT.accent
    return {
        Phase.LOADING: ("waiting", LIGHT.busy),
        Phase.THINKING: ("waiting", LIGHT.accent),
        Phase.SPEAKING: ("speaker", LIGHT.accent),
        Phase.ERROR: ("warning", LIGHT.danger),
    }.get(status.phase, ("stop", LIGHT.muted) if status.is_unloaded else ("voicedesk", ""))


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
