import io
import json
import logging
import sys
from dataclasses import dataclass

import pytest

from tests.support.devices import FakeSoundSystem
from tests.support.hub import Hub
from voicedesk.cli import main


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def cause(self):
        """The one line of a command that failed, and printed no result."""
        assert (self.status, self.out) == (1, "")
        assert "unexpected" not in self.err
        (line,) = self.err.splitlines()
        return line


class Input(io.TextIOWrapper):
    def __init__(self, data, terminal):
        super().__init__(io.BytesIO(data), encoding="utf-8")
        self.isatty = lambda: terminal


@pytest.fixture
def sound():
    """No devices, until the test plugs one in."""
    with FakeSoundSystem([]) as system:
        yield system


@pytest.fixture
def run(capfd, monkeypatch, tmp_path, sound):
    """Runs a command in this process, where the models need loading only once."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("voicedesk"), "handlers", [])
    monkeypatch.setattr(logging, "raiseExceptions", logging.raiseExceptions)

    def run(*words, stdin=b"", terminal=False):
        monkeypatch.setattr(sys, "stdin", Input(stdin, terminal))
        capfd.readouterr()
        try:
            status = main([str(word) for word in words])
        except SystemExit as usage:
            status = usage.code
        result = Result(status, *capfd.readouterr())
        assert "Traceback" not in result.err
        return result

    yield run
    for handler in logging.getLogger("voicedesk").handlers:
        handler.close()


@pytest.fixture
def loaded(light_profile, real_model, monkeypatch):
    monkeypatch.setattr("voicedesk.pipeline.pool.load", lambda model, store, backend: real_model(model.id))


@pytest.fixture
def no_models(monkeypatch, tmp_path):
    """An empty store, and the only hub in reach, which has no files."""
    with Hub() as hub:
        for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("VOICEDESK_MODELS", str(tmp_path / "models"))
        monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        yield hub
