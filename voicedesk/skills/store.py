"""Timers, notes, lists and facts, in one SQLite file that the window and commands share."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, tzinfo
from pathlib import Path
from typing import Literal

from voicedesk import paths
from voicedesk.desktop.timezone import local_zone
from voicedesk.errors import VoicedeskError
from voicedesk.skills.recurrence import Recurrence
from voicedesk.storage.databases import connect, create_private, erase, transaction
from voicedesk.storage.text import scrub

FILE_VERSION = 2
MAX_CHARACTERS = 20_000
MAX_ENTRIES_PER_KIND = 2_000

Kind = Literal["timer", "alarm", "reminder", "note", "item", "fact", "due"]
"""A "due" entry is a reminder that has rung, and is kept until the user is done with it or snoozes it."""
RINGING: tuple[Kind, ...] = ("timer", "alarm", "reminder")
"""The kinds of entry that have a due time."""

_MIGRATIONS = [
    """CREATE TABLE IF NOT EXISTS entries (
        id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, text TEXT NOT NULL, list TEXT NOT NULL,
        due TEXT, zone TEXT, length_s REAL NOT NULL, weekdays TEXT NOT NULL
    )""",
    "ALTER TABLE entries ADD COLUMN recurrence TEXT",
    "ALTER TABLE entries ADD COLUMN paused_at TEXT",
]
_MIGRATIONS_DONE = {0: 0, 1: 1, FILE_VERSION: len(_MIGRATIONS)}  # by the file's version
_WRITE = """INSERT OR REPLACE INTO entries
    (id, kind, text, list, due, zone, length_s, weekdays, recurrence, paused_at)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
_FIRST_SIMULATED_ID = 10**12


class StoreError(VoicedeskError):
    """The store cannot be read or written, or a limit was reached. The message is meant for the user."""


@dataclass(frozen=True)
class Entry:
    """One stored timer, alarm, reminder, note, list item or fact."""

    kind: Kind
    text: str = ""
    """The content of a note, item, fact or reminder, or the name of a timer or alarm."""
    list: str = ""
    """The name of the list that an item is on."""
    due: datetime | None = None
    """When it rings: in `UTC` a fixed moment, as for a timer, and otherwise a wall time in any zone."""
    length_s: float = 0
    """A timer's full length, in seconds."""
    recurrence: Recurrence | None = None
    """How it repeats, if it does."""
    paused_at: datetime | None = None
    """When a timer was paused, if it is. Its `due` moves on by the pause when it is resumed."""
    id: int = 0
    """The key that the store gave it, or 0 if it has not been stored."""

    def in_zone(self, zone: tzinfo | None) -> "Entry":
        """Returns the entry as it is due on a machine that is now in `zone`."""
        if not self.due or self.due.tzinfo is UTC:
            return self
        return replace(self, due=self.due.replace(tzinfo=zone))

    @property
    def occurrence(self) -> tuple[int, datetime | None]:
        """A key that distinguishes this ring from the entry's other rings, and is the same in every zone."""
        return self.id, self.due and self.due.replace(tzinfo=None)


@dataclass(frozen=True)
class Change:
    """Entries to delete and to store, as one transaction. Calling it carries it out.

    An entry that is in both under one id is edited.
    """

    store: "Store"
    added: tuple[Entry, ...] = ()
    removed: tuple[Entry, ...] = ()

    def __call__(self) -> None:
        self.store.apply(self)

    @property
    def inverse(self) -> "Change":
        return Change(self.store, self.removed, self.added)

    def simulate(self) -> "Change":
        """Makes reads in this `contextvars` context see the change. Returns it with ids, as if stored."""
        earlier = _simulated.get()
        first_id = _FIRST_SIMULATED_ID + sum(len(each.added) for each in earlier)
        added = (replace(each, id=each.id or key) for key, each in enumerate(self.added, first_id))
        _simulated.set((*earlier, change := replace(self, added=tuple(added))))
        return change


_simulated: ContextVar[tuple[Change, ...]] = ContextVar("simulated", default=())
_journal: ContextVar[list[Change] | None] = ContextVar("journal", default=None)


@contextmanager
def journal() -> Iterator[list[Change]]:
    """Gives a list of the changes that the block makes to any store, with the ids that they got."""
    token = _journal.set(changes := list[Change]())
    try:
        yield changes
    finally:
        _journal.reset(token)


@dataclass(frozen=True)
class Store:
    """The skills' database. No file is created until something is stored.

    Each call is one transaction, may be made from any thread, and raises `StoreError` if it fails.
    """

    path: Path = field(default_factory=lambda: paths.home() / "skills.db")
    zone: Callable[[], tzinfo | None] = local_zone
    """Returns the time zone in which wall times are read."""
    patience_s: float = 5
    """How many seconds a call waits for another program's lock."""

    def entries(self, *kinds: Kind, ignore_locks: bool = False) -> list[Entry]:
        """Returns the entries of these kinds, oldest first.

        With `ignore_locks` it does not wait for a writer, and may see half of a change.
        """
        found = self._read(kinds, ignore_locks)
        for change in _simulated.get():
            gone = {each.id for each in (*change.removed, *change.added)}
            found = [each for each in found if each.id not in gone]
            found = sorted([*found, *(each for each in change.added if each.kind in kinds)], key=_key)
        return found

    def adding(self, *entries: Entry, replacing: Iterable[Entry] = ()) -> Change:
        """Returns the change that stores the entries, and deletes those in `replacing`."""
        return Change(self, entries, tuple(replacing))

    def removing(self, *entries: Entry) -> Change:
        return Change(self, removed=entries)

    def add(self, *entries: Entry, replacing: Iterable[Entry] = ()) -> None:
        """Stores the entries under new ids, and deletes those in `replacing` in the same transaction."""
        self.apply(self.adding(*(replace(each, id=0) for each in entries), replacing=replacing))

    def update(self, entry: Entry) -> None:
        """Overwrites the stored entry that has the same id. Raises `StoreError` if it is no longer there."""
        self.apply(Change(self, (entry,), (entry,)))

    def remove(self, *entries: Entry) -> None:
        """Deletes the entries, by their ids."""
        self.apply(self.removing(*entries))

    def apply(self, change: Change) -> None:
        """Carries out a change. An added entry keeps its id, if it has one."""
        made = change

        def write(database: sqlite3.Connection) -> None:
            nonlocal made
            stored = {each.id: self._by_id(database, each.id) for each in change.removed}
            for entry in change.added:
                if entry.id in stored and not stored[entry.id]:
                    raise StoreError(f"That {entry.kind} is no longer there. Make a new one.")
            database.executemany("DELETE FROM entries WHERE id = ?", [(key,) for key in stored])
            ids = [database.execute(_WRITE, _row(entry)).lastrowid for entry in change.added]
            for kind in {entry.kind for entry in change.added}:
                (count,) = database.execute("SELECT count(*) FROM entries WHERE kind = ?", (kind,)).fetchone()
                if count > MAX_ENTRIES_PER_KIND:
                    raise StoreError(f"I keep at most {MAX_ENTRIES_PER_KIND:,} {kind}s. Delete some first.")
            added = filter(None, (self._by_id(database, key) for key in ids))
            made = Change(self, tuple(added), tuple(filter(None, stored.values())))

        self._write(write, erases=bool(change.removed))
        if (changes := _journal.get()) is not None:
            changes.append(made)

    def advance(self, following: Callable[[Entry], Entry | None]) -> None:
        """Replaces each timer, alarm and reminder by what `following` gives for it. None deletes it."""

        def write(database: sqlite3.Connection) -> None:
            for entry in self._select(database, RINGING):
                if (later := following(entry)) is None:
                    database.execute("DELETE FROM entries WHERE id = ?", (entry.id,))
                elif later is not entry:
                    database.execute(_WRITE, _row(later))

        self._write(write, erases=True)

    def _read(self, kinds: tuple[Kind, ...], ignore_locks: bool) -> list[Entry]:
        """Reads a file of any version as it is, since the disk may not allow an upgrade."""
        with self._translating_errors():
            if not self.path.exists():
                return []
            address = f"{self.path.absolute().as_uri()}?immutable=1" if ignore_locks else self.path
            with connect(address, uri=ignore_locks, timeout=self.patience_s) as database:
                return self._select(database, kinds) if self._version(database) else []

    def _write(self, write: Callable[[sqlite3.Connection], None], *, erases: bool) -> None:
        def upgrade_and_write(database: sqlite3.Connection) -> None:
            for statement in _MIGRATIONS[_MIGRATIONS_DONE[self._version(database)] :]:
                database.execute(statement)
                database.execute(f"PRAGMA user_version = {FILE_VERSION}")
            write(database)

        with self._translating_errors():
            create_private(self.path)
            with connect(self.path, timeout=self.patience_s) as database:
                if erases:
                    erase(database, upgrade_and_write)
                else:
                    with transaction(database):
                        upgrade_and_write(database)

    def _version(self, database: sqlite3.Connection) -> int:
        version: int = database.execute("PRAGMA user_version").fetchone()[0]
        if version > FILE_VERSION:
            raise StoreError(f"{self.path} is from a newer voicedesk. Update this one to use it.")
        return version

    def _select(self, database: sqlite3.Connection, kinds: tuple[Kind, ...]) -> list[Entry]:
        return self._where(database, f"kind IN ({', '.join('?' * len(kinds))})", *kinds)

    def _by_id(self, database: sqlite3.Connection, key: int | None) -> Entry | None:
        return next(iter(self._where(database, "id = ?", key)), None)

    def _where(self, database: sqlite3.Connection, condition: str, *values: object) -> list[Entry]:
        cursor = database.execute(f"SELECT * FROM entries WHERE {condition} ORDER BY id", values)
        names = [column[0] for column in cursor.description]
        rows = (dict(zip(names, row, strict=True)) for row in cursor.fetchall())
        return [
            Entry(
                row["kind"],
                row["text"],
                row["list"],
                self._due(row["due"], row["zone"]) if row["due"] else None,
                row["length_s"],
                _recurrence(row["weekdays"], row.get("recurrence")),
                datetime.fromisoformat(row["paused_at"]) if row.get("paused_at") else None,
                row["id"],
            )
            for row in rows
        ]

    def _due(self, due: str, set_in_zone: str | None) -> datetime:
        moment = datetime.fromisoformat(due)
        # Older files give "in ten minutes" a zone too. A time that was named has no fraction of a second.
        if not set_in_zone or moment.microsecond:
            return moment.astimezone(UTC)
        first = moment.replace(tzinfo=self.zone())
        second = first.replace(fold=1)  # an hour comes twice when the clocks go back
        return second if first.utcoffset() != second.utcoffset() == moment.utcoffset() else first

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, ValueError) as error:
            raise StoreError(
                f"Cannot use {self.path}: {error}. Check its permissions and the free space, or move it away."
            ) from error


def _key(entry: Entry) -> int:
    return entry.id


def _recurrence(weekdays: str, rest: str | None) -> Recurrence | None:
    if not (weekdays or rest):
        return None
    fields = json.loads(rest or "{}")
    skipped = tuple(map(date.fromisoformat, fields.pop("skipped", ())))
    return Recurrence(**fields, weekdays=tuple(map(int, weekdays)), skipped=skipped)


def _row(entry: Entry) -> tuple[object, ...]:
    if len(entry.text) > MAX_CHARACTERS:
        raise StoreError(f"That is over {MAX_CHARACTERS:,} characters, the limit. Shorten it.")
    due, paused_at = (each and each.isoformat() for each in (entry.due, entry.paused_at))
    zone = str(entry.due.tzinfo) if entry.due and entry.due.tzinfo is not UTC else None
    text, name = (scrub(each) for each in (entry.text, entry.list))
    rule = dict(vars(entry.recurrence)) if entry.recurrence else {}
    weekdays = "".join(map(str, rule.pop("weekdays", ())))
    rest = json.dumps(rule, default=date.isoformat) if rule else None
    return entry.id or None, entry.kind, text, name, due, zone, entry.length_s, weekdays, rest, paused_at
