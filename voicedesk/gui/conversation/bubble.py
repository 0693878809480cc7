"""The bubble that shows one message."""

import math

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtWidgets import QSizePolicy, QTextEdit

_MAX_WIDTH = 560


class Bubble(QTextEdit):
    """Selectable text that is as wide as it needs and as tall as it wraps."""

    def __init__(self, look: str, name: str) -> None:
        super().__init__(readOnly=True, undoRedoEnabled=False)
        self.setProperty("look", look)
        self.setAccessibleName(name)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self.document().setDocumentMargin(0)
        self.document().documentLayout().documentSizeChanged.connect(self.updateGeometry)
        self._text_width = 0
        self.ensurePolished()
        self.textChanged.connect(self._measure)

    def sizeHint(self) -> QSize:
        text = QSize(self._text_width, math.ceil(self.document().size().height()))
        return text.grownBy(self.contentsMargins())

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.sizeHint().height())

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.FontChange:
            self._measure()

    def _measure(self) -> None:
        if self.document().characterCount() > _MAX_WIDTH:  # sure to fill a line, and slow to lay out twice
            self._text_width = _MAX_WIDTH
        else:
            probe = self.document().clone(self)
            probe.setTextWidth(_MAX_WIDTH)
            self._text_width = math.ceil(probe.idealWidth()) + 1
            probe.deleteLater()  # Python does not own a clone, and would never free it
        self.updateGeometry()
