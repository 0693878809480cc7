"""Qt's clipboard, for a skill on another thread."""

import shutil
from concurrent.futures import Future

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QClipboard, QGuiApplication

from voicedesk.desktop import selection
from voicedesk.errors import VoicedeskError

_TIMEOUT_S = 8


class ClipboardAccess(QObject):
    """Uses the clipboard or the selection on the GUI thread, on behalf of another thread."""

    _requested = Signal(str, object)
    _offered = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._on_wayland = QGuiApplication.platformName() == "wayland"
        self._requested.connect(self._fetch, Qt.ConnectionType.QueuedConnection)
        self._offered.connect(self._store, Qt.ConnectionType.QueuedConnection)

    def read_text(self, source: selection.Source) -> str:
        """Returns the text. It blocks on the GUI thread, so it must be called from another."""
        if self._on_wayland and shutil.which("wl-paste"):  # there, Qt can read it only with the focus
            return selection.read_text(source)
        text: Future[str] = Future()
        self._requested.emit(source, text)
        try:
            return text.result(_TIMEOUT_S)
        except TimeoutError as error:
            raise VoicedeskError(f"The {source} could not be read. Copy the text again.") from error

    def write_text(self, text: str) -> None:
        """Puts a text on the clipboard."""
        if self._on_wayland and shutil.which("wl-copy"):
            selection.write_text(text)
        else:
            self._offered.emit(text)

    def _store(self, text: str) -> None:
        QGuiApplication.clipboard().setText(text)

    def _fetch(self, source: str, text: Future[str]) -> None:
        clipboard = QGuiApplication.clipboard()
        if source == "selection" and not clipboard.supportsSelection():
            text.set_exception(VoicedeskError(selection.NO_SELECTION))
            return
        mime_data = clipboard.mimeData(
            QClipboard.Mode.Selection if source == "selection" else QClipboard.Mode.Clipboard
        )
        if mime_data and selection.is_password(mime_data.formats()):
            text.set_exception(VoicedeskError(selection.IS_PASSWORD))
        else:
            text.set_result(mime_data.text() if mime_data else "")
