"""The file: its schema, its migrations, and its failures.

It uses SQLite's rollback journal. A write-ahead log would keep deleted text for as long as any other
process had the file open.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from voicedesk.errors import VoicedeskError
from voicedesk.history.spacing import spaced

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
]
"""Each takes the file to the next version, which `user_version` counts. Add to them, and edit none."""

_PATIENCE_S = 10


class HistoryError(VoicedeskError):
    pass


class DamagedHistoryError(HistoryError):
    pass


@contextmanager
def connected(path: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """A missing file reads as an empty one, and is made only with `create`."""
    try:
        if create and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
        where = path if path.exists() else ":memory:"
        with closing(sqlite3.connect(where, _PATIENCE_S, isolation_level=None)) as database:
            database.execute("PRAGMA secure_delete = ON")
            database.execute("PRAGMA foreign_keys = ON")
            database.execute("PRAGMA temp_store = MEMORY")  # or VACUUM copies the text to a temporary file
            database.create_function("spaced", 1, spaced, deterministic=True)
            _migrate(database, path)
            yield database
    except OSError as error:
        raise HistoryError(f"Cannot use {path}: {error.strerror}. Check its permissions.") from error
    except sqlite3.OperationalError as error:
        busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        advice = "Close the program that holds it." if busy else "Check its permissions and the disk's space."
        raise HistoryError(f"Cannot use {path}: {error}. {advice}") from error
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise
        raise DamagedHistoryError(
            f"{path} is damaged. Move it away, or delete it with `voicedesk history clear`."
        ) from error


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    with database:
        database.execute("BEGIN IMMEDIATE")
        yield


def _migrate(database: sqlite3.Connection, path: Path) -> None:
    def version() -> int:
        return int(database.execute("PRAGMA user_version").fetchone()[0])

    if version() > len(MIGRATIONS):
        raise HistoryError(
            f"{path} was written by a later voicedesk. Update this one, or move the file away."
        )
    if version() < len(MIGRATIONS):
        with transaction(database):
            for statements in MIGRATIONS[version() :]:  # asked again, now that no other process can write
                for statement in statements:
                    database.execute(statement)
            database.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
