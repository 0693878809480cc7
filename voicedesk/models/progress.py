"""How far an install has come."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

InstallPhase = Literal["download", "verify", "build", "calibrate", "check", "copy"]
REPORT_INTERVAL_S = 0.1
_RATE_WINDOW_S = 15.0
_MIN_RATE_WINDOW_S = 1.0


@dataclass(frozen=True)
class Progress:
    """The progress of one phase of an install, for the whole model. A `total` of 0 means unknown."""

    model: str
    phase: InstallPhase
    done: int
    total: int
    per_s: float = field(default=0.0, compare=False)
    """The recent rate, in units of `done` a second. 0 until it is known."""

    @property
    def counts_bytes(self) -> bool:
        return self.phase in ("download", "verify", "copy")

    @property
    def is_known(self) -> bool:
        """Whether there is a fraction to show. A child process reports none until it has started."""
        return bool(self.total and (self.done or self.counts_bytes))

    @property
    def left_s(self) -> float | None:
        """The estimated seconds left in this phase, if the rate is known."""
        return max(self.total - self.done, 0) / self.per_s if self.per_s else None


class Meter:
    """Reports one phase: its start, its end, and at most ten steps a second in between."""

    def __init__(
        self, on_progress: Callable[[Progress], None], model: str, phase: InstallPhase, total: int
    ) -> None:
        self._on_progress = on_progress
        self._start = Progress(model, phase, 0, total)
        self._reported: int | None = None
        self._due_s = float("-inf")
        self._recent: deque[tuple[float, int]] = deque()

    def reach(self, done: int) -> None:
        """Records the amount done, and reports it if a report is due."""
        now_s = time.monotonic()
        if done != self._reported and (now_s >= self._due_s or done == self._start.total):
            self._reported, self._due_s = done, now_s + REPORT_INTERVAL_S
            self._on_progress(replace(self._start, done=done, per_s=self._rate(now_s, done)))

    def _rate(self, now_s: float, done: int) -> float:
        if self._recent and done < self._recent[-1][1]:  # a file was begun again
            self._recent.clear()
        self._recent.append((now_s, done))
        while len(self._recent) > 2 and now_s - self._recent[1][0] > _RATE_WINDOW_S:
            self._recent.popleft()
        then_s, earlier = self._recent[0]
        return (done - earlier) / (now_s - then_s) if now_s - then_s >= _MIN_RATE_WINDOW_S else 0.0


def format_size(size_bytes: int) -> str:
    if size_bytes >= 999_500_000:
        return f"{size_bytes / 1e9:.1f} GB"
    if size_bytes >= 999_500:
        return f"{size_bytes / 1e6:.0f} MB"
    return f"{size_bytes / 1e3:.0f} kB"
