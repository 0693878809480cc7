"""The thread that runs graphs. One at a time is faster than several that fight over the cores."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeVar

from voicedesk.cancel import Cancelled, CancelToken

Steps = Iterator[object]
"""A job. Each `next` is one short step, after which something more urgent may go first."""

_T = TypeVar("_T")
_this_thread = threading.local()


class Priority(IntEnum):
    """A job's urgency. A lower number goes first."""

    CLOSE = 0
    HANDS_FREE = 1
    VOICE = 2
    CHAT = 3
    RECOGNITION = 4
    BACKGROUND = 5


@dataclass
class _Job:
    priority: Priority
    steps: Steps
    cancel: CancelToken
    on_error: Callable[[Exception], None]
    changed: threading.Condition
    """Notified when the job can go on."""
    waits_for: threading.Event | None = None

    @property
    def is_ready(self) -> bool:
        return not self.waits_for or self.waits_for.is_set() or self.cancel.cancelled


class Worker:
    """Runs jobs a step at a time, by priority. Those of one priority run to their end, in order."""

    def __init__(self) -> None:
        self._queues: dict[Priority, deque[_Job]] = {priority: deque() for priority in Priority}
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._work, name="inference", daemon=True)
        self._thread.start()

    def submit(
        self, priority: Priority, steps: Steps, cancel: CancelToken, on_error: Callable[[Exception], None]
    ) -> None:
        with self._changed:
            self._queues[priority].append(_Job(priority, steps, cancel, on_error, self._changed))
            self._changed.notify()

    def close(self) -> None:
        """Waits for the current step, and drops the rest."""
        self.submit(Priority.CLOSE, iter(()), CancelToken(), lambda error: None)
        self._thread.join()

    def _work(self) -> None:
        while self._step(self._next_job()):
            pass

    def _next_job(self) -> _Job:
        with self._changed:
            while not (ready := [jobs[0] for jobs in self._queues.values() if jobs and jobs[0].is_ready]):
                self._changed.wait()
            return ready[0]

    def _step(self, job: _Job) -> bool:
        _this_thread.job = job
        try:
            job.cancel.check()
            next(job.steps)
            return True
        except (StopIteration, Cancelled):
            pass
        except Exception as error:
            job.on_error(error)
        finally:
            _this_thread.job = None
        self._queues[job.priority].popleft()
        return job.priority is not Priority.CLOSE


def awaited(future: Future[_T], cancel: CancelToken) -> Generator[None, None, _T]:
    """Returns the future's result. In a job it yields once, and other priorities run meanwhile."""
    done = threading.Event()
    changed = _park_until(done)

    def wake(*_: object) -> None:
        done.set()
        if changed:
            with changed:
                changed.notify()

    future.add_done_callback(wake)
    try:
        with cancel.calling(wake):
            if changed:
                yield
            done.wait()
        cancel.check()
        return future.result()
    finally:
        future.cancel()


def _park_until(done: threading.Event) -> threading.Condition | None:
    """Suspends this thread's job until `done`. Returns the condition to notify then, or None if no job."""
    job: _Job | None = getattr(_this_thread, "job", None)
    if job:
        job.waits_for = done
    return job.changed if job else None
