"""The history's SQLite file: its schema, migrations and errors."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from voicedesk.errors import VoicedeskError
from voicedesk.history.spacing import spaced
from voicedesk.storage.databases import connect, copy_in_memory, create_private, erase, transaction

MIGRATIONS: list[tuple[str, ...]] = [
    (
        # AUTOINCREMENT, since a window may still hold the id of a conversation that a command deleted.
        "CREATE TABLE conversations (id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT)",
        """CREATE TABLE turns (
            id INTEGER PRIMARY KEY,
            conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
            at REAL NOT NULL,
            heard TEXT NOT NULL,
            reply TEXT NOT NULL,
            interrupted INTEGER NOT NULL,
            skill TEXT
        )""",
        "CREATE INDEX turns_by_conversation ON turns (conversation)",
        "CREATE INDEX turns_by_age ON turns (at)",
        """CREATE VIRTUAL TABLE words USING fts5 (
            heard, reply, content=turns, content_rowid=id, prefix='1 2',
            tokenize='unicode61 remove_diacritics 2'
        )""",
        """CREATE TRIGGER index_turn AFTER INSERT ON turns BEGIN
            INSERT INTO words (rowid, heard, reply) VALUES (new.id, new.heard, new.reply);
        END""",
        """CREATE TRIGGER unindex_turn AFTER DELETE ON turns BEGIN
            INSERT INTO words (words, rowid, heard, reply) VALUES ('delete', old.id, old.heard, old.reply);
        END""",
    ),
    (
        "DROP TRIGGER index_turn",
        "DROP TRIGGER unindex_turn",
        "DROP TABLE words",
        "CREATE VIEW spaced_turns AS SELECT id, spaced(heard) AS heard, spaced(reply) AS reply FROM turns",
        """CREATE VIRTUAL TABLE words USING fts5 (
            heard, reply, content=spaced_turns, content_rowid=id, prefix='1 2',
            tokenize='unicode61 remove_diacritics 2'
        )""",
        "INSERT INTO words (words) VALUES ('rebuild')",
        """CREATE TRIGGER index_turn AFTER INSERT ON turns BEGIN
            INSERT INTO words (rowid, heard, reply) VALUES (new.id, spaced(new.heard), spaced(new.reply));
        END""",
        """CREATE TRIGGER unindex_turn AFTER DELETE ON turns BEGIN
            INSERT INTO words (words, rowid, heard, reply)
            VALUES ('delete', old.id, spaced(old.heard), spaced(old.reply));
        END""",
    ),
    # How many characters of `reply` were played. NULL means all, as in earlier rows, which kept no more.
    ("ALTER TABLE turns ADD COLUMN played_length INTEGER",),
]
"""Each takes the file to the next version, which `user_version` counts. Add to them, and edit none."""

_LOCK_TIMEOUT_S = 10


class HistoryError(VoicedeskError):
    pass


class UnusableHistoryError(HistoryError):
    """The file is damaged or cannot be written, and waiting would not help."""


@contextmanager
def connected(path: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Opens the file to write, at the latest version. A missing one is made only with `create`."""
    with _opened(path, create=create) as database:
        _migrate(database)
        yield database


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Opens the file to read. An older one on a full or read-only disk is migrated in memory."""
    with _opened(path) as database, ExitStack() as stack:
        try:
            _migrate(database)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise
            database = stack.enter_context(copy_in_memory(database))
            _add_functions(database)
            _migrate(database)
        yield database


def erase_turns(path: Path, condition: str, value: object) -> None:
    """Deletes the turns that meet an SQL condition. It does not migrate, which would need disk space."""

    def delete(database: sqlite3.Connection) -> None:
        _add_functions(database)  # it may be given a copy
        database.execute(f"DELETE FROM turns WHERE {condition}", [value])
        database.execute("DELETE FROM conversations WHERE id NOT IN (SELECT conversation FROM turns)")
        # The index only marks words as deleted until its parts are merged.
        database.execute("INSERT INTO words (words) VALUES ('optimize')")

    with _opened(path) as database:
        if _version(database):
            erase(database, delete)


@contextmanager
def _opened(path: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    try:
        if create:
            create_private(path)
        with connect(path if path.exists() else ":memory:", timeout=_LOCK_TIMEOUT_S) as database:
            _add_functions(database)
            if _version(database) > len(MIGRATIONS):
                raise HistoryError(
                    f"{path} was written by a later voicedesk. Update this one, or move the file away."
                )
            yield database
    except OSError as error:
        raise HistoryError(f"Cannot use {path}: {error.strerror}. Check its permissions.") from error
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise HistoryError(f"Cannot use {path}: {error}. Close the program that holds it.") from error
        raise UnusableHistoryError(
            f"Cannot use {path}: {error}. Check its permissions and the disk's space."
        ) from error
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise
        raise UnusableHistoryError(
            f"{path} is damaged. Move it away, or delete it with `voicedesk history clear`."
        ) from error


def _add_functions(database: sqlite3.Connection) -> None:
    database.create_function("spaced", 1, spaced, deterministic=True)


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _migrate(database: sqlite3.Connection) -> None:
    if _version(database) < len(MIGRATIONS):
        with transaction(database):
            for statements in MIGRATIONS[_version(database) :]:  # asked again, now that nobody else can write
                for statement in statements:
                    database.execute(statement)
            database.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
