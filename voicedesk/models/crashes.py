"""Noticing that the last run crashed, so that this one can say so, and stay clear of a driver that did it."""

import faulthandler
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from voicedesk import paths


def watch(backends: Collection[str]) -> None:
    """From now on, a fatal signal leaves its stacks in the log, under a line that names the backends."""
    with suppress(OSError):
        _log().parent.mkdir(parents=True, exist_ok=True)
        file = _log().open("w")  # faulthandler keeps it open
        print(*backends, file=file, flush=True)
        faulthandler.enable(file)


def last_crash() -> tuple[list[str], Path] | None:
    """The backends in use, and where the stacks now are. A kill or a power cut writes none."""
    with suppress(OSError):
        backends, _, stacks = _log().read_text(errors="replace").partition("\n")
        if _is_fatal(stacks):
            return backends.split(), _keep(_log())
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
