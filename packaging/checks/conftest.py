"""These try the installers in dist/ as a user would. They need root, the network and a quarter of an hour.

./run test packaging/checks
"""

import json
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
import pytest

from tests.support.desk import VirtualDesk
from voicedesk.paths import QUESTION_CLIP

PATIENCE_S = 300


class Installed:
    """voicedesk as its user starts it."""

    def __init__(self, desk, console, windowed=None):
        self._desk = desk
        self._console = console
        self._windowed = windowed or console

    def run(self, *words):
        return subprocess.run([*self._console, *words], capture_output=True, encoding="utf-8")

    def output(self, *words):
        result = self.run(*words)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def installed_models(self):
        return {
            model["id"] for model in json.loads(self.output("models", "list", "--json")) if model["installed"]
        }

    def takes_a_turn_in_the_terminal(self):
        turn = json.loads(self.output("demo", "--profile=tiny", "--yes", "--json"))
        assert "capital of france" in turn["heard"].lower()
        assert turn["spoken"]

    @contextmanager
    def window(self):
        with subprocess.Popen([*self._windowed, "--profile=tiny", "--yes"]) as process:
            try:
                _wait_until(lambda: self._state() == "idle" or process.poll() is not None)
                assert process.returncode is None
                yield process
            finally:
                process.kill()

    def takes_a_turn_in_the_window(self):
        with self.window() as process, self._desk.listen() as heard:
            self.output("ctl", "press")
            _wait_until(lambda: self._state() == "listening")
            self._desk.say(*_question())
            self.output("ctl", "release")
            _wait_until(lambda: len(heard.audible_at) > 50)  # half a second, which is more than a chime
            _wait_until(lambda: self._state() == "idle")
            self.output("ctl", "quit")
            assert process.wait(PATIENCE_S) == 0

    def _state(self):
        return self.run("ctl", "status").stdout.strip()


def _question():
    with av.open(QUESTION_CLIP) as clip:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in clip.decode(audio=0)])
        return samples / np.abs(samples).max() / 2, clip.streams.audio[0].rate


def _wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.5)


@pytest.fixture(scope="session")
def desk():
    with VirtualDesk() as desk:
        Path(desk.env["XDG_RUNTIME_DIR"]).chmod(0o755)  # its user is not root
        yield desk


@pytest.fixture(scope="session")
def outside(desk):
    """What a system in a folder gets of this one: the desk, and the way to the model hub."""
    names = ("DISPLAY", "PULSE_SERVER", "ALSA_CONFIG_PATH", "SSL_CERT_FILE", "HF_ENDPOINT", "HTTPS_PROXY")
    variables = {name: desk.env[name] for name in names if name in desk.env}
    folders = [Path(desk.env["XDG_RUNTIME_DIR"])]
    if "SSL_CERT_FILE" in os.environ:
        folders.append(Path(os.environ["SSL_CERT_FILE"]))
    return variables, folders


@pytest.fixture(scope="session")
def installed(desk):
    return lambda *commands: Installed(desk, *commands)
