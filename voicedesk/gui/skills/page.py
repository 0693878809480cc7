"""The Lists page, where lists, timers, notes and facts are seen, added to, edited and deleted."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.app.entry_service import EntriesListed
from voicedesk.events import Event
from voicedesk.gui.skills.shelf import Shelf
from voicedesk.gui.skills.status_bar import StatusBar
from voicedesk.gui.widgets import STRETCH, ScrollingPage, button, centred_column, column, discard, label, row
from voicedesk.skills.builtin.lists.slots import typed_name
from voicedesk.skills.store import RINGING, Entry, Kind

_REFRESH_MS = 1000  # timers count down, and a command may change the store
_FIRST_LIST = "shopping"
_MAX_NAME_CHARACTERS = 60


class ListsPage(QWidget):
    """A card for each list, and then one for each other kind of entry."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._service, self._world = assistant.entries, assistant.skills.world
        self._status = StatusBar(self._service, self._world.store)
        self._lists: dict[str, Shelf] = {}
        self._fields: dict[str, QLineEdit] = {}
        self._list_cards = column(spacing=20)
        self._timers = Shelf(
            self._world,
            self._status,
            self.tr("Timers, alarms and reminders"),
            self.tr("Say “set a timer for ten minutes”."),
        )
        notes = Shelf(self._world, self._status, self.tr("Notes"), self.tr("Say “take a note”."))
        notes.add_field(self.tr("Add a note"), Entry("note"))
        hint = self.tr(
            "Say “remember that my locker is 214”. The chat model is told those that bear on a question."
        )
        facts = Shelf(self._world, self._status, self.tr("Remembered facts"), hint)
        facts.add_field(self.tr("Add a fact"), Entry("fact"))
        self._others: dict[tuple[Kind, ...], Shelf] = {
            RINGING: self._timers,
            ("note",): notes,
            ("fact",): facts,
        }

        self._new_list = QLineEdit(placeholderText=self.tr("Name a new list"), maxLength=_MAX_NAME_CHARACTERS)
        self._new_list.setAccessibleName(self.tr("Name a new list"))
        self._new_list.returnPressed.connect(self._start_list)
        start = button(self.tr("Start"), self._start_list, name=self.tr("Start the new list"))
        where = label(self.tr("Kept on this computer, in {}").format(self._world.store.path), "note")
        self._body = ScrollingPage()
        lists = column(self._list_cards, row(self._new_list, start), spacing=12)
        self._body.fill(column(lists, *self._others.values(), where, STRETCH, spacing=20))
        self.setLayout(column(self._body, centred_column(column(self._status)), spacing=0))
        self._refresh_timer = QTimer(self, interval=_REFRESH_MS)
        self._refresh_timer.timeout.connect(self._tick)

    def showEvent(self, event: QShowEvent) -> None:
        self._show_entries(self._service.listed)
        self._service.refresh()
        self._refresh_timer.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._refresh_timer.stop()
        if not event.spontaneous():
            self._status.show_text("")
            self._tidy_lists()

    def show_event(self, event: Event) -> None:
        self._status.show_event(event)
        if isinstance(event, EntriesListed) and self.isVisible():
            self._show_entries(event)

    def _tick(self) -> None:
        self._service.refresh()
        self._timers.show_entries(each for each in self._service.listed.entries if each.kind in RINGING)

    def _show_entries(self, listed: EntriesListed) -> None:
        if listed.problem:
            self._status.show_text(listed.problem, is_problem=True)
        items = [each for each in listed.entries if each.kind == "item"]
        for name in dict.fromkeys(each.list for each in items) or self._lists or [_FIRST_LIST]:
            self._add_list(name)
        for name, shelf in self._lists.items():
            shelf.show_entries(each for each in items if each.list == name)
        for kinds, shelf in self._others.items():
            shelf.show_entries(each for each in listed.entries if each.kind in kinds)

    def _add_list(self, name: str) -> None:
        if name not in self._lists:
            title = self.tr("{} list").format(name[:1].upper() + name[1:])
            shelf = self._lists[name] = Shelf(self._world, self._status, title)
            prompt = self.tr("Add to the {} list").format(name)
            self._fields[name] = shelf.add_field(prompt, Entry("item", list=name))
            self._list_cards.addWidget(shelf)
            shelf.show_entries([])
            shelf.show()

    def _start_list(self) -> None:
        if name := typed_name(self._new_list.text()):
            self._new_list.clear()
            self._add_list(name)
            self._fields[name].setFocus()
            self._body.refit(self._lists[name])
            self._body.ensureWidgetVisible(self._fields[name])

    def _tidy_lists(self) -> None:
        """Takes away ticked items, and lists that are empty."""
        in_use = {each.list for each in self._service.listed.entries}
        for name, shelf in list(self._lists.items()):
            shelf.drop_ticked()
            if name not in in_use and not self._fields[name].text():
                del self._fields[name]
                discard(self._lists.pop(name))
