"""A button that puts a voice to use, and shows when it is."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QPushButton

from voicedesk.gui.widgets import show_checked


class UseButton(QPushButton):
    """A button that is checked while its voice is in use.

    It stays enabled while in use, or the keyboard's focus would jump away from it.
    """

    requested = Signal()

    def __init__(self, subject: str, width: int) -> None:
        super().__init__()
        self._subject = subject
        self.setCheckable(True)
        self.toggled.connect(self._request)
        self.setMinimumWidth(width)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.show_state(in_use=False)

    def show_state(self, *, in_use: bool, installed: bool = True) -> None:
        action = self.tr("Use") if installed else self.tr("Download")
        show_checked(self, in_use)
        self.setText(self.tr("In use") if in_use else action)
        self.setAccessibleName(f"{self.text()}: {self._subject}")

    def _request(self, is_wanted: bool) -> None:
        show_checked(self, not is_wanted)  # it is checked only once the voice has loaded
        if is_wanted:
            self.requested.emit()
