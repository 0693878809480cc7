"""Calling a function in a child process, whose crash or memory cannot hurt the program.

The parent sends a pickled job and keeps the pipe open; the child quits when that pipe closes. The child
sends back pickled reports and then its outcome. Whatever else it prints goes to a log file.
"""

import errno
import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from voicedesk.cancel import CancelToken
from voicedesk.desktop.executable import child_command
from voicedesk.errors import VoicedeskError

Result = TypeVar("Result")
Report = Callable[[Any], None]


class ChildFailure(Exception):
    """The child crashed, or raised something that nobody foresaw. The message completes "It ..."."""

    def __init__(self, message: str, crashed: bool = False) -> None:
        super().__init__(message)
        self.crashed = crashed


@dataclass(frozen=True)
class _Outcome:
    result: Any = None
    failure: Exception | None = None


def call_in_child(
    job: Callable[[Report], Result], on_report: Report, log: Path, cancel: CancelToken
) -> Result:
    """Returns the result of `job`, run in a new process. It, its reports and its result must pickle."""
    with _start(log) as child, cancel.calling(child.kill):
        try:
            outcome = _follow(child, job, on_report)
            if outcome is None:
                cancel.check()
                status = child.wait()
                cause = (
                    f"exit status {status}"
                    if status >= 0
                    else f"{signal.strsignal(-status)}, signal {-status}"
                )
                raise ChildFailure(f"crashed ({cause})", crashed=True)
        finally:
            child.kill()
    if outcome.failure:
        raise outcome.failure
    result: Result = outcome.result
    return result


def _start(log: Path) -> "subprocess.Popen[bytes]":
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as errors:
        return subprocess.Popen(
            child_command("job", "-c", f"import {__name__}; {__name__}.serve()"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )


def _follow(child: "subprocess.Popen[bytes]", job: object, on_report: Report) -> _Outcome | None:
    """Sends the job and passes on its reports. Returns None if the child ends with no outcome."""
    assert child.stdin
    assert child.stdout
    with suppress(OSError):  # the child has ended; Windows raises no BrokenPipeError for that
        os.write(child.stdin.fileno(), pickle.dumps(job))
    while True:
        try:
            message = pickle.load(child.stdout)
        except (EOFError, pickle.UnpicklingError):
            return None
        if isinstance(message, _Outcome):
            return message
        on_report(message)


def serve() -> None:
    """Runs one job from standard input: the entry point of the child."""
    faulthandler.enable()
    # Libraries print, and start programs of their own, so the pipes move out of their way.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    job = pickle.load(requests)
    threading.Thread(target=_quit_with_parent, args=[requests.fileno()], daemon=True).start()

    def send(message: object) -> None:
        replies.write(pickle.dumps(message))
        replies.flush()

    try:
        send(_Outcome(job(send)))
    except Exception as error:
        traceback.print_exc()
        send(_Outcome(failure=_for_parent(error)))


def _quit_with_parent(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(1)


def _for_parent(error: Exception) -> Exception:
    """Returns a plain copy of the error, whose own class might need an engine's libraries to unpickle."""
    if isinstance(error, VoicedeskError):
        return VoicedeskError(str(error))
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return OSError(error.errno, error.strerror)
    return ChildFailure(f"failed ({f'{type(error).__name__}: {error}'.splitlines()[0][:200]})")
