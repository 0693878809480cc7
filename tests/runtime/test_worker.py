import contextlib
import threading
from concurrent.futures import Future

import pytest

from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.runtime.worker import Priority, Worker, awaited

PATIENCE_S = 60


class Harness:
    """A worker, and a log of what its jobs did and how they failed."""

    def __init__(self):
        self.worker, self.log = Worker(), []

    def submit(self, priority, steps, cancel=None):
        self.worker.submit(priority, steps, cancel or CancelToken(), self.log.append)

    def steps(self, *names):
        return map(self.log.append, names)

    @contextlib.contextmanager
    def held(self):
        """Keeps the worker busy during the block, and waits after it until every job has run."""
        release = threading.Event()
        self.submit(Priority.VOICE, map(release.wait, [PATIENCE_S]))
        yield
        done = threading.Event()
        self.submit(Priority.BACKGROUND, (done.set() for _ in range(1)))
        release.set()
        assert done.wait(PATIENCE_S)


@pytest.fixture
def harness():
    harness = Harness()
    yield harness
    harness.worker.close()


def test_jobs_run_by_priority(harness):
    order = [Priority.VOICE, Priority.CHAT, Priority.RECOGNITION, Priority.BACKGROUND]
    with harness.held():
        for priority in reversed(order):
            harness.submit(priority, harness.steps(priority))
    assert harness.log == order


def test_jobs_of_one_priority_run_whole_and_in_order(harness):
    with harness.held():
        for job in "abc":
            harness.submit(Priority.CHAT, harness.steps(f"{job}1", f"{job}2"))
    assert harness.log == ["a1", "a2", "b1", "b2", "c1", "c2"]


def test_an_urgent_job_cuts_in_between_steps(harness):
    def writing():
        harness.submit(Priority.VOICE, harness.steps("speak", "speak on"))
        yield from harness.steps("write", "write on")

    with harness.held():
        harness.submit(Priority.CHAT, writing())
    assert harness.log == ["write", "speak", "speak on", "write on"]


def test_all_jobs_share_one_thread_that_is_not_the_callers(harness):
    def job():
        yield harness.log.append(threading.get_ident())

    with harness.held():
        harness.submit(Priority.CHAT, job())
        harness.submit(Priority.RECOGNITION, job())
    assert harness.log[0] == harness.log[1] != threading.get_ident()


def test_a_job_cancelled_while_it_waits_never_starts(harness):
    cancel = CancelToken()
    with harness.held():
        harness.submit(Priority.CHAT, harness.steps("unwanted"), cancel)
        harness.submit(Priority.CHAT, harness.steps("wanted"))
        cancel.cancel()
    assert harness.log == ["wanted"]


def test_a_job_cancelled_in_a_step_takes_no_other_and_cleans_up(harness):
    cancel = CancelToken()

    def job():
        try:
            yield cancel.cancel()
            harness.log.append("unwanted")
        finally:
            harness.log.append("cleaned up")

    with harness.held():
        harness.submit(Priority.CHAT, job(), cancel)
    assert harness.log == ["cleaned up"]


@pytest.mark.parametrize(("error", "reported"), [(ValueError("bad"), True), (Cancelled(), False)])
def test_a_failure_but_not_a_cancellation_is_reported_and_other_jobs_go_on(harness, error, reported):
    def job():
        yield
        raise error

    with harness.held():
        harness.submit(Priority.CHAT, job())
        harness.submit(Priority.CHAT, harness.steps("next"))
    assert harness.log == ([error, "next"] if reported else ["next"])


def test_closing_waits_for_the_current_step_and_drops_the_rest(harness):
    started = threading.Event()

    def endless():
        while True:
            harness.log.append("begun")
            started.set()
            CancelToken().sleep(0.02)
            yield harness.log.append("ended")

    harness.submit(Priority.VOICE, endless())
    harness.submit(Priority.CHAT, harness.steps("dropped"))
    assert started.wait(PATIENCE_S)
    harness.worker.close()
    assert harness.log[-1] == "ended"
    assert "dropped" not in harness.log


def waiting(harness, future, cancel):
    harness.log.append((yield from awaited(future, cancel)))


def test_a_waiting_job_holds_up_its_own_priority_and_no_other(harness):
    answer = Future()
    with harness.held():
        harness.submit(Priority.CHAT, waiting(harness, answer, CancelToken()))
        harness.submit(Priority.CHAT, harness.steps("next reply"))
        harness.submit(Priority.RECOGNITION, harness.steps("recognition"))
    with harness.held():
        answer.set_result("answer")
    assert harness.log == ["recognition", "answer", "next reply"]


def test_cancelling_a_waiting_job_cancels_what_it_waits_for(harness):
    answer, cancel, ended = Future(), CancelToken(), threading.Event()
    answer.add_done_callback(lambda _: ended.set())
    with harness.held():
        harness.submit(Priority.CHAT, waiting(harness, answer, cancel), cancel)
    cancel.cancel()
    assert ended.wait(PATIENCE_S)
    assert answer.cancelled()
    assert not harness.log
