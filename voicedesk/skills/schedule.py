"""What timers, alarms and reminders are called, and ringing them when they are due."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta

from voicedesk.errors import explain
from voicedesk.skills.skill import World
from voicedesk.skills.slots.durations import say_duration
from voicedesk.skills.slots.moments import say_moment
from voicedesk.skills.store import RINGING, Change, Entry, Store, StoreError
from voicedesk.skills.wording import in_second_person

SNOOZE_S = 600

_POLL_INTERVAL_S = 1.0  # of the wall clock, since the monotonic one stands still while the machine sleeps
_LOCK_TIMEOUT_S = 1.0
_MISSED_AFTER_S = 60
_REPEAT_INTERVAL_S = 20
_MAX_RINGS = {"timer": 3, "alarm": 15, "reminder": 1}
_SNOOZE_WINDOW_S = 900


def due(entry: Entry) -> datetime:
    assert entry.due
    return entry.due


def left_s(entry: Entry, now: datetime) -> float:
    """Returns the seconds until the entry is due, which are negative once it is overdue."""
    # Subtracting two times of one zone would ignore a change of the clocks between them.
    return due(entry).timestamp() - (entry.paused_at or now).timestamp()


def after(moment: datetime, seconds: float) -> datetime:
    """Returns the time that many seconds later, in UTC."""
    return moment.astimezone(UTC) + timedelta(seconds=seconds)


def title(entry: Entry) -> str:
    """Returns an entry's spoken name, such as "pasta timer", "5 minute timer" or "reminder to call Ann"."""
    if entry.kind == "reminder":
        return f"reminder {in_second_person(entry.text)}".strip()
    length = say_duration(entry.length_s).replace("s ", " ").replace("s,", ",").removesuffix("s")
    return f"{entry.text or (length if entry.kind == 'timer' else '')} {entry.kind}".strip()


class Ringer:
    """Rings what is due, once, even if the store cannot be written or has stopped being readable.

    `ring` is given the words to say, and whether it is for the first time. `on_change` is called when the
    entries in the store are no longer those that were last read.
    """

    def __init__(
        self,
        world: World,
        ring: Callable[[str, bool], object],
        notify: Callable[[str], object],
        on_change: Callable[[], object] = lambda: None,
    ) -> None:
        self._world, self._ring, self._notify, self._on_change = world, ring, notify, on_change
        self.last_rung: Sequence[Entry] = ()
        self._store = replace(world.store, patience_s=_LOCK_TIMEOUT_S)
        self._last_read: list[Entry] = []
        self._unsaved: dict[object, datetime | None] = {}
        """The occurrences that have rung but are still in the store, each with the time of its next."""
        self._repeats: list[tuple[float, str]] = []
        self._problem = ""

    def silence(self) -> None:
        """Cancels the repeats of what last rang."""
        self._repeats = []

    def poll(self) -> None:
        """Rings what is due, and only then saves that, since saving may wait or fail."""
        before, problem = self._last_read, self._read()
        if self._last_read or self._repeats:
            self._ring_due(self._world.now())
        self._report(problem or self._save())
        if self._last_read != before:
            self._on_change()

    def watch(self, closed: threading.Event) -> None:
        while not closed.is_set():
            try:
                self.poll()
            except Exception as error:
                if repr(error) != self._problem:
                    self._problem = repr(error)
                    self._notify(f"Timers cannot ring. {explain(error)}")
            closed.wait(_POLL_INTERVAL_S)

    def _read(self) -> str:
        """Reads the entries from the store. Returns a message about any failure, or ""."""
        try:
            self._last_read = self._store.entries(*RINGING)
        except StoreError as error:
            with suppress(StoreError):
                self._last_read = self._store.entries(*RINGING, ignore_locks=True)
            return f"{'Timers that are set still ring' if self._last_read else 'Timers cannot ring'}. {error}"
        return ""

    def _save(self) -> str:
        """Removes or reschedules in the store what has rung. Returns a message about any failure, or ""."""
        if self._unsaved:
            try:
                self._store.advance(self._next_occurrence)
            except StoreError as error:
                return f"What has rung is not saved, and may be announced again at the next start. {error}"
            self._last_read = [*filter(None, map(self._next_occurrence, self._last_read))]
            self._unsaved.clear()
        return ""

    def _report(self, problem: str) -> None:
        if problem and problem != self._problem:
            self._notify(problem)
        self._problem = problem

    def _next_occurrence(self, entry: Entry) -> Entry | None:
        """Returns the entry's first occurrence that has not rung, or None if there is none."""
        while entry.occurrence in self._unsaved:
            if (later := self._unsaved[entry.occurrence]) is None:
                return None
            entry = replace(entry, due=later)
        return entry

    def _ring_due(self, now: datetime) -> None:
        waiting = (each.in_zone(now.tzinfo) for each in map(self._next_occurrence, self._last_read) if each)
        if due_now := sorted(
            (each for each in waiting if not each.paused_at and left_s(each, now) <= 0), key=due
        ):
            for entry in due_now:
                self._unsaved[entry.occurrence] = next_after(entry, now).due if entry.recurrence else None
            self._world.rung, self.last_rung = (now, due_now[-1]), due_now
            text = " ".join(_announcement(entry, now) for entry in due_now)
            rings = max(
                1 if -left_s(each, now) > _MISSED_AFTER_S else _MAX_RINGS[each.kind] for each in due_now
            )
            self._repeats = [
                (now.timestamp() + count * _REPEAT_INTERVAL_S, text) for count in range(1, rings)
            ]
            self._ring(text, True)
        elif (repeats := self._repeats) and repeats[0][0] <= now.timestamp():
            at, text = repeats.pop(0)
            if now.timestamp() - at < _REPEAT_INTERVAL_S:  # not all at once after a sleep
                self._ring(text, False)


def snoozable(world: World) -> Entry | None:
    """Returns the entry that rang recently enough to be snoozed, if any."""
    if world.rung and world.now().timestamp() - world.rung[0].timestamp() < _SNOOZE_WINDOW_S:
        return world.rung[1]
    return None


def keeping_due(store: Store, reminders: Sequence[Entry]) -> Change:
    """Returns the change that keeps reminders that have rung, each in place of its own earlier ring."""
    kept = {each.text: Entry("due", each.text, due=each.due) for each in reminders}
    return store.adding(
        *kept.values(), replacing=(each for each in store.entries("due") if each.text in kept)
    )


def as_rung(entry: Entry) -> Entry:
    """Returns the reminder that an entry of kind "due" stands for, and any other entry as it is."""
    return replace(entry, kind="reminder") if entry.kind == "due" else entry


def snoozing(world: World, rung: Entry, seconds: float = SNOOZE_S) -> Change:
    """Returns the change that makes an entry ring once more after that long, and ends its being due."""
    again = replace(as_rung(rung), due=after(world.now(), seconds), recurrence=None, id=0)
    kept = world.store.entries("due") if again.kind == "reminder" else ()
    return world.store.adding(again, replacing=(each for each in kept if each.text == rung.text))


def ringing(world: World) -> Entry | None:
    """Returns the entry that is still ringing, if any. "Stop the timer" means it, and not a running one."""
    if not world.rung:
        return None
    at, entry = world.rung
    is_recent = world.now().timestamp() - at.timestamp() < _MAX_RINGS[entry.kind] * _REPEAT_INTERVAL_S
    return entry if is_recent else None


def next_after(entry: Entry, now: datetime) -> Entry:
    """Returns the next occurrence of an entry that repeats, at the same wall time in the zone of `now`."""
    assert entry.recurrence
    at = due(entry).astimezone(now.tzinfo) if due(entry).tzinfo is UTC else due(entry)
    at = at.replace(tzinfo=now.tzinfo, fold=0)
    # In the hour that comes twice, the wall clock may be behind a time that has rung.
    return replace(entry, due=entry.recurrence.first_after(max(now, at), start=at))


def without_ring_on(entry: Entry, day: date, now: datetime) -> Entry:
    """Returns an entry that repeats, less its ring on that day."""
    assert entry.recurrence
    skipped = tuple(each for each in (*entry.recurrence.skipped, day) if each >= now.date())
    entry = replace(entry, recurrence=replace(entry.recurrence, skipped=skipped))
    at = due(entry).astimezone(now.tzinfo)
    return next_after(entry, at) if at.date() == day else entry


def occurrence_on(entry: Entry, day: date, now: datetime) -> datetime | None:
    """Returns when the entry first rings on that day, if it does."""
    at = due(entry).astimezone(now.tzinfo)
    if entry.recurrence and at.date() < day:
        at = entry.recurrence.first_after(datetime.combine(day - timedelta(1), time.max, now.tzinfo), at)
    return at if at.date() == day else None


def _announcement(entry: Entry, now: datetime) -> str:
    when = say_moment(due(entry), now)
    if -left_s(entry, now) > _MISSED_AFTER_S:
        return f"You missed your {title(entry)}, at {when}."
    if entry.kind == "timer":
        return f"Your {title(entry)} is done."
    if entry.kind == "alarm":
        return f"It's {when.removesuffix(' today')}. This is your {title(entry)}."
    return f"This is your {title(entry)}."
