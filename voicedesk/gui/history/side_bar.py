"""The history side bar: searching, reopening, renaming, exporting and deleting conversations."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QHideEvent, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QFrame, QLineEdit

from voicedesk.app.assistant import Assistant
from voicedesk.app.history_service import ENTRIES_A_PAGE, HistoryListed
from voicedesk.events import Event
from voicedesk.gui.history.dialogs import DeleteQuestion, ExportQuestion, RenameQuestion
from voicedesk.gui.history.entries import EntryList
from voicedesk.gui.icons import IconButton
from voicedesk.gui.widgets import STRETCH, button, column, label, row
from voicedesk.history import Entry
from voicedesk.history.query import MAX_QUERY_CHARACTERS


class SideBar(QFrame):
    """The searchable list of past conversations. It reads the history only while it is visible."""

    reopened = Signal()

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._assistant = assistant
        self._limit = ENTRIES_A_PAGE
        self._is_watching = False
        self._current: int | None = None
        self.setProperty("look", "side")
        self.setAccessibleName(self.tr("Past conversations"))
        self.search = QLineEdit(placeholderText=self.tr("Search"), maxLength=MAX_QUERY_CHARACTERS)
        self.search.setAccessibleName(self.tr("Search the history"))
        self.search.textChanged.connect(lambda: self._watch(ENTRIES_A_PAGE))
        self._list = EntryList()
        self._list.opened.connect(self._reopen)
        self._list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self._list.itemSelectionChanged.connect(self._enable_actions)
        QShortcut(
            QKeySequence("Down"), self.search, self._enter_list, context=Qt.ShortcutContext.WidgetShortcut
        )
        self._status = label(look="note", centred=True)
        self._status.hide()
        self._more = button(self.tr("Show more"), lambda: self._watch(self._limit + ENTRIES_A_PAGE), "quiet")
        self._more.hide()
        self._buttons = [
            self._add_action("pencil", self.tr("Rename the conversation"), "F2", self._rename),
            self._add_action("export", self.tr("Export the conversation"), "Ctrl+S", self._export),
            self._add_action("bin", self.tr("Delete the conversation"), "Del", self._delete),
        ]
        top = row(label(self.tr("History"), "heading", wrap=False), STRETCH, *self._buttons, spacing=0)
        top.setContentsMargins(4, 0, 0, 0)
        layout = column(top, self.search, self._status, self._list, self._more)
        layout.setContentsMargins(12, 12, 12, 8)
        self.setLayout(layout)
        self._enable_actions()

    def show_event(self, event: Event) -> None:
        if isinstance(event, HistoryListed) and event.query == self.search.text():
            self._current = event.current
            self._list.show_entries(event.entries, event.current)
            self._more.setVisible(event.has_more)
            self._status.setText(self._status_text(event))
            self._status.setVisible(bool(self._status.text()))

    def showEvent(self, event: QShowEvent) -> None:
        self._watch(self._limit)

    def hideEvent(self, event: QHideEvent) -> None:
        if self._is_watching:
            self._is_watching = False
            self._assistant.history.stop_watching()

    def _status_text(self, listed: HistoryListed) -> str:
        if listed.query.strip():
            return "" if listed.entries else self.tr("Nothing was found.")
        if not self._assistant.settings.current.keep_history:
            return self.tr("History is turned off in Settings, so new conversations are not saved.")
        return "" if listed.entries else self.tr("Your conversations will be listed here.")

    def _add_action(self, icon: str, name: str, keys: str, callback: Callable[[Entry], None]) -> IconButton:
        """Adds an action as a shortcut and a context menu item, and returns a button for it."""
        action = QAction(name, self._list)
        action.setShortcut(QKeySequence(keys))
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        action.triggered.connect(lambda: callback(entry) if (entry := self._list.selected) else None)
        self._list.addAction(action)
        added = IconButton(icon, name, side=30)
        added.clicked.connect(action.trigger)
        return added

    def _enable_actions(self) -> None:
        for each in self._buttons:
            each.setEnabled(bool(self._list.selectedItems()))

    def _watch(self, limit: int) -> None:
        self._limit, self._is_watching = limit, True
        self._assistant.history.watch(self.search.text(), limit)

    def _enter_list(self) -> None:
        self._list.setFocus()
        self._list.setCurrentRow(0)

    def _reopen(self, entry: Entry) -> None:
        if entry.id != self._current:
            self._assistant.history.reopen(entry.id)
        self.reopened.emit()

    def _rename(self, entry: Entry) -> None:
        RenameQuestion(self, entry.title, partial(self._assistant.history.rename, entry.id)).open()

    def _export(self, entry: Entry) -> None:
        ExportQuestion(self, entry.title, partial(self._assistant.history.export, entry.id)).open()

    def _delete(self, entry: Entry) -> None:
        DeleteQuestion(self, entry.title, partial(self._assistant.history.delete, entry.id)).open()
