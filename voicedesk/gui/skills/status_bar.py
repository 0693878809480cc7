"""Changing the store from the Lists page, without waiting for it."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame

from voicedesk.app.entry_service import EntryService
from voicedesk.cancel import CancelToken
from voicedesk.events import Event, JobEnded
from voicedesk.gui.widgets import announce, button, label, restyle, row
from voicedesk.skills.store import Entry, Store


class StatusBar(QFrame):
    """Makes changes, and shows why one failed, or Undo for a deletion."""

    def __init__(self, entries: EntryService, store: Store) -> None:
        super().__init__()
        self._entries, self._store = entries, store
        self._waiting: dict[CancelToken, tuple[Callable[[], object], Callable[[], object]]] = {}
        self._deleted: Entry | None = None
        self._text = label(look="note")
        self._undo = button(self.tr("Undo"), self._restore, "small")
        layout = row(self._text, self._undo)
        layout.setStretch(0, 1)
        layout.setContentsMargins(0, 8, 0, 4)
        self.setLayout(layout)
        self.show_text("")

    def change(
        self,
        change: Callable[[], object],
        on_done: Callable[[], object] = lambda: None,
        on_failure: Callable[[], object] = lambda: None,
    ) -> None:
        """Makes the change on another thread, and then calls `on_done` or `on_failure` on this one."""
        self._waiting[self._entries.change(change)] = on_done, on_failure

    def delete(self, entry: Entry, name: str) -> None:
        text = self.tr("Deleted: {}").format(name)
        self.change(self._store.removing(entry), lambda: self.show_text(text, deleted=entry))

    def show_event(self, event: Event) -> None:
        if isinstance(event, JobEnded) and (callbacks := self._waiting.pop(event.job, None)):
            self.show_text(event.problem, is_problem=True)
            callbacks[bool(event.problem)]()

    def show_text(self, text: str, *, is_problem: bool = False, deleted: Entry | None = None) -> None:
        if text and text != self._text.text():
            announce(self, text)
        self._deleted = deleted
        self._text.setText(text)
        restyle(self._text, "look", "problem" if is_problem else "note")
        self._undo.setVisible(deleted is not None)
        self.setVisible(bool(text))

    def _restore(self) -> None:
        if self._deleted:
            self.change(self._store.adding(self._deleted))
