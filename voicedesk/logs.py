"""The log file. It holds failures, and never what was said.

Any text may quote the conversation: an exception's message, a tool's answer, a file's name. So a line keeps
only what stands in the source code, numbers, and values that are marked `Public`.
"""

import copy
import logging
import os
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from voicedesk import paths

MAX_FILE_BYTES, OLDER_FILES = 1_000_000, 2

_log = logging.getLogger("voicedesk")


class Public(str):
    """Text that cannot have come from a conversation, such as the name of a device or a model."""


def file() -> Path:
    return paths.logs() / "voicedesk.log"


def start() -> None:
    """Sends voicedesk's log records to the rotating log file."""
    with suppress(OSError):  # a read-only home is no reason not to run
        paths.logs().mkdir(parents=True, exist_ok=True)
    logging.raiseExceptions = False
    handler = RotatingFileHandler(file(), "a", MAX_FILE_BYTES, OLDER_FILES, "utf-8", delay=True)
    handler.setFormatter(_RedactingFormatter("%(asctime)s %(name)s %(message)s"))
    _log.addHandler(handler)


def log_uncaught() -> None:
    """Logs uncaught exceptions as well as printing them, since the window may have no terminal."""

    def in_main_thread(kind: type[BaseException], error: BaseException, trace: object) -> None:
        _log.error("Uncaught failure", exc_info=error)
        sys.__excepthook__(kind, error, error.__traceback__)

    def in_other_thread(failure: threading.ExceptHookArgs) -> None:
        _log.error("A thread died", exc_info=failure.exc_value)
        threading.__excepthook__(failure)

    sys.excepthook, threading.excepthook = in_main_thread, in_other_thread


class _RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else record.msg
        safe = copy.copy(record)  # other handlers share the record
        safe.exc_info = safe.exc_text = None
        safe.msg = record.msg if isinstance(record.msg, str) else _redact(record.msg)
        if isinstance(record.args, Mapping):
            safe.args = {key: _redact(value) for key, value in record.args.items()}
        else:
            safe.args = tuple(map(_redact, record.args or ()))
        stack = _stack(error, set()) if isinstance(error, BaseException) else ()
        return "\n".join([super().format(safe), *stack])


def _redact(value: object) -> object:
    if isinstance(value, Public | int | float | None):
        return value
    if isinstance(value, OSError) and value.errno:
        return f"<{type(value).__name__} {value.errno}: {os.strerror(value.errno)}>"
    return f"<{type(value).__name__}>"


def _stack(error: BaseException, seen: set[int]) -> Iterator[str]:
    """Yields the lines of a traceback and of its causes, without their messages."""
    seen.add(id(error))
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for cause in (error.__cause__ or error.__context__, *members):
        if cause is not None and id(cause) not in seen:
            yield from _stack(cause, seen)
    for frame in traceback.extract_tb(error.__traceback__):
        yield f"  {'/'.join(Path(frame.filename).parts[-3:])}:{frame.lineno} in {frame.name}"
    yield f"  raised {_redact(error)}"
