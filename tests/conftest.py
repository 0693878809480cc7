import functools
import os
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import soxr
from huggingface_hub import constants as hub_constants
from hypothesis import HealthCheck, settings

from tests.support.api import Api
from tests.support.hub import Hub
from tests.support.selection import is_quick, is_real_time, needs_models
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.cancel import CancelToken
from voicedesk.desktop.executable import RUN_SCRIPT_VARIABLE
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.common.tts_watchdog import SEED_VARIABLE
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.install.steps import install
from voicedesk.models.catalogue import MODELS, find_model
from voicedesk.models.loading import load
from voicedesk.models.store import ModelStore

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
_HUB_VARIABLES = (
    "HF_HOME",
    "HF_HUB_CACHE",
    "HUGGINGFACE_HUB_CACHE",
    "HF_TOKEN",
    "HF_ENDPOINT",
    "HF_HUB_OFFLINE",
)
_USERS_HUB = {name: os.environ.get(name) for name in _HUB_VARIABLES}
_USERS_HUB_CACHE = hub_constants.HF_HUB_CACHE
_USERS_STORE = ModelStore()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the tests. With `-n 2`, one process runs the real-time tests while the other runs the rest."""
    for item in items:
        shares_models = item.nodeid.startswith("tests/engines/")
        batch = item.path.parent.name if shares_models else f"{item.path.parent.name}-{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group("real-time" if is_real_time(item) else batch))
        if needs_models(item):
            item.add_marker(pytest.mark.models)
        elif is_quick(item):
            item.add_marker(pytest.mark.quick)


def pytest_runtest_setup(item):
    """Lowers the priority of the other process, or the real-time tests' sound would drop out."""
    if "PYTEST_XDIST_WORKER" in os.environ and hasattr(os, "nice") and not is_real_time(item):
        os.nice(19)


def _use_hub(patch, cache, variables):
    for name in _HUB_VARIABLES:
        if variables.get(name) is None:
            patch.delenv(name, raising=False)
        else:
            patch.setenv(name, variables[name])
    patch.setattr(hub_constants, "HF_HUB_CACHE", str(cache))  # the library reads its variables only once


@contextmanager
def _users_hub():
    with pytest.MonkeyPatch.context() as patch:
        _use_hub(patch, _USERS_HUB_CACHE, _USERS_HUB)
        yield


@pytest.fixture(scope="session", autouse=True)
def forbidden_hub(tmp_path_factory):
    """A local server in place of the real hub, and an empty cache, for fixtures of every scope."""
    folder = tmp_path_factory.mktemp("huggingface")
    with Hub() as hub, pytest.MonkeyPatch.context() as patch:
        _use_hub(patch, folder / "hub", {"HF_HOME": str(folder), "HF_ENDPOINT": hub.url})
        patch.delenv(RUN_SCRIPT_VARIABLE, raising=False)
        for model in [each for each in MODELS.values() if each.imported]:  # from the user's store
            patch.delitem(MODELS, model.id)
        yield hub


@pytest.fixture(scope="session", autouse=True)
def _seeded_voices():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(SEED_VARIABLE, "tests")
        yield


@pytest.fixture(autouse=True)
def _own_models_and_cache(request, forbidden_hub, tmp_path, monkeypatch):
    """Only `real_model` may download, and only a test marked `models` sees the user's model store."""
    monkeypatch.setenv("HF_HOME", str(tmp_path / "huggingface"))
    monkeypatch.setattr(hub_constants, "HF_HUB_CACHE", str(tmp_path / "huggingface" / "hub"))
    if not request.node.get_closest_marker("models"):
        monkeypatch.setenv("VOICEDESK_MODELS", str(tmp_path / "models"))
    yield
    asked, forbidden_hub.requests = forbidden_hub.requests, []
    assert not asked, f"The test would have downloaded {asked[0].path}. Use `real_model`, or a local `Hub`."


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Gives each test an empty home, away from the user's settings, keyring and running window."""
    monkeypatch.setenv("VOICEDESK_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    # Nor their desktop: its keys, tray, portals and login items. A test that needs one brings its own.
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    if os.name == "nt":  # where that platform knows of no fonts
        monkeypatch.setenv("QT_QPA_FONTDIR", str(Path(os.environ["WINDIR"], "Fonts")))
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

    @functools.cache
    def engine(model_id):
        model = find_model(model_id)
        with _users_hub():
            install(model, _USERS_STORE, lambda progress: None, print, CancelToken())
        return load(model, _USERS_STORE)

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
def encoder(real_model):
    return real_model("minilm")


@pytest.fixture(scope="session")
def light_profile(recognizer, chat, voice, encoder):
    """Installs the light profile's models, for tests that start the program itself."""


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
    """Transcribes samples with the real recogniser."""

    def text(samples, rate_hz=SPEECH_RATE_HZ):
        return transcribe(recognizer, [soxr.resample(samples, rate_hz, SPEECH_RATE_HZ)]).text

    return text
