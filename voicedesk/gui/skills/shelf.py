"""The card that lists one group of stored entries."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from voicedesk.gui.skills.entry_row import Change, EntryRow
from voicedesk.gui.widgets import STRETCH, button, card, column, label, row
from voicedesk.skills.skill import World
from voicedesk.skills.store import MAX_CHARACTERS, Entry, Kind

_ROWS_PER_PAGE = 50


class Shelf(QWidget):
    """A card that lists the entries of the given kinds. With `add_prompt`, it has a field for adding one."""

    def __init__(
        self,
        world: World,
        change: Change,
        delete: Callable[[Entry, str], None],
        kinds: tuple[Kind, ...],
        title: str,
        hint: str,
        add_prompt: str = "",
    ) -> None:
        super().__init__()
        self._world, self._change, self._delete, self._kinds = world, change, delete, kinds
        self._entries: list[Entry] = []
        self._rows: dict[int, EntryRow] = {}
        self._max_rows = _ROWS_PER_PAGE
        self._list, self._hint = column(spacing=8), label(hint, "muted")
        self._more = button(
            self.tr("Show more"), self._show_more, "quiet", name=self.tr("Show more: {}").format(title)
        )
        inside = column(self._hint, self._list, row(self._more, STRETCH))
        if add_prompt:
            self._new = QLineEdit(placeholderText=add_prompt, maxLength=MAX_CHARACTERS)
            self._new.setAccessibleName(add_prompt)
            self._new.returnPressed.connect(self._add)
            inside.addWidget(self._new)
        self.setLayout(column(label(title, "heading"), card(inside)))

    def show_entries(self, entries: list[Entry]) -> None:
        """Updates the rows. Those that remain keep their widgets, and whatever is being typed in them."""
        self._entries = sorted((entry for entry in entries if entry.kind in self._kinds), key=_sort_key)
        shown = {entry.id: entry for entry in self._entries[: self._max_rows]}
        for key in self._rows.keys() - shown.keys():
            self._list.removeWidget(gone := self._rows.pop(key))
            gone.hide()
            gone.deleteLater()
        for position, entry in enumerate(shown.values()):
            if entry.id not in self._rows:
                self._rows[entry.id] = EntryRow(entry, self._world, self._change, self._delete)
            if self._list.indexOf(self._rows[entry.id]) != position:
                self._list.insertWidget(position, self._rows[entry.id])
            self._rows[entry.id].show_entry(entry)
            self._rows[entry.id].show()
        self._hint.setVisible(not shown)
        self._more.setVisible(len(shown) < len(self._entries))

    def _show_more(self) -> None:
        self._max_rows += _ROWS_PER_PAGE
        self.show_entries(self._entries)

    def _add(self) -> None:
        text = self._new.text().strip()
        if text and self._change(partial(self._world.store.add, Entry(self._kinds[0], text))):
            self._new.clear()


def _sort_key(entry: Entry) -> tuple[float, str, int]:
    """Sorts by due time, list items by list and order of adding, and the rest newest first."""
    return entry.due.timestamp() if entry.due else 0, entry.list, entry.id if entry.list else -entry.id
