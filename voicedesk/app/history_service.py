"""Keeps the conversation in the history, and serves the side bar, on a thread of its own."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue

from voicedesk.config.settings import Settings
from voicedesk.conversation.events import ConversationReset, TurnEnded
from voicedesk.conversation.memory import Exchange
from voicedesk.errors import explain
from voicedesk.events import Event, Notice
from voicedesk.history import Entry, History, HistoryError, StoredTurn
from voicedesk.history.export import export, format_of, save

ENTRIES_A_PAGE = 100
_SAVING_S = 0.25
_EXPIRY_INTERVAL_S = 15 * 60


@dataclass(frozen=True)
class HistoryListed(Event):
    query: str
    entries: list[Entry]
    has_more: bool
    current: int | None
    """The conversation that the next turn is added to."""


@dataclass(frozen=True)
class Reopened(Event):
    """A stored conversation has replaced the current one."""

    turns: list[StoredTurn]


class HistoryService:
    """Saves turns and answers the side bar. Only `close` blocks, and results arrive as events."""

    def __init__(
        self,
        resume: Callable[[Iterable[Exchange]], None],
        start_afresh: Callable[[], None],
        emit: Callable[[Event], None],
    ) -> None:
        self._resume, self._start_afresh, self._emit = resume, start_afresh, emit
        self._history = History()
        self._keeps, self._days = False, 0
        self._current: int | None = None
        self._resuming: deque[list[StoredTurn]] = deque()
        self._is_discarding = False  # or the turn that a deletion cuts short would be saved after it
        self._watched: tuple[str, int] | None = None
        self._last_problem = ""
        self._jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="history", daemon=True)
        self._thread.start()

    def apply(self, settings: Settings) -> None:
        self._keeps = settings.keep_history
        if settings.history_days != self._days:
            self._days = settings.history_days
            self._jobs.put(self._expire)

    def handle_event(self, event: Event) -> None:
        """Saves turns as they end. Call it before the event is shown, so that what is shown is on disk."""
        match event:
            case TurnEnded() if event.heard and self._keeps:
                saved = threading.Event()
                self._jobs.put(lambda: self._add(event, saved))
                if not event.interrupted:  # whoever interrupts is waiting to be heard
                    saved.wait(_SAVING_S)
            case ConversationReset(resumed):
                turns = self._resuming.popleft() if resumed and self._resuming else []
                self._jobs.put(lambda: self._move_to(turns[0].conversation if turns else None))
                if turns:
                    self._emit(Reopened(turns))

    def watch(self, query: str, limit: int = ENTRIES_A_PAGE) -> None:
        """Lists the conversations that match, now and after every change."""
        self._watched = wanted = query, limit
        self._jobs.put(lambda: self._list() if self._watched is wanted else None)  # typing may have gone on

    def stop_watching(self) -> None:
        self._watched = None

    def reopen(self, conversation: int) -> None:
        def load() -> None:
            self._resuming.append(turns := self._history.turns(conversation))
            self._resume([Exchange(turn.heard, turn.played, is_talk=not turn.skill) for turn in turns])

        self._change(load)

    def rename(self, conversation: int, title: str) -> None:
        self._change(lambda: self._history.rename(conversation, title))

    def export(self, conversation: int | None, path: Path) -> None:
        def write() -> None:
            save(export(self._history, conversation, format_of(path)), path, self._history)
            self._emit(Notice(f"Exported to {path}."))

        self._jobs.put(write)

    def delete(self, conversation: int | None) -> None:
        """Deletes a conversation, or all for None. The current one is also ended and forgotten."""

        def erase() -> None:
            if conversation in (None, self._current):
                self._is_discarding = True
                self._start_afresh()
            if conversation is None:
                self._history.clear()
            else:
                self._history.delete(conversation)

        self._change(erase)

    def close(self) -> None:
        """Waits until every turn is saved."""
        self._jobs.put(None)
        self._thread.join()

    def _run(self) -> None:
        while job := self._next_job():
            try:
                job()
            except Exception as error:
                self._emit(Notice(explain(error), is_error=True))

    def _next_job(self) -> Callable[[], object] | None:
        """Waits for the next job, or gives the expiry after a lull, when rewriting the file slows nothing."""
        with suppress(Empty):
            return self._jobs.get(timeout=_EXPIRY_INTERVAL_S)
        return self._expire

    def _change(self, change: Callable[[], None]) -> None:
        """Queues a change, and then a new listing even if that fails, as when a command got there first."""
        self._jobs.put(change)
        self._jobs.put(self._list)

    def _add(self, turn: TurnEnded, saved: threading.Event) -> None:
        try:
            if not self._is_discarding:
                self._current = self._history.add(
                    self._current,
                    turn.heard,
                    turn.remembered + turn.unspoken,
                    interrupted=turn.interrupted,
                    skill=turn.skill,
                    played_length=len(turn.remembered) if turn.unspoken else None,
                )
        except HistoryError as error:
            if str(error) != self._last_problem:  # once, and not after every turn
                self._last_problem = str(error)
                self._emit(Notice(f"This conversation is not being saved. {error}", is_error=True))
            return
        finally:
            saved.set()
        self._last_problem = ""
        self._list()

    def _move_to(self, conversation: int | None) -> None:
        self._current, self._is_discarding = conversation, False
        self._list()

    def _expire(self) -> None:
        if self._history.expire(self._days):
            self._list()

    def _list(self) -> None:
        if watched := self._watched:
            query, limit = watched
            entries = (
                self._history.find(query, limit + 1) if query.strip() else self._history.entries(limit + 1)
            )
            self._emit(HistoryListed(query, entries[:limit], len(entries) > limit, self._current))
