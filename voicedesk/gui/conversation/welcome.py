"""What an empty conversation shows."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from voicedesk.gui.icons import Icon
from voicedesk.gui.widgets import STRETCH, button, column, frame, label, row

_SPACING = 12


class Welcome(QWidget):
    """A greeting and a few requests to try. It asks for no room, and shows only the parts that fit."""

    def __init__(self, send: Callable[[str], object]) -> None:
        super().__init__()
        requests = (
            self.tr("Set a timer for 10 minutes"),
            self.tr("Add milk to my shopping list"),
            self.tr("Why is the sky blue?"),
        )
        chips = timer, item, self._for_chat = [button(each, partial(send, each), "chip") for each in requests]
        title = label(self.tr("What’s on your mind?"), "title", centred=True)
        greeting = frame(column(row(STRETCH, Icon("voicedesk", 56), STRETCH), title, spacing=10))
        self._privacy = label(self.tr("Everything you say stays on this computer."), "muted", centred=True)
        self._is_private = True
        self._by_importance = timer, self._for_chat, self._privacy, greeting, item
        layout = column(STRETCH, greeting, self._privacy, *chips, STRETCH, spacing=_SPACING)
        for chip in chips:
            layout.setAlignment(chip, Qt.AlignmentFlag.AlignHCenter)
        self._content = frame(layout)
        self._content.setParent(self)  # in no layout, or its height would make the page scroll

    def set_can_chat(self, can_chat: bool) -> None:
        self._for_chat.setEnabled(can_chat)

    def set_private(self, is_private: bool) -> None:
        self._is_private = is_private
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        room = self.height()
        for part in self._by_importance:
            is_wanted = self._is_private or part is not self._privacy
            if is_wanted:
                room -= max(part.heightForWidth(self.width()), part.minimumSizeHint().height())
            part.setVisible(is_wanted and room >= 0)
            room -= _SPACING * is_wanted
        self._content.resize(self.size())
