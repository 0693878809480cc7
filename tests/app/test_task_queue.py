import threading
from contextlib import closing

import pytest

from tests.support.devices import wait_until
from voicedesk.app.task_queue import Task, TaskQueue
from voicedesk.errors import VoicedeskError


class Bench:
    """A queue whose tasks each run until they are told to finish."""

    def __init__(self):
        self.started, self.stopped, self.states, self._finish = [], [], {}, {}
        self.queue = TaskQueue(self._note, lambda task, *outcome: self.stopped.append((task.key, *outcome)))

    def add(self, *keys):
        for key in keys:
            self._finish[key] = threading.Event()
            self.queue.add(Task(key, "install"), lambda cancel, key=key: self._work(key, cancel))

    def finish(self, key):
        self._finish[key].set()

    def expect(self, **states):
        wait_until(lambda: self.states == states)
        if running := [key for key, state in states.items() if state == "running"]:
            wait_until(lambda: self.started[-1:] == running)

    def _work(self, key, cancel):
        self.started.append(key)
        while not self._finish[key].is_set():
            cancel.sleep(0.005)
        if key == "bad":
            raise VoicedeskError("It failed.")

    def _note(self, tasks):
        self.states = {task.key: task.state for task in tasks}


@pytest.fixture
def bench():
    with closing((bench := Bench()).queue):
        yield bench


def test_a_paused_task_lets_the_next_by_and_keeps_its_place(bench):
    bench.add("a", "b", "c")
    bench.expect(a="running", b="waiting", c="waiting")
    bench.queue.pause("a")
    bench.expect(a="paused", b="running", c="waiting")
    bench.queue.resume("a")
    bench.finish("b")
    bench.expect(a="running", c="waiting")
    assert bench.stopped == [("a", "", False), ("b", "", True)]


def test_a_failure_or_a_cancel_holds_up_no_other(bench):
    bench.add("bad", "never", "a", "b")
    bench.queue.cancel("never")
    bench.finish("bad")
    bench.expect(a="running", b="waiting")
    bench.queue.cancel("a")
    bench.expect(b="running")
    assert bench.started == ["bad", "a", "b"]
    assert bench.stopped == [("bad", "It failed.", False), ("a", "", False)]


def test_a_quick_pause_and_resume_runs_it_again(bench):
    bench.add("a")
    bench.expect(a="running")
    bench.queue.pause("a")
    bench.queue.resume("a")
    wait_until(lambda: bench.started == ["a", "a"])
    bench.finish("a")
    bench.expect()
