"""Timers, notes, lists and facts, in one SQLite file that the window and commands share."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Literal

from voicedesk import paths
from voicedesk.desktop.timezone import local_zone
from voicedesk.errors import VoicedeskError
from voicedesk.storage.databases import connect, create_private, erase, transaction
from voicedesk.storage.text import scrub

FILE_VERSION = 1
MAX_CHARACTERS = 20_000
MAX_ENTRIES_PER_KIND = 2_000

Kind = Literal["timer", "alarm", "reminder", "note", "item", "fact"]
RINGING: tuple[Kind, ...] = ("timer", "alarm", "reminder")
"""The kinds of entry that have a due time."""

_SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, text TEXT NOT NULL, list TEXT NOT NULL,
    due TEXT, zone TEXT, length_s REAL NOT NULL, weekdays TEXT NOT NULL
)"""
_COLUMNS = "kind, text, list, due, zone, length_s, weekdays"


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
    weekdays: tuple[int, ...] = ()
    """The days on which it repeats. Monday is 0."""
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
        with self._translating_errors():
            if not self.path.exists():
                return []
            address = f"{self.path.absolute().as_uri()}?immutable=1" if ignore_locks else self.path
            with connect(address, uri=ignore_locks, timeout=self.patience_s) as database:
                return self._select(database, kinds) if self._version(database) else []

    def add(self, *entries: Entry, replacing: Iterable[Entry] = ()) -> None:
        """Stores the entries under new ids, and deletes those in `replacing` in the same transaction."""
        old_ids = [(each.id,) for each in replacing]

        def change(database: sqlite3.Connection) -> None:
            database.executemany("DELETE FROM entries WHERE id = ?", old_ids)
            for entry in entries:
                database.execute(
                    f"INSERT INTO entries ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)", _row(entry)
                )
                (count,) = database.execute(
                    "SELECT count(*) FROM entries WHERE kind = ?", (entry.kind,)
                ).fetchone()
                if count > MAX_ENTRIES_PER_KIND:
                    raise StoreError(
                        f"I keep at most {MAX_ENTRIES_PER_KIND:,} {entry.kind}s. Delete some first."
                    )

        with self._open() as database:
            if old_ids:
                erase(database, change)
            else:
                with transaction(database):
                    change(database)

    def update(self, entry: Entry) -> None:
        """Overwrites the stored entry that has the same id. Raises `StoreError` if it is no longer there."""
        with self._open() as database:
            erase(database, lambda each: _update(each, entry))

    def remove(self, *entries: Entry) -> None:
        """Deletes the entries, by their ids."""
        self.add(replacing=entries)

    def advance(self, following: Callable[[Entry], Entry | None]) -> None:
        """Replaces each timer, alarm and reminder by what `following` gives for it. None deletes it."""

        def change(database: sqlite3.Connection) -> None:
            for entry in self._select(database, RINGING):
                if (later := following(entry)) is None:
                    database.execute("DELETE FROM entries WHERE id = ?", (entry.id,))
                elif later is not entry:
                    _update(database, later)

        with self._open() as database:
            erase(database, change)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with self._translating_errors():
            create_private(self.path)
            with connect(self.path, timeout=self.patience_s) as database:
                if not self._version(database):
                    database.executescript(f"{_SCHEMA}; PRAGMA user_version = {FILE_VERSION}")
                yield database

    def _version(self, database: sqlite3.Connection) -> int:
        version: int = database.execute("PRAGMA user_version").fetchone()[0]
        if version > FILE_VERSION:
            raise StoreError(f"{self.path} is from a newer voicedesk. Update this one to use it.")
        return version

    def _select(self, database: sqlite3.Connection, kinds: tuple[Kind, ...]) -> list[Entry]:
        query = (
            f"SELECT {_COLUMNS}, id FROM entries WHERE kind IN ({', '.join('?' * len(kinds))}) ORDER BY id"
        )
        return [
            Entry(
                kind, text, name, self._due(due, zone) if due else None, length_s, tuple(map(int, days)), key
            )
            for kind, text, name, due, zone, length_s, days, key in database.execute(query, kinds).fetchall()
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


def _update(database: sqlite3.Connection, entry: Entry) -> None:
    change = f"UPDATE entries SET ({_COLUMNS}) = (?, ?, ?, ?, ?, ?, ?) WHERE id = ?"
    if not database.execute(change, (*_row(entry), entry.id)).rowcount:
        raise StoreError(f"That {entry.kind} is no longer there. Make a new one.")


def _row(entry: Entry) -> tuple[object, ...]:
    if len(entry.text) > MAX_CHARACTERS:
        raise StoreError(f"That is over {MAX_CHARACTERS:,} characters, the limit. Shorten it.")
    due = entry.due.isoformat() if entry.due else None
    zone = str(entry.due.tzinfo) if entry.due and entry.due.tzinfo is not UTC else None
    text, name = (scrub(each) for each in (entry.text, entry.list))
    return entry.kind, text, name, due, zone, entry.length_s, "".join(map(str, entry.weekdays))
