"""What timers, alarms and reminders are called, and ringing them when they are due."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from voicedesk.errors import explain
from voicedesk.skills.skill import World
from voicedesk.skills.slots.durations import say_duration
from voicedesk.skills.slots.moments import Moment, say_moment
from voicedesk.skills.store import RINGING, Entry, StoreError
from voicedesk.skills.wording import said_back

_LOOK_EVERY_S = 1.0  # at the wall clock, since the monotonic one stands still while the machine sleeps
_LOCK_PATIENCE_S = 1.0
_MISSED_AFTER_S = 60
_RING_AGAIN_S = 20
_MOST_RINGS = {"timer": 3, "alarm": 15, "reminder": 1}
_SNOOZABLE_S = 900


def due(entry: Entry) -> datetime:
    assert entry.due
    return entry.due


def left_s(entry: Entry, now: datetime) -> float:
    # Subtracting two times of one zone would ignore a change of the clocks between them.
    return due(entry).timestamp() - now.timestamp()


def after(moment: datetime, seconds: float) -> datetime:
    return moment.astimezone(UTC) + timedelta(seconds=seconds)


def title(entry: Entry) -> str:
    """Such as "pasta timer", "5 minute timer" or "reminder to call Ann"."""
    if entry.kind == "reminder":
        return f"reminder {said_back(entry.text)}".strip()
    length = say_duration(entry.length_s).replace("s ", " ").replace("s,", ",").removesuffix("s")
    return f"{entry.text or (length if entry.kind == 'timer' else '')} {entry.kind}".strip()


class Ringer:
    """Rings what is due, once, even if the store cannot be written or has stopped being readable.

    `ring` is given the words to say, and whether it is for the first time.
    """

    def __init__(
        self, world: World, ring: Callable[[str, bool], object], notify: Callable[[str], object]
    ) -> None:
        self._world, self._ring, self._notify = world, ring, notify
        self._store = replace(world.store, patience_s=_LOCK_PATIENCE_S)
        self._last_read: list[Entry] = []
        self._unsaved: dict[object, datetime | None] = {}
        """The occurrences that have rung but are still in the store, each with the time of its next."""
        self._again: list[tuple[float, str]] = []
        self._problem = ""

    def silence(self) -> None:
        self._again = []

    def look(self) -> None:
        """Rings first, and only then turns to saving, which may wait or fail."""
        problem = self._read()
        if self._last_read or self._again:
            self._ring_due(self._world.now())
        self._report(problem or self._save())

    def watch(self, closed: threading.Event) -> None:
        while not closed.is_set():
            try:
                self.look()
            except Exception as error:
                if repr(error) != self._problem:
                    self._problem = repr(error)
                    self._notify(f"Timers cannot ring. {explain(error)}")
            closed.wait(_LOOK_EVERY_S)

    def _read(self) -> str:
        """Returns the problem, if there is one."""
        try:
            self._last_read = self._store.entries(*RINGING)
        except StoreError as error:
            with suppress(StoreError):
                self._last_read = self._store.entries(*RINGING, ignore_locks=True)
            return f"{'Timers that are set still ring' if self._last_read else 'Timers cannot ring'}. {error}"
        return ""

    def _save(self) -> str:
        """Returns the problem, if there is one."""
        if self._unsaved:
            try:
                self._store.advance(self._still_to_ring)
            except StoreError as error:
                return f"What has rung is not saved, and may be announced again at the next start. {error}"
            self._last_read = [*filter(None, map(self._still_to_ring, self._last_read))]
            self._unsaved.clear()
        return ""

    def _report(self, problem: str) -> None:
        if problem and problem != self._problem:
            self._notify(problem)
        self._problem = problem

    def _still_to_ring(self, entry: Entry) -> Entry | None:
        """The entry's first occurrence that has not rung."""
        while entry.occurrence in self._unsaved:
            if (later := self._unsaved[entry.occurrence]) is None:
                return None
            entry = replace(entry, due=later)
        return entry

    def _ring_due(self, now: datetime) -> None:
        waiting = (each.in_zone(now.tzinfo) for each in map(self._still_to_ring, self._last_read) if each)
        if ripe := sorted((entry for entry in waiting if left_s(entry, now) <= 0), key=due):
            for entry in ripe:
                self._unsaved[entry.occurrence] = next_after(entry, now).due if entry.weekdays else None
            self._world.rung = now, ripe[-1]
            text = " ".join(_announcement(entry, now) for entry in ripe)
            rings = max(
                1 if -left_s(each, now) > _MISSED_AFTER_S else _MOST_RINGS[each.kind] for each in ripe
            )
            self._again = [(now.timestamp() + count * _RING_AGAIN_S, text) for count in range(1, rings)]
            self._ring(text, True)
        elif (again := self._again) and again[0][0] <= now.timestamp():
            at, text = again.pop(0)
            if now.timestamp() - at < _RING_AGAIN_S:  # not all at once after a sleep
                self._ring(text, False)


def just_rung(world: World) -> Entry | None:
    if world.rung and world.now().timestamp() - world.rung[0].timestamp() < _SNOOZABLE_S:
        return world.rung[1]
    return None


def ringing(world: World) -> Entry | None:
    """What "stop the timer" means for now, rather than one that is still running."""
    if not world.rung:
        return None
    at, entry = world.rung
    is_recent = world.now().timestamp() - at.timestamp() < _MOST_RINGS[entry.kind] * _RING_AGAIN_S
    return entry if is_recent else None


def next_after(entry: Entry, now: datetime) -> Entry:
    """The next occurrence of an entry that repeats, at the same wall time in the zone of `now`."""
    at = due(entry).astimezone(now.tzinfo) if due(entry).tzinfo is UTC else due(entry)
    moment = Moment(weekdays=entry.weekdays, times=(at.time().replace(microsecond=0, fold=0),))
    # In the hour that comes twice, the wall clock may be behind a time that has rung.
    return replace(entry, due=moment.resolve(max(now, at.replace(tzinfo=now.tzinfo))))


def _announcement(entry: Entry, now: datetime) -> str:
    when = say_moment(due(entry), now)
    if -left_s(entry, now) > _MISSED_AFTER_S:
        return f"You missed your {title(entry)}, at {when}."
    if entry.kind == "timer":
        return f"Your {title(entry)} is done."
    if entry.kind == "alarm":
        return f"It's {when.removesuffix(' today')}. This is your {title(entry)}."
    return f"This is your {title(entry)}."
