"""How much of the processor other programs use, which decides whether a timing can be trusted."""

import os
import time
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import psutil

# Shares of the cores that this process may use. The gap keeps a steady load from causing retries.
DISTURBING_LOAD = 0.25
QUIET_LOAD = 0.15
_MIN_SPAN_S = 1.0  # the system counts in hundredths of a second
_SAMPLE_S = 0.3
_BUSY_STATES = ("user", "nice", "system", "irq", "softirq", "steal")  # the last is another virtual machine


@dataclass(frozen=True)
class _Reading:
    at_s: float
    others_s: float
    """The CPU time that other programs have had so far, averaged over the cores."""


class LoadMeter:
    """Watches other programs' share of the processor while this process does timed work."""

    def __init__(self) -> None:
        self._readings = [_read()]

    def mark(self) -> None:
        """Ends a step of the work, so that a burst during it is not averaged away."""
        self._readings.append(_read())

    def peak(self) -> float:
        """Returns the highest share, from 0 to 1, in any run of steps so far."""
        self.mark()
        spans = [(a, b) for a, b in combinations(self._readings, 2) if b.at_s - a.at_s >= _MIN_SPAN_S]
        return max(
            (b.others_s - a.others_s) / max(b.at_s - a.at_s, _SAMPLE_S)
            for a, b in spans or [(self._readings[0], self._readings[-1])]
        )


def disturbs(load: float) -> bool:
    """Whether a timing taken under this load, from 0 to 1, should be distrusted."""
    return load > DISTURBING_LOAD


def is_busy() -> bool:
    """Whether a timing that began now might be disturbed. It watches for a moment."""
    meter = LoadMeter()
    time.sleep(_SAMPLE_S)
    return meter.peak() > QUIET_LOAD


def _read() -> _Reading:
    cores = _cores()
    busy_s = sum(getattr(core, state, 0.0) for core in cores for state in _BUSY_STATES)
    return _Reading(time.monotonic(), (busy_s - time.process_time()) / len(cores))


def _cores() -> list[Any]:
    """Returns the CPU times of the cores that this process may run on."""
    cores = psutil.cpu_times(percpu=True)
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(cores))
    return [core for number, core in enumerate(cores) if number in allowed] or cores
