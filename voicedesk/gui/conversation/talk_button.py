"""The round push-to-talk button."""

import math
import time

from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QKeyEvent,
    QLinearGradient,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
)
from PySide6.QtWidgets import QPushButton

from voicedesk.conversation.events import Phase
from voicedesk.gui.icons import paint_icon
from voicedesk.gui.level import loudness
from voicedesk.gui.theme import colours

_RADIUS = 38
_HALO = 16
_SIDE = 2 * (_RADIUS + _HALO)
_COMPACT_SCALE = 0.56
_FRAME_MS = 50  # few frames, since the models need the cores


class TalkButton(QPushButton):
    """A button that is held with the mouse or Space.

    A screen reader cannot hold, so its click, like Enter, emits `clicked`.
    """

    hold_started = Signal()
    hold_ended = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(self.tr("Talk"))
        self.setAccessibleDescription(
            self.tr("Hold Space to talk, or press Enter to start and again to finish.")
        )
        self.set_compact(False)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._phase = Phase.LOADING
        self._is_opening = False
        self._is_held = False
        self._loudness = 0.0
        self._animation = QTimer(self, interval=_FRAME_MS)
        self._animation.timeout.connect(self.update)

    def set_compact(self, is_compact: bool) -> None:
        side = round(_SIDE * (_COMPACT_SCALE if is_compact else 1))
        self.setFixedSize(side, side)

    def show_state(self, phase: Phase, *, is_opening: bool) -> None:
        self._phase, self._is_opening, self._loudness = phase, is_opening, 0.0
        if is_opening or phase in (Phase.LOADING, Phase.THINKING, Phase.SPEAKING):
            self._animation.start()
        else:
            self._animation.stop()
        self.update()

    def show_level(self, rms: float) -> None:
        if self._phase == Phase.LISTENING:
            self._loudness = max(loudness(rms), 0.8 * self._loudness)
            self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._set_held(True)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._set_held(False)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            event.ignore()
        elif event.key() == Qt.Key.Key_Space:
            self._set_held(self._is_held or not event.isAutoRepeat())
        elif not event.isAutoRepeat():
            self.click()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._set_held(False)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.end_hold()

    def end_hold(self) -> None:
        self._set_held(False)

    def _set_held(self, is_held: bool) -> None:
        if is_held != self._is_held:
            self._is_held = is_held
            (self.hold_started if is_held else self.hold_ended).emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(QRectF(self.rect()).center())
            painter.scale(self.width() / _SIDE, self.width() / _SIDE)
            self._paint_disc(painter)
            if self._is_opening or self._phase in (Phase.LOADING, Phase.THINKING):
                self._paint_ring(painter, colours().accent_text, -300 * time.monotonic() % 360, 80)
            elif self.hasFocus():
                self._paint_ring(painter, colours().text, 0, 360)
            if self._phase == Phase.SPEAKING and not self._is_opening:
                self._paint_waveform(painter)
            else:
                colour = colours().on_accent if self._is_ready() else colours().muted
                paint_icon(painter, "microphone", colour, QPointF(), 34)

    def _is_ready(self) -> bool:
        return self._phase not in (Phase.LOADING, Phase.ERROR)

    def _paint_disc(self, painter: QPainter) -> None:
        is_listening = self._phase == Phase.LISTENING
        colour = QColor(colours().live if is_listening else colours().accent)
        painter.setPen(Qt.PenStyle.NoPen)
        if not self._is_ready():
            painter.setBrush(QColor(colours().hover))
            painter.drawEllipse(QPointF(), _RADIUS, _RADIUS)
            return
        extent = 6 + (_HALO - 6) * self._loudness
        painter.setBrush(QColor(colour.red(), colour.green(), colour.blue(), 36))
        for halo in (extent, extent / 2) if is_listening else (extent,):
            painter.drawEllipse(QPointF(), _RADIUS + halo, _RADIUS + halo)
        shading = QLinearGradient(0, -_RADIUS, 0, _RADIUS)
        shading.setColorAt(0, colour.lighter(128 if self.underMouse() else 116))
        shading.setColorAt(1, colour.darker(106))
        painter.setBrush(shading)
        radius = _RADIUS - 3 * self._is_opening
        painter.drawEllipse(QPointF(), radius, radius)

    def _paint_ring(self, painter: QPainter, colour: str, start_degrees: float, span_degrees: int) -> None:
        radius = _RADIUS + 5
        painter.setPen(QPen(QColor(colour), 2, c=Qt.PenCapStyle.RoundCap))
        box = QRectF(-radius, -radius, 2 * radius, 2 * radius)
        painter.drawArc(box, round(16 * start_degrees), 16 * span_degrees)

    def _paint_waveform(self, painter: QPainter) -> None:
        painter.setPen(QPen(QColor(colours().on_accent), 4, c=Qt.PenCapStyle.RoundCap))
        for bar in range(-2, 3):
            extent = (13 - 3 * abs(bar)) * (0.65 + 0.35 * math.sin(7 * time.monotonic() + 1.9 * bar))
            painter.drawLine(QPointF(8 * bar, -extent), QPointF(8 * bar, extent))
