"""Deferring the visible and audible effects of speculative work until the request is final."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Target = TypeVar("Target")


class Gate(Generic[Target]):
    """Queues calls until it is opened with a target, and then makes them on that, in order."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._queued: list[Callable[[Target], object]] = []
        self._target: Target | None = None

    def send(self, call: Callable[[Target], object]) -> None:
        """Makes the call on the target now if the gate is open, or else when it opens."""
        with self._lock:
            if self._target is None:
                self._queued.append(call)
            else:
                call(self._target)

    def open(self, target: Target) -> None:
        with self._lock:
            while self._queued:
                self._queued.pop(0)(target)
            self._target = target
