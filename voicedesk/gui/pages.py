"""Pages that are built when they are first shown, and the labelled tabs that lead to them."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QPushButton, QWidget

from voicedesk.app.model_events import ModelsLoaded, QueueChanged
from voicedesk.conversation.events import HandsFreeChanged, PhaseChanged
from voicedesk.events import Event
from voicedesk.gui.widgets import button, column, row, show_checked
from voicedesk.tools.registry import ToolServersListed

_STATE_EVENTS = (ModelsLoaded, QueueChanged, PhaseChanged, HandsFreeChanged, ToolServersListed)
"""The latest of each of these is replayed to a new page, since it still holds."""


@runtime_checkable
class Listener(Protocol):
    """A part of the window that receives every event."""

    def show_event(self, event: Event) -> None: ...


class Pages(QWidget):
    """Shows one page at a time. `tabs` has a button for each, and is for the owner to place."""

    def __init__(self, look: str) -> None:
        super().__init__()
        self.tabs = row(spacing=2)
        self._look = look
        self._builders: dict[str, Callable[[], QWidget]] = {}
        self._buttons: dict[str, QPushButton] = {}
        self._built: dict[str, QWidget] = {}
        self._state: dict[type[Event], Event] = {}
        self.current = ""
        self._layout = column()
        self.setLayout(self._layout)

    def add(self, key: str, name: str, build: Callable[[], QWidget], keys: str = "") -> None:
        tab = self._buttons[key] = button(name, look=self._look)
        tab.setCheckable(True)
        tab.toggled.connect(lambda: self.open(key))
        if keys:
            tab.setToolTip(f"{name} ({keys})")
            QShortcut(QKeySequence(keys), self, tab.click)
        self.tabs.addWidget(tab)
        self._builders[key] = build

    def page(self, key: str) -> QWidget:
        """Returns a page, which is built if this is its first use."""
        if key not in self._built:
            page = self._built[key] = self._builders[key]()
            page.hide()
            self._layout.addWidget(page)
            if isinstance(page, Listener):
                for event in self._state.values():
                    page.show_event(event)
        return self._built[key]

    def open(self, key: str) -> QWidget:
        page, earlier, self.current = self.page(key), self._built.get(self.current), key
        if earlier and earlier is not page:
            if earlier.isAncestorOf(self.window().focusWidget()):
                self._buttons[key].setFocus(Qt.FocusReason.OtherFocusReason)  # Tab goes on from here
            earlier.hide()
        page.show()
        for each, tab in self._buttons.items():  # not a QButtonGroup, whose other buttons Tab would skip
            show_checked(tab, each == key)
        return page

    def show_event(self, event: Event) -> None:
        if isinstance(event, _STATE_EVENTS):
            self._state.pop(type(event), None)  # so that they stay in the order in which they came
            self._state[type(event)] = event
        for page in list(self._built.values()):
            if isinstance(page, Listener):
                page.show_event(event)
