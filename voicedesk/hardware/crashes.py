"""The crash log, from which the next run learns that this one crashed, and what it was doing.

Each process has a file of its own: a line of JSON that says what it is doing, and below that the stacks that
`faulthandler` writes on a fatal signal. A clean exit deletes it. One with stacks is kept as crash.log.
"""

import atexit
import faulthandler
import json
import os
import threading
from collections.abc import Collection, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TextIO

import psutil

from voicedesk import paths
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.results import Trial
from voicedesk.runtime.crash_marker import crashed_on_accelerator

_REPEAT_WITHIN_S = 7 * 24 * 3600


@dataclass(frozen=True)
class Crash:
    """An earlier run's crash."""

    log: Path
    notices: list[str]
    """A sentence for each backend that has been turned off because of it."""


class _OwnLog:
    """This process's file. It is opened on first use."""

    def __init__(self) -> None:
        self.name = f"run-{os.getpid()}-{os.urandom(4).hex()}.log"
        self._activity: dict[str, list[str]] = {"backends": [], "loading": []}
        self._file: TextIO | None = None
        self._lock = threading.Lock()
        self._has_faulthandler = False
        atexit.register(self.close)

    def note(self, **activity: list[str]) -> None:
        with self._lock, suppress(OSError):
            self._activity |= activity
            file = self._open(paths.logs() / self.name)
            file.seek(0)
            file.truncate()
            print(json.dumps(self._activity), file=file, flush=True)

    def _open(self, path: Path) -> TextIO:
        if not self._file or self._file.name != str(path):
            self.close()
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("w")
            if not faulthandler.is_enabled():  # a program that embeds voicedesk keeps its own
                faulthandler.enable(self._file)
                self._has_faulthandler = True
        return self._file

    def close(self) -> None:
        """Deletes the file, and gives `faulthandler` back."""
        if self._has_faulthandler:
            faulthandler.disable()
        file, self._file, self._has_faulthandler = self._file, None, False
        if file:
            with suppress(OSError):
                file.close()
                Path(file.name).unlink()


_own_log = _OwnLog()
_backends_by_user: dict[Hashable, Collection[str]] = {}


def watch(backends: Collection[str] = (), user: Hashable = None) -> None:
    """Logs any fatal signal from now on. `backends` are those that `user` runs on, besides the reference."""
    _backends_by_user[user] = backends
    _own_log.note(backends=sorted({*chain(*_backends_by_user.values())}))


def stop_watching(user: Hashable) -> None:
    """Ends a `watch`. After the last one, a crash of a program that embeds voicedesk is its own affair."""
    _backends_by_user.pop(user, None)
    if _backends_by_user:
        _own_log.note(backends=sorted({*chain(*_backends_by_user.values())}))
    else:
        _own_log.close()


@contextmanager
def loading(model_ids: Collection[str]) -> Iterator[None]:
    """If the process dies in this block, even by a kill, these models get a smoke test at the next start."""
    _own_log.note(loading=sorted(model_ids))
    try:
        yield
    finally:
        _own_log.note(loading=[])


def collect(measurements: Measurements) -> list[Crash]:
    """Returns the crashes that no run has reported yet, and records what follows from them.

    A kill or a power cut is no crash. The logs of processes that are still running are left alone.
    """
    crashes = []
    for path in paths.logs().glob("run-*.log"):
        # Another process may be collecting too. Only one can move or delete the file.
        with suppress(OSError, ValueError, LookupError):
            first_line, _, stacks = path.read_text(errors="replace").partition("\n")
            if _is_running(path) and "Fatal Python error" not in stacks:
                continue
            at_s = path.stat().st_mtime
            if log := path.with_name("crash.log") if _is_fatal(stacks) else None:
                path.replace(log)
            else:
                path.unlink()
            activity = json.loads(first_line)
            measurements.require_smoke_tests(activity["loading"])
            if log:
                blamed = (_blame(each, at_s, stacks, log, measurements) for each in activity["backends"])
                crashes.append(Crash(log, [notice for notice in blamed if notice]))
    return crashes


def _blame(backend: str, at_s: float, stacks: str, log: Path, measurements: Measurements) -> str:
    """Turns the backend off, and returns a notice, if the crash was in its work or its second in a week.

    A driver's own threads leave no Python stack, so their crashes show only by coming again.
    """
    earlier_s = measurements.note_crash(backend, at_s)
    if crashed_on_accelerator(stacks):
        problem = f"voicedesk crashed while using the {backend} backend; see {log}."
    elif abs(at_s - earlier_s) < _REPEAT_WITHIN_S:
        problem = f"voicedesk crashed twice with the {backend} backend on; see {log}."
    else:
        return ""
    measurements.add_trial(None, backend, Trial(problem))
    return f"{problem} It stays off until the hardware is tested again."


def _is_running(log: Path) -> bool:
    pid = int(log.name.split("-")[1])
    return log.name == _own_log.name if pid == os.getpid() else bool(psutil.pid_exists(pid))


def _is_fatal(stacks: str) -> bool:
    """Whether an ended process's stacks show a crash. Windows also logs exceptions that a driver handles."""
    return "Fatal Python error" in stacks or (os.name == "nt" and "access violation" in stacks)
