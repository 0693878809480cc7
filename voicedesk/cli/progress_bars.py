"""Showing an install's progress on standard error."""

import sys
import time
from collections.abc import Iterator
from typing import NoReturn, Self

from tqdm import tqdm

from voicedesk.cli.console import warn
from voicedesk.models.progress import Progress, format_size

_PHASES = {
    "download": "downloading",
    "verify": "verifying",
    "build": "converting",
    "calibrate": "converting to four bits (takes several minutes)",
    "check": "testing",
    "copy": "copying",
}
_LOG_INTERVAL_S = 10


class ProgressBars:
    """One bar for each phase of each model. A file or a pipe gets a plain line now and then instead."""

    def __init__(self) -> None:
        self._bar: tqdm[NoReturn] | None = None
        self._title, self._line_due_s = "", 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def show(self, progress: Progress) -> None:
        title = ": ".join(filter(None, [progress.model, _PHASES[progress.phase]]))
        if title != self._title:
            self.close()
            self._title, self._line_due_s = title, 0.0
        if sys.stderr.isatty():
            if self._bar is None:
                self._bar = _new_bar(title, progress)
            self._bar.update(progress.done - self._bar.n)
        elif (now_s := time.monotonic()) >= self._line_due_s:
            warn(", ".join([title, *_amounts(progress)]) if self._line_due_s else title)
            self._line_due_s = now_s + _LOG_INTERVAL_S

    def warn(self, text: str) -> None:
        self.close()
        warn(text)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar, self._title = None, ""


def _amounts(progress: Progress) -> Iterator[str]:
    if progress.counts_bytes:
        yield f"{format_size(progress.done)} of {format_size(progress.total)}"
        if progress.per_s:
            yield f"{format_size(int(progress.per_s))}/s"
    elif progress.is_known:
        yield f"{progress.done / progress.total:.0%}"
    if progress.left_s:
        yield f"{tqdm.format_interval(progress.left_s)} left"


def _new_bar(title: str, progress: Progress) -> "tqdm[NoReturn]":
    layout = None if progress.counts_bytes else "{l_bar}{bar}| [{elapsed}<{remaining}]"
    return tqdm(
        desc=title,
        total=progress.total,
        initial=progress.done,
        unit="B",
        unit_scale=True,
        bar_format=layout if progress.total else "{desc}",
    )
