"""What timers, alarms and reminders are called, and ringing them when they are due."""

import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from voicedesk.errors import explain
from voicedesk.skills.reading.durations import say_duration
from voicedesk.skills.reading.moments import Moment, say_moment
from voicedesk.skills.skill import World
from voicedesk.skills.store import RINGING, Entry
from voicedesk.skills.wording import said_back

_LOOK_EVERY_S = 1.0  # at the wall clock, since the monotonic one stands still while the machine sleeps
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
    """`ring` is given the words to say, and whether it is for the first time."""

    def __init__(
        self, world: World, ring: Callable[[str, bool], object], notify: Callable[[str], object]
    ) -> None:
        self._world, self._ring, self._notify = world, ring, notify
        self._again: list[tuple[float, str]] = []
        self._problem = ""

    def silence(self) -> None:
        self._again = []

    def look(self) -> None:
        store = self._world.store
        if not (waiting := store.entries(*RINGING)) and not self._again:
            return
        now = self._world.now()
        ripe = sorted((entry for entry in waiting if left_s(entry, now) <= 0), key=due)
        if ripe:
            # Taken off first: a store that cannot be written must not ring every second.
            store.add(*(next_after(entry, now) for entry in ripe if entry.weekdays), replacing=ripe)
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

    def watch(self, closed: threading.Event) -> None:
        while not closed.is_set():
            try:
                self.look()
            except Exception as error:
                if str(error) != self._problem:
                    self._problem = str(error)
                    self._notify(f"Timers cannot ring. {explain(error)}")
            closed.wait(_LOOK_EVERY_S)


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
    zone = now.tzinfo if due(entry).tzinfo is UTC else due(entry).tzinfo
    moment = Moment(weekdays=entry.weekdays, times=(due(entry).astimezone(zone).time(),))
    return replace(entry, due=moment.resolve(now.astimezone(zone)))


def _announcement(entry: Entry, now: datetime) -> str:
    when = say_moment(due(entry), now)
    if -left_s(entry, now) > _MISSED_AFTER_S:
        return f"You missed your {title(entry)}, at {when}."
    if entry.kind == "timer":
        return f"Your {title(entry)} is done."
    if entry.kind == "alarm":
        return f"It's {when.removesuffix(' today')}. This is your {title(entry)}."
    return f"This is your {title(entry)}."
