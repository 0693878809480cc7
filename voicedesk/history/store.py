"""Adding, finding and deleting turns."""

import re
import sqlite3
import time
from dataclasses import dataclass, replace
from pathlib import Path

from voicedesk import paths
from voicedesk.history.database import DamagedHistoryError, HistoryError, connected, transaction
from voicedesk.history.query import Query

LONGEST_TITLE_CHARACTERS = 200
_DAY_S = 24 * 60 * 60
_LARGEST_ID = 2**63 - 1
_TURNS_SEARCHED_PER_ENTRY = 5
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_TURN = "conversation, at, turns.heard, turns.reply, interrupted, skill"
# Until it is renamed, a conversation goes by its first question, which so expires with that turn.
_ENTRY = f"""
    conversations.id,
    coalesce(title, (
        SELECT substr(heard, 1, {LONGEST_TITLE_CHARACTERS}) FROM turns
        WHERE conversation = conversations.id ORDER BY turns.id LIMIT 1
    )),
    (SELECT at FROM turns WHERE conversation = conversations.id ORDER BY turns.id DESC LIMIT 1)
"""


@dataclass(frozen=True)
class StoredTurn:
    conversation: int
    at: float
    """When it ended, in seconds since 1970."""
    heard: str
    reply: str
    """If it was interrupted, the part that was played."""
    interrupted: bool
    skill: str | None


@dataclass(frozen=True)
class Entry:
    """A conversation, as it is listed."""

    id: int
    title: str
    at: float
    """Of its latest turn."""
    excerpt: str = ""
    """What a search found in it."""


class History:
    """Each call opens the file for itself, so any thread or process may use it. All raise `HistoryError`."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or paths.data() / "history.db"

    def add(
        self, conversation: int | None, heard: str, reply: str, *, interrupted: bool, skill: str | None = None
    ) -> int:
        """Returns once the turn is on the disk, with its conversation: a new one, if that was deleted."""
        with connected(self.path, create=True) as database, transaction(database):
            known = database.execute("SELECT id FROM conversations WHERE id = ?", [conversation]).fetchone()
            if not known:
                known = [database.execute("INSERT INTO conversations DEFAULT VALUES").lastrowid]
            id: int = known[0]
            database.execute(
                "INSERT INTO turns (conversation, at, heard, reply, interrupted, skill) VALUES (?,?,?,?,?,?)",
                [id, time.time(), _storable(heard), _storable(reply), interrupted, skill],
            )
        return id

    def turns(self, conversation: int | None = None) -> list[StoredTurn]:
        """Oldest first."""
        with connected(self.path) as database:
            if conversation is None:
                return _turns(database.execute(f"SELECT {_TURN} FROM turns ORDER BY id"))
            _require(database, conversation)
            select = f"SELECT {_TURN} FROM turns WHERE conversation = ? ORDER BY id"
            return _turns(database.execute(select, [conversation]))

    def entries(self, limit: int | None = None) -> list[Entry]:
        """The most recently used first."""
        with connected(self.path) as database:
            latest: dict[int, None] = {}
            for (id,) in database.execute("SELECT conversation FROM turns ORDER BY id DESC"):
                if len(latest) == limit:
                    break
                latest[id] = None
            return [entry for id in latest for entry in _entry(database, id)]

    def search(self, text: str, limit: int) -> list[StoredTurn]:
        """The latest turns that hold every word, the latest first."""
        with connected(self.path) as database:
            return _search(database, Query.read(text), limit)

    def find(self, text: str, limit: int) -> list[Entry]:
        """The conversations with such a title or turn."""
        if not (query := Query.read(text)):
            return []
        with connected(self.path) as database:
            titles = database.execute(
                "SELECT id, title FROM conversations WHERE title NOT NULL ORDER BY id DESC"
            )
            found = {id: "" for id, title in titles if query.matches(title)}
            for turn in _search(database, query, limit * _TURNS_SEARCHED_PER_ENTRY):
                if len(found) < limit and turn.conversation not in found:
                    found[turn.conversation] = query.excerpt(f"{turn.heard} {turn.reply}")
            return [
                replace(entry, excerpt=found[id])
                for id in list(found)[:limit]
                for entry in _entry(database, id)
            ]

    def rename(self, conversation: int, title: str) -> None:
        """An empty title gives it back its first question."""
        title = " ".join(_storable(title).split())
        if len(title) > LONGEST_TITLE_CHARACTERS:
            raise HistoryError(f"A title has at most {LONGEST_TITLE_CHARACTERS} characters. Shorten it.")
        with connected(self.path) as database:
            _require(database, conversation)
            database.execute("UPDATE conversations SET title = ? WHERE id = ?", [title or None, conversation])

    def delete(self, conversation: int) -> None:
        with connected(self.path) as database:
            _require(database, conversation)
            _erase(database, "conversation = ?", conversation)

    def expire(self, days: int) -> bool:
        """Deletes older turns, and tells whether there were any. 0 keeps all."""
        if not days:
            return False
        oldest = time.time() - days * _DAY_S
        with connected(self.path) as database:
            if found := database.execute("SELECT 1 FROM turns WHERE at < ? LIMIT 1", [oldest]).fetchone():
                _erase(database, "at < ?", oldest)
        return bool(found)

    def clear(self) -> None:
        try:
            with connected(self.path) as database:
                _erase(database, "?", True)
        except DamagedHistoryError:
            self.path.unlink()


def _search(database: sqlite3.Connection, query: Query, limit: int) -> list[StoredTurn]:
    if not query:
        return []
    # The index gives its rows in this order, so it can stop at the limit.
    select = f"""
        SELECT {_TURN} FROM words CROSS JOIN turns ON turns.id = words.rowid
        WHERE words MATCH ? ORDER BY words.rowid DESC LIMIT ?
    """
    return _turns(database.execute(select, [query.expression, min(limit, _LARGEST_ID)]))


def _erase(database: sqlite3.Connection, test: str, value: object) -> None:
    """Leaves no trace in the file. The index only marks words as deleted until its parts are merged."""
    with transaction(database):
        database.execute(f"DELETE FROM turns WHERE {test}", [value])
        database.execute("DELETE FROM conversations WHERE id NOT IN (SELECT conversation FROM turns)")
        database.execute("INSERT INTO words (words) VALUES ('optimize')")
    database.execute("VACUUM")  # pages that were split keep stale copies, which `secure_delete` misses


def _require(database: sqlite3.Connection, conversation: int) -> None:
    if abs(conversation) > _LARGEST_ID or not _entry(database, conversation):
        raise HistoryError(f"There is no conversation {conversation}. See `voicedesk history list`.")


def _entry(database: sqlite3.Connection, conversation: int) -> list[Entry]:
    """Empty if another process has just deleted it."""
    rows = database.execute(f"SELECT {_ENTRY} FROM conversations WHERE id = ?", [conversation])
    return [Entry(id, " ".join(title.split()), at) for id, title, at in rows]


def _turns(rows: sqlite3.Cursor) -> list[StoredTurn]:
    return [StoredTurn(id, at, heard, reply, bool(cut), skill) for id, at, heard, reply, cut, skill in rows]


def _storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)
