"""The skills' stored entries for the window, which reads and changes them in the background."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import get_args

from voicedesk.cancel import CancelToken
from voicedesk.errors import explain
from voicedesk.events import Event, JobEnded, Notice
from voicedesk.skills.service import SkillService
from voicedesk.skills.store import Entry, Kind, StoreError


@dataclass(frozen=True)
class EntriesListed(Event):
    """Everything in the store, or the reason why it cannot be read."""

    entries: Sequence[Entry]
    problem: str = ""


@dataclass(frozen=True)
class Rang(Notice):
    """Timers, alarms or reminders are due. Reminders follow in `EntriesListed`, as the kind "due"."""

    unstored: tuple[Entry, ...] = ()
    """What has rung and is not in the store: timers, alarms, and any reminder that could not be saved."""


class EntryService:
    """Lists and changes timers, lists, notes and facts. Every method but `close` returns at once."""

    def __init__(self, skills: SkillService, emit: Callable[[Event], None]) -> None:
        self._skills, self._world, self._emit = skills, skills.world, emit
        self._thread = ThreadPoolExecutor(1, "entries")
        self._is_refresh_queued = False
        self.listed = EntriesListed([])
        """The latest listing."""
        skills.on_due, skills.on_change = self._keep_due, self.refresh

    def refresh(self) -> None:
        """Emits `EntriesListed` if the store has changed."""
        if not self._is_refresh_queued:
            self._is_refresh_queued = True
            self._submit(self._list)

    def change(self, change: Callable[[], object]) -> CancelToken:
        """Makes a change to the store. The new listing follows, and then `JobEnded` with this token."""
        job = CancelToken()

        def run() -> None:
            problem = ""
            try:
                change()
            except Exception as error:
                problem = explain(error)
            self._list()
            self._emit(JobEnded(job, problem))

        self._submit(run)
        return job

    def answer(self, rung: Entry, *, snooze: bool) -> CancelToken:
        """Silences what has rung, and either sets it again for a little later or is done with it."""
        from voicedesk.skills.schedule import snoozing  # slow to import, and the window opens first

        self._skills.silence()
        self._world.rung = None
        if snooze:
            return self.change(lambda: snoozing(self._world, rung)())
        return self.change(self._world.store.removing(rung) if rung.kind == "due" else lambda: None)

    def close(self) -> None:
        """Waits until every change is saved."""
        self._thread.shutdown()

    def _submit(self, call: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # a turn may end while the program closes
            self._thread.submit(call)

    def _list(self) -> None:
        self._is_refresh_queued = False
        try:
            listed = EntriesListed(self._world.store.entries(*get_args(Kind)))
        except StoreError as error:
            listed = replace(self.listed, problem=str(error))
        if listed != self.listed:
            self.listed = listed
            self._emit(listed)

    def _keep_due(self, text: str, rung: Sequence[Entry]) -> None:
        from voicedesk.skills.schedule import keeping_due

        def keep() -> None:
            unstored = list(rung)
            if reminders := [each for each in rung if each.kind == "reminder"]:
                with suppress(StoreError):  # the ringer reports it
                    keeping_due(self._world.store, reminders)()
                    unstored = [each for each in rung if each not in reminders]
            self._emit(Rang(text, unstored=tuple(unstored)))
            self._list()

        self._submit(keep)
