"""Naming stored entries, and changes to them, in an answer."""

from collections.abc import Iterable
from datetime import datetime
from itertools import groupby

from voicedesk.skills.schedule import due, title
from voicedesk.skills.slots.moments import say_moment
from voicedesk.skills.store import Change, Entry
from voicedesk.skills.wording import counted, in_second_person, listed

_MAX_NAMED = 4
_MAX_QUOTED_CHARACTERS = 120


def full_title(entry: Entry, now: datetime) -> str:
    """Returns the title of a timer, or of an alarm or a reminder with its time."""
    if entry.kind == "timer":
        return title(entry)
    return f"{title(entry)} for {say_moment(due(entry), now, entry.recurrence)}"


def say_entries(entries: Iterable[Entry], now: datetime, onto: str = "on") -> str:
    """Names entries of any kind. `onto` is the preposition that joins items to their list."""
    names = []
    for (kind, name), group in groupby(entries, lambda entry: (entry.kind, entry.list)):
        same = list(group)
        if kind == "item":
            names.append(f"{listed([each.text for each in same])} {onto} your {name} list")
        elif len(same) > _MAX_NAMED:
            names.append(counted(len(same), kind))
        else:
            names += [_say_entry(each, now) for each in same]
    return listed(names)


def say_proposal(change: Change, now: datetime) -> str:
    """Returns what a change would do, as the words after "Shall I"."""
    if change.added and change.removed:
        old, new = say_entries(change.removed, now), say_entries(change.added, now)
        verb = "pause" if change.added[0].paused_at else "resume" if change.removed[0].paused_at else "change"
        return f"change {old} to {new}" if old != new else f"{verb} {old}"
    if change.added:
        return f"add {say_entries(change.added, now, 'to')}"
    return f"remove {say_entries(change.removed, now, 'from')}"


def say_reversal(changes: Iterable[Change], now: datetime) -> str:
    """Returns what taking back a series of changes does, as a sentence, or "" if they cancel out."""
    restored: dict[int, Entry] = {}
    dropped: dict[int, Entry] = {}
    for change in changes:
        for entry in change.removed:
            if not dropped.pop(entry.id, None):
                restored.setdefault(entry.id, entry)
        dropped |= {entry.id: entry for entry in change.added}
    gone = [entry for key, entry in dropped.items() if key not in restored]
    if gone and (names := say_entries(gone, now)) == say_entries(restored.values(), now):
        return f"I changed {names} back."
    parts = [
        f"removed {say_entries(gone, now, 'from')}" * bool(gone),
        f"put back {say_entries(restored.values(), now)}" * bool(restored),
    ]
    return f"I {' and '.join(filter(None, parts))}." if any(parts) else ""


def _say_entry(entry: Entry, now: datetime) -> str:
    text = entry.text[:_MAX_QUOTED_CHARACTERS] + "…" * (len(entry.text) > _MAX_QUOTED_CHARACTERS)
    if entry.kind == "note":
        return f"the note “{text}”"
    return (
        f"the fact that {in_second_person(text)}" if entry.kind == "fact" else f"the {full_title(entry, now)}"
    )
