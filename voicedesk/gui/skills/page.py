"""The page where timers, lists, notes and facts are seen, edited and deleted."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, get_args

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent

from voicedesk.app.assistant import Assistant
from voicedesk.errors import VoicedeskError
from voicedesk.gui.skills.clipboard import ClipboardAccess
from voicedesk.gui.widgets import STRETCH, ScrollingPage, announce, button, column, frame, label, restyle, row
from voicedesk.skills.store import Entry, Kind

if TYPE_CHECKING:
    from voicedesk.gui.skills.shelf import Shelf

_REFRESH_MS = 1000  # timers count down, and a command may change the store


class SkillsPage(ScrollingPage):
    """The "Timers and notes" page: a card for each kind of entry, and Undo for a deletion."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._world = assistant.skills.world
        clipboard = ClipboardAccess(self)
        self._world.read_text, self._world.write_text = clipboard.read_text, clipboard.write_text
        self._cards: list[Shelf] = []
        self._deleted: Entry | None = None
        self._refresh_timer = QTimer(self, interval=_REFRESH_MS)
        self._refresh_timer.timeout.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._cards:
            self._build()
        self._refresh()
        self._refresh_timer.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._refresh_timer.stop()
        if self._cards:
            self._show_status("")

    def _build(self) -> None:
        """Creates the cards. It runs when the page is first shown, to keep start-up fast."""
        from voicedesk.gui.skills.shelf import Shelf
        from voicedesk.skills.store import RINGING

        card = partial(Shelf, self._world, self._change, self._delete)
        self._cards = [
            card(
                RINGING,
                self.tr("Timers, alarms and reminders"),
                self.tr("Say “set a timer for ten minutes”."),
            ),
            card(("item",), self.tr("Lists"), self.tr("Say “add milk to my shopping list”.")),
            card(("note",), self.tr("Notes"), self.tr("Say “take a note”."), self.tr("Add a note")),
            card(
                ("fact",),
                self.tr("Remembered facts"),
                self.tr(
                    "Say “remember that my locker is 214”. The chat model is told those that bear on a"
                    " question."
                ),
                self.tr("Add a fact"),
            ),
        ]
        self._status = label(look="note")
        self._undo = button(self.tr("Undo"), self._restore, "quiet")
        status_row = row(self._status, self._undo)
        status_row.setStretch(0, 1)
        self._status_bar = frame(status_row)
        self._show_status("")
        title = label(self.tr("Timers and notes"), "title")
        where = label(self.tr("Kept on this computer, in {}").format(self._world.store.path), "note")
        self.fill(column(title, self._status_bar, *self._cards, where, STRETCH, spacing=20))

    def _refresh(self) -> None:
        try:
            entries = self._world.store.entries(*get_args(Kind))
        except VoicedeskError as error:
            self._show_status(str(error), is_problem=True)
        else:
            for card in self._cards:
                card.show_entries(entries)

    def _change(self, change: Callable[[], object]) -> bool:
        try:
            change()
        except VoicedeskError as error:
            self._show_status(str(error), is_problem=True)
            self.ensureWidgetVisible(self._status)
            return False
        self._show_status("")
        self._refresh()
        return True

    def _delete(self, entry: Entry, name: str) -> None:
        if self._change(partial(self._world.store.remove, entry)):
            self._show_status(self.tr("Deleted: {}").format(name), deleted=entry)

    def _restore(self) -> None:
        if self._deleted:
            self._change(partial(self._world.store.add, self._deleted))

    def _show_status(self, text: str, *, is_problem: bool = False, deleted: Entry | None = None) -> None:
        if text and text != self._status.text():
            announce(self, text)
        self._deleted = deleted
        self._status.setText(text)
        self._status_bar.setVisible(bool(text))
        restyle(self._status, "look", "problem" if is_problem else "note")
        self._undo.setVisible(deleted is not None)
