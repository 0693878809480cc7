"""Private SQLite files that keep no deleted text, and that can be changed on a full disk.

They use SQLite's rollback journal. A write-ahead log would keep deleted text for as long as any other
process had the file open.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

# The disk has no block for the journal, or no entry, or the folder is read-only.
_NO_JOURNAL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY_DIRECTORY)


def create_private(path: Path) -> None:
    """Makes an empty database that only its owner can read, unless the file exists."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)


@contextmanager
def connect(where: Path | str, **options: Any) -> Iterator[sqlite3.Connection]:
    """Opens an autocommit connection that overwrites what it deletes. `options` go to `sqlite3`."""
    with closing(sqlite3.connect(where, isolation_level=None, **options)) as database:
        database.execute("PRAGMA secure_delete = ON")
        database.execute("PRAGMA foreign_keys = ON")
        database.execute("PRAGMA temp_store = MEMORY")  # or VACUUM copies the text to a temporary file
        yield database


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    """Takes the write lock at once, and commits if the block succeeds."""
    with database:
        database.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def copy_in_memory(database: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    with connect(":memory:") as copy:
        database.backup(copy)
        yield copy


def erase(database: sqlite3.Connection, change: Callable[[sqlite3.Connection], object]) -> None:
    """Runs `change` as one transaction, and leaves no trace in the file of what it deleted or replaced.

    With no room for a journal, `change` runs again on a copy in memory, which then overwrites the file.
    """
    is_committed = False
    try:
        with transaction(database):
            change(database)
        is_committed = True
        database.execute("VACUUM")  # pages that were split keep stale copies, which `secure_delete` misses
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode not in _NO_JOURNAL:
            raise
        database.execute("PRAGMA journal_mode = MEMORY")
        database.execute("PRAGMA cache_spill = OFF")  # so that the file is written in one short burst
        database.execute("PRAGMA locking_mode = EXCLUSIVE")  # the next lock is kept until it is closed
        database.executescript("BEGIN EXCLUSIVE; COMMIT")
        with copy_in_memory(database) as copy:
            if not is_committed:
                with transaction(copy):
                    change(copy)
            copy.execute("VACUUM")
            copy.backup(database)
