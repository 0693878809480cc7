"""Cancelling work from another thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Cancelled(Exception):
    """Unwinds work that nobody wants any more. It is not a failure."""


class CancelToken:
    """A thread-safe request to stop. Cancelling a token cancels its children too, but not its parent."""

    def __init__(self, parent: "CancelToken | None" = None) -> None:
        self._event = threading.Event()
        self._lock = threading.Lock()
        self._callbacks: list[Callable[[], None]] = []
        if parent:
            parent._add(self.cancel)

    @property
    def cancelled(self) -> bool:
        return self._event.is_set()

    def cancel(self) -> None:
        with self._lock:
            self._event.set()
            callbacks = list(self._callbacks)
        for callback in callbacks:
            callback()

    def check(self) -> None:
        """Raises `Cancelled` if the token is cancelled."""
        if self.cancelled:
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        """Waits, and raises `Cancelled` as soon as the token is cancelled."""
        if self._event.wait(seconds):
            raise Cancelled

    @contextmanager
    def calling(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Calls `interrupt` if the token is cancelled before the block ends."""
        self._add(interrupt)
        try:
            yield
        finally:
            with self._lock:
                self._callbacks.remove(interrupt)

    def _add(self, callback: Callable[[], None]) -> None:
        with self._lock:
            self._callbacks.append(callback)
            too_late = self.cancelled
        if too_late:
            callback()
