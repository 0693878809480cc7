"""Writing a file so that it is private, and replaces the old one only when it is whole."""

import io
import os
import re
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_PRIVATE = 0o600
_LOCK_RETRY_DELAYS_S = (0.01, 0.05, 0.2, 0.5, 1, 1, 2, 2) if sys.platform == "win32" else ()
_DESCRIPTOR_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))
_ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_EXTENSION = re.compile(r"\.(?!\d+$)[a-z0-9]{1,8}")  # not a date, a count or the ten characters of mktemp
_NO_FORMAT = frozenset(".backup .bak .bin .dat .new .old .out .part .partial .temp .tmp".split())  # noqa: SIM905


def write_atomically(path: Path, data: bytes) -> None:
    """Makes `data` the content of `path`, for its owner alone. After an `OSError` the old file is intact.

    A link is followed. A pipe or a device is written to, and never replaced.
    """
    if _is_stream(path):
        with path.open("ab") as stream:
            stream.write(data)
    else:
        _replace(_writable_target(path), io.BytesIO(data))


@contextmanager
def atomic_writer(path: Path) -> Iterator[IO[bytes]]:
    """Yields a seekable file whose content atomically replaces `path` if the block succeeds.

    A path that cannot be written raises before the block. Until the block ends the file has no name, so
    even a killed process leaves nothing behind.
    """
    if _is_stream(path):
        with path.open("ab") as stream, tempfile.TemporaryFile() as spool:
            yield spool
            spool.seek(0)
            shutil.copyfileobj(spool, stream)
        return
    check_writable(path)  # on Windows, `tempfile` would go on trying names in a folder that refuses it
    target = _writable_target(path)
    with tempfile.TemporaryFile(dir=target.parent) as spool:
        yield spool
        spool.seek(0)
        _replace(target, spool)


def retry_while_locked(move: Callable[[Path], Path], target: Path) -> Path:
    """Calls a path's `rename` or `replace`. Windows refuses those while a virus scanner reads a new file."""
    for delay_s in _LOCK_RETRY_DELAYS_S:
        with suppress(PermissionError):
            return move(target)
        time.sleep(delay_s)
    return move(target)


def check_writable(path: Path) -> None:
    """Raises the `OSError` that replacing the file would, and changes nothing. A pipe is not opened."""
    if path.is_dir() or not _is_stream(path):
        with _part_file(_writable_target(path)):
            pass


def format_suffix(path: Path) -> str:
    """Returns the lower-case suffix, such as ".mp3", or "" if it names no format, as in "a.tmp"."""
    suffix = path.suffix.lower()
    return suffix if _EXTENSION.fullmatch(suffix) and suffix not in _NO_FORMAT else ""


@contextmanager
def signals_deferred() -> Iterator[None]:
    """Holds back Ctrl+C, SIGTERM and SIGHUP until the block ends. It works on the main thread only."""
    received: list[int] = []
    numbers = _ENDING_SIGNALS if threading.current_thread() is threading.main_thread() else []
    handlers = {each: signal.signal(each, lambda number, _: received.append(number)) for each in numbers}
    try:
        yield
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
        for number in received:
            signal.raise_signal(number)


def _is_stream(path: Path) -> bool:
    """Whether the path is a pipe or a device.

    /dev/stdout counts even when it leads to a file, which the shell has open and may be appending to.
    """
    return path.exists() and (not path.is_file() or path.parent in _DESCRIPTOR_FOLDERS)


def _writable_target(path: Path) -> Path:
    target = Path(os.path.realpath(path))
    with suppress(FileNotFoundError):
        target.open("r+b").close()  # renaming would ignore that the file is read-only
    return target


def _replace(target: Path, content: IO[bytes]) -> None:
    with _part_file(target) as part:
        shutil.copyfileobj(content, part)
        part.flush()
        os.fsync(part.fileno())
        part.close()  # Windows renames no open file
        retry_while_locked(Path(part.name).replace, target)


@contextmanager
def _part_file(target: Path) -> Iterator[IO[bytes]]:
    """A new private file beside `target`, which is deleted unless the block renames it."""
    path = target.with_name(f".voicedesk-{os.urandom(6).hex()}.part")
    with signals_deferred():
        try:
            with open(path, "xb", opener=lambda name, flags: os.open(name, flags, _PRIVATE)) as file:
                yield file
        finally:
            with suppress(OSError):
                path.unlink()
