import contextlib
import threading
from concurrent.futures import Future

import pytest

from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.runtime.worker import Priority, Worker, awaited

PATIENCE_S = 60


class Bench:
    """A worker, and a log of what its jobs did and how they failed."""

    def __init__(self):
        self.worker, self.log = Worker(), []

    def submit(self, priority, steps, cancel=None):
        self.worker.submit(priority, steps, cancel or CancelToken(), self.log.append)

    def steps(self, *names):
        return map(self.log.append, names)

    @contextlib.contextmanager
    def held(self):
        """Nothing runs until the block ends, and everything has run after it."""
        release = threading.Event()
        self.submit(Priority.VOICE, map(release.wait, [PATIENCE_S]))
        yield
        done = threading.Event()
        self.submit(Priority.BACKGROUND, (done.set() for _ in range(1)))
        release.set()
        assert done.wait(PATIENCE_S)


@pytest.fixture
def bench():
    bench = Bench()
    yield bench
    bench.worker.close()


def test_jobs_run_by_priority(bench):
    order = [Priority.VOICE, Priority.CHAT, Priority.RECOGNITION, Priority.BACKGROUND]
    with bench.held():
        for priority in reversed(order):
            bench.submit(priority, bench.steps(priority))
    assert bench.log == order


def test_jobs_of_one_priority_run_whole_and_in_order(bench):
    with bench.held():
        for job in "abc":
            bench.submit(Priority.CHAT, bench.steps(f"{job}1", f"{job}2"))
    assert bench.log == ["a1", "a2", "b1", "b2", "c1", "c2"]


def test_an_urgent_job_cuts_in_between_steps(bench):
    def writing():
        bench.submit(Priority.VOICE, bench.steps("speak", "speak on"))
        yield from bench.steps("write", "write on")

    with bench.held():
        bench.submit(Priority.CHAT, writing())
    assert bench.log == ["write", "speak", "speak on", "write on"]


def test_all_jobs_share_one_thread_that_is_not_the_callers(bench):
    def job():
        yield bench.log.append(threading.get_ident())

    with bench.held():
        bench.submit(Priority.CHAT, job())
        bench.submit(Priority.RECOGNITION, job())
    assert bench.log[0] == bench.log[1] != threading.get_ident()


def test_a_job_cancelled_while_it_waits_never_starts(bench):
    cancel = CancelToken()
    with bench.held():
        bench.submit(Priority.CHAT, bench.steps("unwanted"), cancel)
        bench.submit(Priority.CHAT, bench.steps("wanted"))
        cancel.cancel()
    assert bench.log == ["wanted"]


def test_a_job_cancelled_in_a_step_takes_no_other_and_cleans_up(bench):
    cancel = CancelToken()

    def job():
        try:
            yield cancel.cancel()
            bench.log.append("unwanted")
        finally:
            bench.log.append("cleaned up")

    with bench.held():
        bench.submit(Priority.CHAT, job(), cancel)
    assert bench.log == ["cleaned up"]


@pytest.mark.parametrize(("error", "reported"), [(ValueError("bad"), True), (Cancelled(), False)])
def test_a_failure_but_not_a_cancellation_is_reported_and_other_jobs_go_on(bench, error, reported):
    def job():
        yield
        raise error

    with bench.held():
        bench.submit(Priority.CHAT, job())
        bench.submit(Priority.CHAT, bench.steps("next"))
    assert bench.log == ([error, "next"] if reported else ["next"])


def test_closing_waits_for_the_current_step_and_drops_the_rest(bench):
    started = threading.Event()

    def endless():
        while True:
            bench.log.append("begun")
            started.set()
            CancelToken().sleep(0.02)
            yield bench.log.append("ended")

    bench.submit(Priority.VOICE, endless())
    bench.submit(Priority.CHAT, bench.steps("dropped"))
    assert started.wait(PATIENCE_S)
    bench.worker.close()
    assert bench.log[-1] == "ended"
    assert "dropped" not in bench.log


def waiting(bench, future, cancel):
    bench.log.append((yield from awaited(future, cancel)))


def test_a_waiting_job_holds_up_its_own_priority_and_no_other(bench):
    answer = Future()
    with bench.held():
        bench.submit(Priority.CHAT, waiting(bench, answer, CancelToken()))
        bench.submit(Priority.CHAT, bench.steps("next reply"))
        bench.submit(Priority.RECOGNITION, bench.steps("recognition"))
    with bench.held():
        answer.set_result("answer")
    assert bench.log == ["recognition", "answer", "next reply"]


def test_cancelling_a_waiting_job_cancels_what_it_waits_for(bench):
    answer, cancel, ended = Future(), CancelToken(), threading.Event()
    answer.add_done_callback(lambda _: ended.set())
    with bench.held():
        bench.submit(Priority.CHAT, waiting(bench, answer, cancel), cancel)
    cancel.cancel()
    assert ended.wait(PATIENCE_S)
    assert answer.cancelled()
    assert not bench.log
