"""Running other programs. Standard output belongs to results, so set-up talks on standard error."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NoReturn

from voicedesk.errors import VoicedeskError

ROOT = Path(__file__).resolve().parents[1]


def report(message: str) -> None:
    print(f"run: {message}", file=sys.stderr, flush=True)


def run_step(*command: str | Path, cwd: Path | None = None, log: IO[bytes] | None = None) -> int:
    """Runs a step of the set-up and returns its exit code."""
    step = subprocess.Popen(command, cwd=cwd, stdout=log or sys.stderr, stderr=log)
    try:
        return step.wait()
    finally:  # if we are interrupted, the step is asked to stop: a killed package manager leaves a mess
        step.terminate()
        step.wait()


def require(*command: str | Path, otherwise: str, cwd: Path | None = None, quiet: bool = True) -> None:
    """Runs a step that must succeed. A quiet step's output is shown only if it fails."""
    with TemporaryFile() as log:
        if run_step(*command, cwd=cwd, log=log if quiet else None) != 0:
            log.seek(0)
            sys.stderr.buffer.write(log.read())
            raise VoicedeskError(otherwise)


def exec_command(*command: str | Path) -> NoReturn:
    """Replaces this process, so that signals and the exit code are the command's own."""
    if sys.platform == "win32":  # whose exec would return to the prompt while the command still runs
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def unwind_on_termination() -> None:
    """Turns SIGTERM into an exception, so that a `kill` ends the running step too."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
