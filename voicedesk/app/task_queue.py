"""A queue of long tasks on models, run one at a time on a thread of its own."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal

from voicedesk.cancel import CancelToken
from voicedesk.errors import explain
from voicedesk.models.catalogue import Model

Work = Callable[[CancelToken], None]
"""A task's body. Pausing cancels it and resuming calls it again, so it must pick up what is on disk."""


@dataclass(frozen=True)
class Task:
    key: str
    kind: Literal["install", "verify", "measure", "import", "move"]
    models: tuple[Model, ...] = ()
    state: Literal["waiting", "running", "paused"] = "waiting"


@dataclass
class _Entry:
    task: Task
    work: Work
    attempt: CancelToken


class TaskQueue:
    """Runs tasks in order. A paused one keeps its place and lets others by. Only `close` blocks.

    `on_stopped` follows each spell of work, with the problem if it failed, and whether it came to its end.
    """

    def __init__(
        self, on_change: Callable[[tuple[Task, ...]], None], on_stopped: Callable[[Task, str, bool], None]
    ) -> None:
        self._on_change, self._on_stopped = on_change, on_stopped
        self._entries: dict[str, _Entry] = {}
        self._lock = threading.RLock()
        self._thread = ThreadPoolExecutor(1, "installing")
        self._closed = False

    @property
    def tasks(self) -> tuple[Task, ...]:
        with self._lock:
            return tuple(entry.task for entry in self._entries.values())

    def find(self, key: str) -> Task | None:
        return next((task for task in self.tasks if task.key == key), None)

    def add(self, task: Task, work: Work) -> None:
        """Queues a task, in place of any with the same key."""
        with self._lock:
            if earlier := self._entries.get(task.key):
                earlier.attempt.cancel()
            self._entries[task.key] = entry = _Entry(task, work, CancelToken())
            self._enter(entry, task.state)

    def pause(self, key: str) -> None:
        with self._lock:
            if entry := self._entries.get(key):
                entry.attempt.cancel()
                self._enter(entry, "paused")

    def resume(self, key: str) -> None:
        with self._lock:
            if (entry := self._entries.get(key)) and entry.task.state == "paused":
                self._enter(entry, "waiting")

    def cancel(self, key: str) -> None:
        with self._lock:
            if entry := self._entries.pop(key, None):
                entry.attempt.cancel()
                self._on_change(self.tasks)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for entry in self._entries.values():
                entry.attempt.cancel()
        self._thread.shutdown(cancel_futures=True)

    def _enter(self, entry: _Entry, state: Literal["waiting", "running", "paused"]) -> None:
        entry.task = replace(entry.task, state=state)
        if not self._closed:
            self._on_change(self.tasks)
            if state == "waiting":
                self._thread.submit(self._run_next)

    def _run_next(self) -> None:
        with self._lock:
            entry = next((each for each in self._entries.values() if each.task.state == "waiting"), None)
            if not entry or self._closed:
                return
            entry.attempt = attempt = CancelToken()
            self._enter(entry, "running")
        problem, finished = "", False
        try:
            entry.work(attempt)
            finished = True
        except Exception as error:
            problem = "" if attempt.cancelled else explain(error)
        with self._lock:
            if (finished or problem) and self._entries.get(entry.task.key) is entry:
                self.cancel(entry.task.key)
        if not self._closed:
            self._on_stopped(entry.task, problem, finished)
