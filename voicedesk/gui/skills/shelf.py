"""The card that lists one group of stored entries."""

from collections.abc import Iterable
from dataclasses import replace

from PySide6.QtWidgets import QLineEdit, QWidget

from voicedesk.gui.icons import IconButton
from voicedesk.gui.skills.entry_row import EntryRow
from voicedesk.gui.skills.status_bar import StatusBar
from voicedesk.gui.widgets import STRETCH, button, column, discard, frame, label, row
from voicedesk.skills.skill import World
from voicedesk.skills.store import MAX_CHARACTERS, Entry

_ROWS_PER_PAGE = 50


class Shelf(QWidget):
    """A titled card of entries. A ticked item leaves the store, but stays in view to be unticked."""

    def __init__(self, world: World, status: StatusBar, title: str, hint: str = "") -> None:
        super().__init__()
        self._world, self._status = world, status
        self._entries: list[Entry] = []
        self._rows: dict[int, EntryRow] = {}
        self._max_rows = _ROWS_PER_PAGE
        self._list, self._hint = column(spacing=2), label(hint, "muted")
        self._more = button(
            self.tr("Show more"), self._show_more, "quiet", name=self.tr("Show more: {}").format(title)
        )
        self._inside = column(self._hint, self._list, row(self._more, STRETCH))
        self.setLayout(column(label(title, "heading"), frame(self._inside, "card", (14, 12, 10, 12))))

    def add_field(self, prompt: str, blank: Entry) -> QLineEdit:
        """Adds a field whose text is stored in a copy of `blank`."""
        field = QLineEdit(placeholderText=prompt, maxLength=MAX_CHARACTERS)
        field.setAccessibleName(prompt)

        def add() -> None:
            if text := field.text().strip():
                field.clear()  # at once, since the next item may be typed before this one is saved
                change = self._world.store.adding(replace(blank, text=text))
                self._status.change(
                    change, on_failure=lambda: field.setText(f"{text} {field.text()}".strip())
                )

        field.returnPressed.connect(add)
        plus = IconButton("plus", self.tr("Add"))
        plus.setAccessibleName(self.tr("{}: add").format(prompt))
        plus.clicked.connect(add)
        self._inside.addLayout(row(field, plus, spacing=2))
        return field

    def show_entries(self, entries: Iterable[Entry]) -> None:
        """Updates the rows. Those that remain keep their widgets, and whatever is being typed in them."""
        self._entries = list(entries)
        ticked = {key: each.entry for key, each in self._rows.items() if each.is_ticked}
        listed = sorted((ticked | {each.id: each for each in self._entries}).values(), key=_sort_key)
        shown = {entry.id: entry for entry in listed[: self._max_rows]}
        for key in self._rows.keys() - shown.keys():
            self._list.removeWidget(self._rows[key])
            discard(self._rows.pop(key))
        for position, entry in enumerate(shown.values()):
            if entry.id not in self._rows:
                self._rows[entry.id] = EntryRow(entry, self._world, self._status)
            if self._list.indexOf(self._rows[entry.id]) != position:
                self._list.insertWidget(position, self._rows[entry.id])
            self._rows[entry.id].show_entry(entry)
            self._rows[entry.id].show()
        self._hint.setVisible(bool(self._hint.text()) and not shown)
        self._more.setVisible(len(shown) < len(listed))

    def drop_ticked(self) -> None:
        for key in [key for key, each in self._rows.items() if each.is_ticked]:
            discard(self._rows.pop(key))

    def _show_more(self) -> None:
        self._max_rows += _ROWS_PER_PAGE
        self.show_entries(self._entries)


def _sort_key(entry: Entry) -> tuple[float, int]:
    """Sorts by due time, list items by order of adding, and the rest newest first."""
    return entry.due.timestamp() if entry.due else 0, entry.id if entry.list else -entry.id
