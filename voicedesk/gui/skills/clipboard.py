"""Qt's clipboard, for a skill on another thread."""

import shutil
from concurrent.futures import Future

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QClipboard, QGuiApplication

from voicedesk.desktop import selection
from voicedesk.errors import VoicedeskError

_PATIENCE_S = 8


class ClipboardReader(QObject):
    _wanted = Signal(str, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._on_wayland = QGuiApplication.platformName() == "wayland"
        self._wanted.connect(self._fetch, Qt.ConnectionType.QueuedConnection)

    def read_text(self, source: selection.Source) -> str:
        """Waits for the window's thread, so it is for any other."""
        if self._on_wayland and shutil.which("wl-paste"):  # only a window with the focus is told there
            return selection.read_text(source)
        text: Future[str] = Future()
        self._wanted.emit(source, text)
        try:
            return text.result(_PATIENCE_S)
        except TimeoutError as error:
            raise VoicedeskError(f"The {source} could not be read. Copy the text again.") from error

    def _fetch(self, source: str, text: Future[str]) -> None:
        clipboard = QGuiApplication.clipboard()
        if source == "selection" and not clipboard.supportsSelection():
            text.set_exception(VoicedeskError(selection.NO_SELECTION))
            return
        held = clipboard.mimeData(
            QClipboard.Mode.Selection if source == "selection" else QClipboard.Mode.Clipboard
        )
        if held and selection.is_password(held.formats()):
            text.set_exception(VoicedeskError(selection.IS_PASSWORD))
        else:
            text.set_result(held.text() if held else "")
