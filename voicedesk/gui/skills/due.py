"""What has rung, with Snooze and Done, above whichever page is open."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.app.entry_service import EntriesListed, Rang
from voicedesk.cancel import CancelToken
from voicedesk.events import Event, JobEnded
from voicedesk.gui.widgets import STRETCH, announce, banner, button, column, discard, label, row
from voicedesk.skills.store import Entry

_MAX_CARDS = 3
_MAX_SHOWN_CHARACTERS = 300


class DueCards(QWidget):
    """A card for each reminder, timer and alarm that has rung. A reminder's stays until it is answered."""

    def __init__(self, assistant: Assistant, on_failure: Callable[[str], None]) -> None:
        super().__init__()
        self._assistant, self._on_failure = assistant, on_failure
        self._stored: list[Entry] = []
        self._unstored: list[Entry] = []
        self._answering: dict[CancelToken, Entry] = {}
        self._cards: dict[Entry, QWidget] = {}
        self._list, self._more = column(spacing=0), label(look="note", centred=True)
        self.setLayout(column(self._list, self._more, spacing=4))
        self.hide()

    def show_event(self, event: Event) -> None:
        match event:
            case EntriesListed(entries):
                self._stored = [each for each in entries if each.kind == "due"]
            case Rang():
                self._unstored += event.unstored
                announce(self, event.text)
            case JobEnded(job, problem) if entry := self._answering.pop(job, None):
                if problem:
                    self._on_failure(problem)
                elif entry in self._unstored:
                    self._unstored.remove(entry)
            case _:
                return
        self._refresh()

    def dismiss_timers(self) -> None:
        """Takes away the cards of timers and alarms, which the user has evidently noticed."""
        self._unstored = [each for each in self._unstored if each.kind == "reminder"]
        self._refresh()

    def _refresh(self) -> None:
        waiting = [each for each in (*self._stored, *self._unstored) if each not in self._answering.values()]
        shown = waiting[-_MAX_CARDS:]
        for entry in self._cards.keys() - set(shown):
            discard(self._cards.pop(entry))
        for entry in shown:
            if entry not in self._cards:
                self._cards[entry] = self._make_card(entry)
                self._list.insertWidget(0, self._cards[entry])
                self._cards[entry].show()
        self._more.setText(self.tr("{} more are due.").format(len(waiting) - len(shown)))
        self._more.setVisible(len(waiting) > len(shown))
        self.setVisible(bool(waiting))

    def _answer(self, entry: Entry, *, snooze: bool) -> None:
        self._answering[self._assistant.entries.answer(entry, snooze=snooze)] = entry
        self._refresh()

    def _make_card(self, entry: Entry) -> QWidget:
        # These are slow to import, and the window opens first.
        from voicedesk.skills.schedule import SNOOZE_S, as_rung, due, title
        from voicedesk.skills.slots.moments import say_moment

        name = title(as_rung(entry))[:_MAX_SHOWN_CHARACTERS]
        name = name[:1].upper() + name[1:]
        snooze = button(
            self.tr("Snooze"),
            partial(self._answer, entry, snooze=True),
            name=self.tr("Snooze: {}").format(name),
        )
        snooze.setToolTip(self.tr("Ring again in {} minutes").format(SNOOZE_S // 60))
        done = button(
            self.tr("Done"), partial(self._answer, entry, snooze=False), name=self.tr("Done: {}").format(name)
        )
        when = label(say_moment(due(entry), self._assistant.skills.world.now()), "note")
        actions = row(when, STRETCH, snooze, done)
        actions.setStretch(0, 1000)
        card = QWidget()
        card.setLayout(banner(column(label(name, "strong"), actions, spacing=4)))
        return card
