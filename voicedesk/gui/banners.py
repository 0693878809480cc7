"""The area above the page for notices, questions and progress."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QScrollArea, QWidget

from voicedesk.gui.widgets import Part, centred_column, column


class Banners(QScrollArea):
    """Is as tall as its banners, up to a limit past which it scrolls, so that the page keeps its room."""

    def __init__(self, *banners: Part) -> None:
        super().__init__(widgetResizable=True)
        self._max_height = 0
        self._content = QWidget()
        self._content.setLayout(centred_column(column(*banners, spacing=0)))
        self.setWidget(self._content)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def limit_height(self, height: int) -> None:
        self._max_height = height
        self._fit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:  # a scroll area watches its content
            self._fit()
        return super().eventFilter(watched, event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        wanted = max(0, self._content.heightForWidth(self.width()))
        policy = Qt.ScrollBarPolicy
        scrolls = wanted > self._max_height
        self.setVerticalScrollBarPolicy(policy.ScrollBarAlwaysOn if scrolls else policy.ScrollBarAlwaysOff)
        self.setFixedHeight(min(wanted, self._max_height))
