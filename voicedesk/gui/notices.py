"""What the user should know, shown above whichever page is open."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QWidget

from voicedesk.desktop.executable import localise_commands
from voicedesk.events import Notice
from voicedesk.gui.icons import Icon, IconButton
from voicedesk.gui.widgets import announce, column, discard, frame, label, row

_MAX_VISIBLE = 3


class Notices(QWidget):
    """A stack of dismissible banners, with a queue for those that do not fit.

    None times out, since the user may be away during a download.
    """

    def __init__(self) -> None:
        super().__init__()
        self._banners: dict[Notice, QFrame] = {}
        self._waiting: list[Notice] = []
        self._list = column(spacing=6)
        self._list.setContentsMargins(0, 8, 0, 2)
        self.setLayout(self._list)
        self.hide()

    def add(self, notice: Notice) -> None:
        announce(self, localise_commands(notice.text))
        if notice not in self._banners and notice not in self._waiting:
            self._waiting.append(notice)
            self._fill()

    def dismiss_shown(self) -> None:
        for notice in list(self._banners):
            self._dismiss(notice)

    def withdraw(self, kind: type[Notice]) -> None:
        self._waiting = [each for each in self._waiting if not isinstance(each, kind)]
        for notice in [each for each in self._banners if isinstance(each, kind)]:
            self._dismiss(notice)

    def _dismiss(self, notice: Notice) -> None:
        if banner := self._banners.pop(notice, None):
            discard(banner)
            self._fill()

    def _fill(self) -> None:
        while self._waiting and len(self._banners) < _MAX_VISIBLE:
            notice = self._waiting.pop(0)
            self._banners[notice] = self._banner(notice)
            self._list.addWidget(self._banners[notice])
            self._banners[notice].show()
        self.setVisible(bool(self._banners))

    def _banner(self, notice: Notice) -> QFrame:
        text = label(localise_commands(notice.text))
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        close = IconButton("close", self.tr("Dismiss"), side=28)
        close.setAccessibleDescription(text.text())
        close.clicked.connect(lambda: self._dismiss(notice))
        layout = row(Icon("warning" if notice.is_error else "information", 20), text, close, spacing=10)
        layout.setStretchFactor(text, 1)
        return frame(layout, "error" if notice.is_error else "notice", (14, 8, 8, 8))
