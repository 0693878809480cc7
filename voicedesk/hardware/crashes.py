"""Noticing that the last run crashed, so that this one can say so, and stay clear of a driver that did it."""

import faulthandler
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from voicedesk import paths
from voicedesk.runtime.crash_marker import crashed_on_accelerator


@dataclass(frozen=True)
class Crash:
    backends: list[str]
    """The accelerators that had models loaded."""
    on_accelerator: bool
    """Whether the thread that crashed was working on one."""
    at_s: float
    """In Unix time."""
    log: Path


def watch(backends: Collection[str]) -> None:
    """From now on, a fatal signal leaves its stacks in the log, under a line that names the backends."""
    with suppress(OSError):
        _log().parent.mkdir(parents=True, exist_ok=True)
        file = _log().open("w")  # faulthandler keeps it open
        print(*backends, file=file, flush=True)
        faulthandler.enable(file)


def last_crash() -> Crash | None:
    """A crash since `watch`, given only once. A kill or a power cut is none."""
    with suppress(OSError):
        backends, _, stacks = _log().read_text(errors="replace").partition("\n")
        if _is_fatal(stacks):
            at_s = _log().stat().st_mtime
            return Crash(backends.split(), crashed_on_accelerator(stacks), at_s, _keep(_log()))
    return None


@contextmanager
def watching_window() -> Iterator[Path | None]:
    """For a crash on no backend in particular. Gives the stacks of the last window, if that one crashed."""
    log, earlier, file = paths.logs() / "window.log", None, None
    with suppress(OSError):
        if _is_fatal(log.read_text(errors="replace")):
            earlier = _keep(log)
    with suppress(OSError):
        log.parent.mkdir(parents=True, exist_ok=True)
        faulthandler.enable(file := log.open("w"))
    try:
        yield earlier
    finally:
        if file:
            faulthandler.disable()
            with suppress(OSError):
                file.close()
                log.unlink()


def _is_fatal(stacks: str) -> bool:
    """Windows also reports exceptions that a driver goes on to handle."""
    return "Fatal Python error" in stacks or (os.name == "nt" and "access violation" in stacks)


def _keep(log: Path) -> Path:
    return log.replace(log.with_name("crash.log"))


def _log() -> Path:
    return paths.logs() / "backends.log"
