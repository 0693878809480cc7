"""The page where timers, lists, notes and facts are seen, edited and deleted."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, get_args

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent

from voicedesk.app.assistant import Assistant
from voicedesk.errors import VoicedeskError
from voicedesk.gui.skills.clipboard import ClipboardReader
from voicedesk.gui.widgets import STRETCH, ScrollingPage, announce, button, column, frame, label, restyle, row
from voicedesk.skills.store import Entry, Kind

if TYPE_CHECKING:
    from voicedesk.gui.skills.shelf import Shelf

_REFRESH_MS = 1000  # timers count down, and a command may change the store


class SkillsPage(ScrollingPage):
    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._world = assistant.skills.world
        self._world.read_text = ClipboardReader(self).read_text
        self._shelves: list[Shelf] = []
        self._deleted: Entry | None = None
        self._refreshing = QTimer(self, interval=_REFRESH_MS)
        self._refreshing.timeout.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._shelves:
            self._build()
        self._refresh()
        self._refreshing.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._refreshing.stop()
        if self._shelves:
            self._report("")

    def _build(self) -> None:
        """Not at the start, which it would slow."""
        from voicedesk.gui.skills.shelf import Shelf
        from voicedesk.skills.store import RINGING

        shelf = partial(Shelf, self._world, self._change, self._delete)
        self._shelves = [
            shelf(
                RINGING,
                self.tr("Timers, alarms and reminders"),
                self.tr("Say “set a timer for ten minutes”."),
            ),
            shelf(("item",), self.tr("Lists"), self.tr("Say “add milk to my shopping list”.")),
            shelf(("note",), self.tr("Notes"), self.tr("Say “take a note”."), self.tr("Add a note")),
            shelf(
                ("fact",),
                self.tr("Remembered facts"),
                self.tr(
                    "Say “remember that my locker is 214”. The chat model is told those that bear on a"
                    " question."
                ),
                self.tr("Add a fact"),
            ),
        ]
        self._news = label(look="note")
        self._undo = button(self.tr("Undo"), self._restore, "quiet")
        news = row(self._news, self._undo)
        news.setStretch(0, 1)
        self._news_bar = frame(news)
        self._report("")
        title = label(self.tr("Timers and notes"), "title")
        where = label(self.tr("Kept on this computer, in {}").format(self._world.store.path), "note")
        self.fill(column(title, self._news_bar, *self._shelves, where, STRETCH, spacing=20))

    def _refresh(self) -> None:
        try:
            entries = self._world.store.entries(*get_args(Kind))
        except VoicedeskError as error:
            self._report(str(error), is_problem=True)
        else:
            for shelf in self._shelves:
                shelf.show_entries(entries)

    def _change(self, change: Callable[[], object]) -> bool:
        try:
            change()
        except VoicedeskError as error:
            self._report(str(error), is_problem=True)
            self.ensureWidgetVisible(self._news)
            return False
        self._report("")
        self._refresh()
        return True

    def _delete(self, entry: Entry, name: str) -> None:
        if self._change(partial(self._world.store.remove, entry)):
            self._report(self.tr("Deleted: {}").format(name), deleted=entry)

    def _restore(self) -> None:
        if self._deleted:
            self._change(partial(self._world.store.add, self._deleted))

    def _report(self, text: str, *, is_problem: bool = False, deleted: Entry | None = None) -> None:
        if text and text != self._news.text():
            announce(self, text)
        self._deleted = deleted
        self._news.setText(text)
        self._news_bar.setVisible(bool(text))
        restyle(self._news, "look", "problem" if is_problem else "note")
        self._undo.setVisible(deleted is not None)
