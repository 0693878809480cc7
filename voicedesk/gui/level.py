"""The microphone level meter."""

import math

from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QProgressBar

from voicedesk.gui.theme import colours

_QUIETEST_DB = -60.0
_LOUDEST_DB = -12.0
_SEGMENTS = 7
CLOSED_AFTER_MS = 600
"""An open microphone reports its level more often than this."""


def loudness(rms: float) -> float:
    """Maps an RMS level to a scale from 0, a quiet room, to 1, a raised voice."""
    if not rms > 0:
        return 0.0
    return min(1.0, max(0.0, (20 * math.log10(rms) - _QUIETEST_DB) / (_LOUDEST_DB - _QUIETEST_DB)))


class LevelMeter(QProgressBar):
    """A segmented level meter, whose first segment is lit for as long as the microphone is open."""

    def __init__(self) -> None:
        super().__init__(minimum=0, maximum=_SEGMENTS, value=0, textVisible=False)
        self.setAccessibleName(self.tr("Microphone level"))
        self.setToolTip(self.tr("Microphone level. Lit while the microphone is open."))
        self.setProperty("look", "meter")
        self.setFixedWidth(6 * _SEGMENTS)
        self._closed_timer = QTimer(self, singleShot=True, interval=CLOSED_AFTER_MS)
        self._closed_timer.timeout.connect(self._clear)

    def show_level(self, rms: float) -> None:
        lit = 1 + round(loudness(rms) * (_SEGMENTS - 1))
        self.setValue(max(lit, self.value() - 1))  # falls gently, so that it does not flicker
        self._closed_timer.start()

    def _clear(self) -> None:
        self.setValue(0)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for segment in range(_SEGMENTS):
                height = self.height() * (0.3 + 0.7 * segment / (_SEGMENTS - 1))
                painter.setBrush(QColor(colours().good if segment < self.value() else colours().line))
                painter.drawRoundedRect(
                    QRectF(6 * segment + 1, (self.height() - height) / 2, 4, height), 2, 2
                )
