"""The window as a process of its own, with the real assistant and no models."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from tests.support.devices import wait_until
from voicedesk import paths
from voicedesk.desktop.control import NotRunningError, send_command

RUN = """
from voicedesk.gui import run_window
from voicedesk.install.profiles import Choice
raise SystemExit(run_window(Choice(), "", yes=False))
"""


@pytest.fixture
def start(qtbot, tmp_path):
    variables = {"QT_QPA_PLATFORM": "offscreen", "VOICEDESK_MODELS": str(tmp_path / "models")}

    def answers():
        with suppress(NotRunningError):
            return send_command("status") == {"state": "loading"}
        return False

    @contextmanager
    def start():
        command = [sys.executable, "-c", RUN]
        with subprocess.Popen(command, env=os.environ | variables, stderr=subprocess.PIPE) as process:
            try:
                qtbot.waitUntil(answers, timeout=60_000)
                yield process
            finally:
                process.kill()

    return start


def ends_cleanly(process):
    _, errors = process.communicate(timeout=60)
    return process.returncode == 0 and b"Traceback" not in errors


def test_every_command_is_taken_before_there_are_models_and_quit_ends_it(start):
    with start() as process:
        for command in ("press", "release", "toggle", "stop", "show", "quit"):
            assert send_command(command) == {"state": "loading"}
        assert ends_cleanly(process)
    with pytest.raises(NotRunningError):
        send_command("status")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals to send")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly(start, home, number):
    with start() as process:
        process.send_signal(number)
        assert ends_cleanly(process)
    assert not (home / "control.json").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals to send")
def test_the_start_after_a_crash_keeps_its_stacks_and_the_one_after_that_reports_nothing(start):
    with start() as process:
        wait_until(lambda: any(log.stat().st_size for log in paths.logs().glob("run-*.log")))
        send_command("status")
        process.send_signal(signal.SIGABRT)
        process.wait(60)
    crash = paths.logs() / "crash.log"
    with start() as process:
        send_command("quit")
        assert ends_cleanly(process)
    assert "application.py" in crash.read_text()
    crash.unlink()
    with start() as process:
        send_command("quit")
        assert ends_cleanly(process)
    assert not crash.exists()


def test_a_second_start_yields_to_the_first(start):
    with start() as first:
        with start() as second:
            assert ends_cleanly(second)
        assert first.poll() is None
        send_command("quit")
        assert ends_cleanly(first)


def test_importing_the_package_does_not_load_qt():
    check = "import sys, voicedesk.gui; sys.exit('PySide6' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
