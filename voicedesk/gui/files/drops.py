"""Files that are dropped anywhere on the window."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QWidget


class FileDrops(QObject):
    """Takes local files before any widget can, since a text box would paste their paths."""

    def __init__(self, window: QWidget, on_drop: Callable[[list[Path]], object]) -> None:
        super().__init__(window)
        self._window, self._on_drop = window, on_drop
        window.setAcceptDrops(True)
        window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched.isWidgetType() and event.type() == QEvent.Type.Show:  # it has a native window only now
            self._window.windowHandle().installEventFilter(self)
        if not isinstance(event, QDropEvent):  # entering and moving are kinds of it
            return False
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if paths:
            event.setDropAction(Qt.DropAction.CopyAction)  # after a move, its source would delete the file
            event.accept()
            if event.type() == QEvent.Type.Drop:
                self._on_drop(paths)
        return bool(paths)
