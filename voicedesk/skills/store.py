"""Timers, notes, lists and facts, in one SQLite file that the window and commands share."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from voicedesk import paths
from voicedesk.errors import VoicedeskError

FILE_VERSION = 1
MOST_CHARACTERS = 20_000
MOST_OF_A_KIND = 2_000

Kind = Literal["timer", "alarm", "reminder", "note", "item", "fact"]
RINGING: tuple[Kind, ...] = ("timer", "alarm", "reminder")

_SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, text TEXT NOT NULL, list TEXT NOT NULL,
    due TEXT, zone TEXT, length_s REAL NOT NULL, weekdays TEXT NOT NULL
)"""
_COLUMNS = "kind, text, list, due, zone, length_s, weekdays"


class StoreError(VoicedeskError):
    pass


@dataclass(frozen=True)
class Entry:
    kind: Kind
    text: str = ""
    list: str = ""
    """The list that an item is on."""
    due: datetime | None = None
    """Kept as a wall time and a zone, so that an alarm stays at seven when the clocks change."""
    length_s: float = 0
    weekdays: tuple[int, ...] = ()
    """The days on which it repeats. Monday is 0."""
    id: int = 0


class Store:
    """Each call is one transaction, from any thread. There is no file until something is kept."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or paths.home() / "skills.db"

    def entries(self, *kinds: Kind) -> list[Entry]:
        """Oldest first."""
        if not self.path.exists():
            return []
        with self._open() as database:
            marks = ", ".join("?" * len(kinds))
            query = f"SELECT {_COLUMNS}, id FROM entries WHERE kind IN ({marks}) ORDER BY id"
            return [_entry(*row) for row in database.execute(query, kinds)]

    def add(self, *entries: Entry, replacing: Iterable[Entry] = ()) -> None:
        with self._open() as database:
            database.executemany("DELETE FROM entries WHERE id = ?", [(each.id,) for each in replacing])
            for entry in entries:
                database.execute(
                    f"INSERT INTO entries ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)", _row(entry)
                )
                (count,) = database.execute(
                    "SELECT count(*) FROM entries WHERE kind = ?", (entry.kind,)
                ).fetchone()
                if count > MOST_OF_A_KIND:
                    raise StoreError(f"I keep at most {MOST_OF_A_KIND:,} {entry.kind}s. Delete some first.")

    def update(self, entry: Entry) -> None:
        with self._open() as database:
            change = f"UPDATE entries SET ({_COLUMNS}) = (?, ?, ?, ?, ?, ?, ?) WHERE id = ?"
            if not database.execute(change, (*_row(entry), entry.id)).rowcount:
                raise StoreError(f"That {entry.kind} is no longer there. Make a new one.")

    def remove(self, *entries: Entry) -> None:
        self.add(replacing=entries)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            if not self.path.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch(mode=0o600)
            with closing(sqlite3.connect(self.path)) as database, database:
                database.execute("PRAGMA secure_delete = ON")
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > FILE_VERSION:
                    raise StoreError(f"{self.path} is from a newer voicedesk. Update this one to use it.")
                if not version:
                    database.executescript(f"{_SCHEMA}; PRAGMA user_version = {FILE_VERSION}")
                yield database
        except (OSError, sqlite3.Error, ValueError, KeyError) as error:
            raise StoreError(
                f"Cannot use {self.path}: {error}. Check its permissions and the free space, or move it away."
            ) from error


def _row(entry: Entry) -> tuple[object, ...]:
    if len(entry.text) > MOST_CHARACTERS:
        raise StoreError(f"That is over {MOST_CHARACTERS:,} characters, the limit. Shorten it.")
    due = zone = None
    if entry.due:
        zone = getattr(entry.due.tzinfo, "key", None)
        if zone in (None, "local"):  # a system may have rules for its zone, and no name
            zone = None
        due = (entry.due if zone else entry.due.astimezone(UTC)).isoformat()
    text, name = (each.encode(errors="replace").decode() for each in (entry.text, entry.list))
    return entry.kind, text, name, due, zone, entry.length_s, "".join(map(str, entry.weekdays))


def _entry(
    kind: Kind, text: str, name: str, due: str | None, zone: str | None, length_s: float, days: str, key: int
) -> Entry:
    moment = datetime.fromisoformat(due) if due else None
    if moment and zone:
        first = moment.replace(tzinfo=ZoneInfo(zone))  # an hour comes twice when the clocks go back
        moment = first.replace(fold=int(first.utcoffset() != moment.utcoffset()))
    return Entry(kind, text, name, moment, length_s, tuple(map(int, days)), key)
