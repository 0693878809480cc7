"""Adding, finding and deleting turns."""

import sqlite3
import time
from dataclasses import dataclass, replace
from pathlib import Path

from voicedesk import paths
from voicedesk.history.database import HistoryError, UnusableHistoryError, connected, erase_turns, reading
from voicedesk.history.query import Query
from voicedesk.storage.databases import erase, transaction
from voicedesk.storage.text import scrub

MAX_TITLE_CHARACTERS = 200
_DAY_S = 24 * 60 * 60
_MAX_ID = 2**63 - 1
_TURNS_SEARCHED_PER_ENTRY = 5
_TURN = "conversation, at, turns.heard, turns.reply, interrupted, skill, played_length"
# Until it is renamed, a conversation goes by its first question, which so expires with that turn.
_ENTRY = f"""
    conversations.id,
    coalesce(title, (
        SELECT substr(heard, 1, {MAX_TITLE_CHARACTERS}) FROM turns
        WHERE conversation = conversations.id ORDER BY turns.id LIMIT 1
    )),
    (SELECT at FROM turns WHERE conversation = conversations.id ORDER BY turns.id DESC LIMIT 1)
"""


@dataclass(frozen=True)
class StoredTurn:
    """A request and its reply, as the history holds them."""

    conversation: int
    at: float
    """When it ended, in seconds since 1970."""
    heard: str
    reply: str
    """The whole reply as it was shown."""
    interrupted: bool
    skill: str | None
    played: str
    """The start of `reply` that was spoken before an interruption, or else all of it."""


@dataclass(frozen=True)
class Entry:
    """A conversation, as it is listed."""

    id: int
    title: str
    at: float
    """When its latest turn ended, in seconds since 1970."""
    excerpt: str = ""
    """The text that a search matched in it."""


class History:
    """The saved conversations.

    Each call opens the file for itself, so any thread or process may use it. All raise `HistoryError`.
    """

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or paths.data() / "history.db"

    def add(
        self,
        conversation: int | None,
        heard: str,
        reply: str,
        *,
        interrupted: bool,
        skill: str | None = None,
        played_length: int | None = None,
    ) -> int:
        """Saves a turn and returns its conversation's id: a new one, if that was None or deleted.

        `played_length` is how many characters of `reply` were spoken, if not all.
        """
        with connected(self.path, create=True) as database, transaction(database):
            known = database.execute("SELECT id FROM conversations WHERE id = ?", [conversation]).fetchone()
            if not known:
                known = [database.execute("INSERT INTO conversations DEFAULT VALUES").lastrowid]
            id: int = known[0]
            database.execute(
                """INSERT INTO turns (conversation, at, heard, reply, interrupted, skill, played_length)
                VALUES (?,?,?,?,?,?,?)""",
                [id, time.time(), _storable(heard), _storable(reply), interrupted, skill, played_length],
            )
        return id

    def turns(self, conversation: int | None = None) -> list[StoredTurn]:
        """Returns the turns of one conversation or of all, the oldest first."""
        with reading(self.path) as database:
            if conversation is None:
                return _turns(database.execute(f"SELECT {_TURN} FROM turns ORDER BY id"))
            _require(database, conversation)
            select = f"SELECT {_TURN} FROM turns WHERE conversation = ? ORDER BY id"
            return _turns(database.execute(select, [conversation]))

    def entries(self, limit: int | None = None) -> list[Entry]:
        """Returns the conversations, the most recently used first."""
        with reading(self.path) as database:
            latest: dict[int, None] = {}
            for (id,) in database.execute("SELECT conversation FROM turns ORDER BY id DESC"):
                if len(latest) == limit:
                    break
                latest[id] = None
            return [entry for id in latest for entry in _entry(database, id)]

    def search(self, text: str, limit: int) -> list[StoredTurn]:
        """Returns the latest turns that hold every word, the latest first."""
        with reading(self.path) as database:
            return _search(database, Query.read(text), limit)

    def find(self, text: str, limit: int) -> list[Entry]:
        """Returns the conversations in which the title or a turn holds every word."""
        if not (query := Query.read(text)):
            return []
        with reading(self.path) as database:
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
        """Sets a conversation's title. With an empty one, its first question is the title again."""
        title = " ".join(_storable(title).split())
        if len(title) > MAX_TITLE_CHARACTERS:
            raise HistoryError(f"A title has at most {MAX_TITLE_CHARACTERS} characters. Shorten it.")
        with connected(self.path) as database:
            _require(database, conversation)
            update = "UPDATE conversations SET title = ? WHERE id = ?"
            erase(database, lambda each: each.execute(update, [title or None, conversation]))

    def delete(self, conversation: int) -> None:
        with reading(self.path) as database:
            _require(database, conversation)
        erase_turns(self.path, "conversation = ?", conversation)

    def expire(self, days: int) -> bool:
        """Deletes turns older than `days`, and returns whether there were any. 0 keeps all."""
        if not days:
            return False
        oldest = time.time() - days * _DAY_S
        with reading(self.path) as database:
            found = database.execute("SELECT 1 FROM turns WHERE at < ? LIMIT 1", [oldest]).fetchone()
        if found:
            erase_turns(self.path, "at < ?", oldest)
        return bool(found)

    def clear(self) -> None:
        """Deletes every turn, or the file itself if it is damaged or cannot be written."""
        try:
            erase_turns(self.path, "?", True)
        except UnusableHistoryError:
            file = self.path.resolve()
            try:
                file.unlink()
                file.with_name(f"{file.name}-journal").unlink(missing_ok=True)
            except OSError as error:
                raise HistoryError(
                    f"Cannot delete {file}: {error.strerror}. Make its disk and folder writable."
                ) from error


def _search(database: sqlite3.Connection, query: Query, limit: int) -> list[StoredTurn]:
    if not query:
        return []
    # The index gives its rows in this order, so it can stop at the limit.
    select = f"""
        SELECT {_TURN} FROM words CROSS JOIN turns ON turns.id = words.rowid
        WHERE words MATCH ? ORDER BY words.rowid DESC LIMIT ?
    """
    return _turns(database.execute(select, [query.expression, min(limit, _MAX_ID)]))


def _require(database: sqlite3.Connection, conversation: int) -> None:
    if abs(conversation) > _MAX_ID or not _entry(database, conversation):
        raise HistoryError(f"There is no conversation {conversation}. See `voicedesk history list`.")


def _entry(database: sqlite3.Connection, conversation: int) -> list[Entry]:
    """Returns the conversation's entry in a list, which is empty if another process has deleted it."""
    rows = database.execute(f"SELECT {_ENTRY} FROM conversations WHERE id = ?", [conversation])
    return [Entry(id, " ".join(title.split()), at) for id, title, at in rows]


def _turns(rows: sqlite3.Cursor) -> list[StoredTurn]:
    return [
        StoredTurn(id, at, heard, reply, bool(interrupted), skill, reply[:played_length])
        for id, at, heard, reply, interrupted, skill, played_length in rows
    ]


def _storable(text: str) -> str:
    return scrub(text).replace("\0", "\ufffd")  # SQLite's text functions stop at a NUL
