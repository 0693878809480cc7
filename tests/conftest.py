import functools
import os
from pathlib import Path

import numpy as np
import pytest
import soxr
from hypothesis import HealthCheck, settings

from tests.support.api import Api
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.install.steps import install
from voicedesk.models.catalogue import find_model
from voicedesk.models.loading import load
from voicedesk.models.store import ModelStore

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
_IN_REAL_TIME = (
    "audio/",
    "conversation/",
    "desktop/",
    "doctor/",
    "gui/",
    "app/test_assistant",
    "app/test_dictation",
)


def _keeps_time(item):
    return item.nodeid.removeprefix("tests/").startswith(_IN_REAL_TIME) or "desk" in item.fixturenames


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With `-n 2`, one process runs all that listens and plays, while the other works through the rest."""
    for item in items:
        shares_models = item.nodeid.startswith("tests/engines/")
        batch = item.path.parent.name if shares_models else f"{item.path.parent.name}-{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group("real-time" if _keeps_time(item) else batch))


def pytest_runtest_setup(item):
    """The rest gives way to it, or sound would drop out."""
    if "PYTEST_XDIST_WORKER" in os.environ and hasattr(os, "nice") and not _keeps_time(item):
        os.nice(19)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test may touch the user's own settings, their keyring or their running window."""
    monkeypatch.setenv("VOICEDESK_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    # Nor their desktop: its keys, tray, portals and login items. A test that needs one brings its own.
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return tmp_path / "home"


@pytest.fixture
def api():
    with Api() as api:
        yield api


@pytest.fixture(scope="session")
def shared():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the outside recordings and texts in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def real_model():
    """Gives the loaded engine of a catalogue model, installed in the user's own store if it is missing."""
    store = ModelStore()

    @functools.cache
    def engine(model_id):
        model = find_model(model_id)
        install(model, store, lambda progress: None, print, CancelToken())
        return load(model, store)

    return engine


@pytest.fixture(scope="session")
def recognizer(real_model):
    return real_model("parakeet")


@pytest.fixture(scope="session")
def chat(real_model):
    return real_model("smollm2-360m")


@pytest.fixture(scope="session")
def voice(real_model):
    return real_model("piper-ljspeech")


@pytest.fixture(scope="session")
def light_profile(recognizer, chat, voice):
    """For tests that start the program itself."""


@pytest.fixture(scope="session")
def speak(voice):
    """Makes 16 kHz speech of a text, so that tests need no outside recordings."""

    @functools.cache
    def speech(text, rate=1.0):
        chunks = list(voice.open(VoiceOptions(rate), CancelToken()).speak(text))
        audio = np.concatenate([chunk.samples for chunk in chunks])
        return soxr.resample(audio, chunks[0].rate_hz, SPEECH_RATE_HZ)

    return speech


@pytest.fixture(scope="session")
def hear(recognizer):
    def text(samples, rate_hz=SPEECH_RATE_HZ):
        return transcribe(recognizer, [soxr.resample(samples, rate_hz, SPEECH_RATE_HZ)]).text

    return text
