"""Finding the timer, alarm or reminder that a request refers to."""

import re

from voicedesk.skills.schedule import due, title
from voicedesk.skills.skill import Refusal, World
from voicedesk.skills.slots.durations import read_duration
from voicedesk.skills.slots.moments import read_moment, say_moment
from voicedesk.skills.store import Entry, Kind
from voicedesk.skills.understanding.words import plain
from voicedesk.skills.wording import keywords, listed, resembles


def full_title(world: World, entry: Entry) -> str:
    """Returns an entry's title, with its time unless it is a timer."""
    if entry.kind == "timer":
        return title(entry)
    return f"{title(entry)} for {say_moment(due(entry), world.now(), entry.weekdays)}"


def find_entries(world: World, kind: Kind, which: str) -> list[Entry]:
    """Returns the matching entries, soonest first. Raises `Refusal` if there are none."""
    entries = sorted(world.store.entries(kind), key=due)
    if not entries:
        raise Refusal(f"You have no {kind}s.")
    if not (found := matching_entries(world, entries, plain(which)) if which else entries):
        have = listed([f"the {full_title(world, entry)}" for entry in entries])
        raise Refusal(f"You have no such {kind}, only {have}.")
    return found


def matching_entries(world: World, entries: list[Entry], which: str) -> list[Entry]:
    """Returns the entries that `which` selects: by position, length, time or name."""
    now = world.now()
    which = re.sub(r"^the | one$|'s\b", "", which)
    by_age = sorted(entries, key=lambda entry: entry.id)
    by_place = {"next": entries[:1], "first": by_age[:1], "second": by_age[1:2], "last": by_age[-1:]}
    if which in by_place or which in ("current", "running", "active"):
        return by_place.get(which, entries)
    if length_s := read_duration(which):
        return [entry for entry in entries if entry.length_s == length_s]
    if when := read_moment(which, now.date()):
        return [entry for entry in entries if when.fits(due(entry).astimezone(now.tzinfo))]
    named = [entry for entry in entries if keywords(which) and keywords(which) <= keywords(entry.text)]
    return named or [entry for entry in entries if resembles(which, entry.text)]


def find_entry(world: World, kind: Kind, which: str, leads_to: str = "") -> Entry:
    """Returns the one matching entry. Raises `Refusal` with a question if several differ."""
    found = find_entries(world, kind, which)
    if len({full_title(world, entry) for entry in found}) > 1:
        names = listed([f"the {full_title(world, entry)}" for entry in found], "or")
        raise Refusal(f"Which one: {names}?", leads_to)
    return found[0]
