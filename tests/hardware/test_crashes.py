"""The crash log, with real processes that die of real signals."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support.toy_engine import TOY
from voicedesk import paths
from voicedesk.hardware import crashes
from voicedesk.hardware.measurements import Measurements
from voicedesk.models.store import ModelStore

pytestmark = pytest.mark.skipif(os.name == "nt", reason="sends signals")

RUN = """
from voicedesk.hardware import crashes
def wait():
    print(flush=True)
    input()
crashes.watch()
"""


@pytest.fixture
def measurements(tmp_path):
    return Measurements(ModelStore(tmp_path / "models"))


@contextmanager
def running(code, ending=None):
    """A process that is at `wait()` in `code` during the block, and then gets the signal, or goes on."""
    command = [sys.executable, "-c", RUN + code]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield
        if ending:
            process.send_signal(ending)
            process.wait(60)
        else:
            process.communicate(b"\n", 60)


def test_a_crash_after_a_move_back_to_the_cpu_is_reported_once_and_blames_no_backend(measurements):
    with running("crashes.watch(['gpu']); crashes.watch([]); wait()", signal.SIGSEGV):
        pass
    [crash] = crashes.collect(measurements)
    assert (crash.log.name, crash.notices) == ("crash.log", [])
    assert "in wait" in crash.log.read_text()
    assert measurements.note_crash("gpu", 0) == 0
    assert crashes.collect(measurements) == []


def test_a_command_that_comes_and_goes_leaves_the_windows_log_alone(measurements):
    with running("crashes.watch(['gpu']); wait()", signal.SIGSEGV), running("wait()"):
        assert crashes.collect(measurements) == []
    assert len(crashes.collect(measurements)) == 1
    assert measurements.note_crash("gpu", 0) > 0
    assert [path.name for path in paths.logs().iterdir()] == ["crash.log"]


@pytest.mark.parametrize(
    ("code", "is_due"),
    [("with crashes.loading(['toy']): wait()", True), ("with crashes.loading(['toy']): pass\nwait()", False)],
    ids=["while loading", "afterwards"],
)
def test_a_kill_is_no_crash_but_what_was_loading_needs_a_smoke_test(measurements, code, is_due):
    measurements.add_smoke_test(TOY)
    with running(code, signal.SIGKILL):
        crashes.collect(measurements)
        assert not measurements.needs_smoke_test(TOY)
    assert crashes.collect(measurements) == []
    assert measurements.needs_smoke_test(TOY) == is_due
    assert list(paths.logs().iterdir()) == []
