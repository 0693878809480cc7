import pytest

from tests.support.devices import FakeSoundSystem
from voicedesk.audio.device import managed
from voicedesk.audio.device.capture import Microphone
from voicedesk.audio.device.playback import Speaker


@pytest.fixture
def system():
    with FakeSoundSystem() as system:
        yield system


@pytest.fixture
def notices():
    return []


@pytest.fixture
def levels():
    return []


@pytest.fixture
def microphone(system, notices, levels):
    microphone = Microphone(on_level=levels.append, on_notice=notices.append)
    yield microphone
    microphone.close()


@pytest.fixture
def speaker(system, notices):
    speaker = Speaker(on_notice=notices.append)
    yield speaker
    speaker.close()


@pytest.fixture
def short_timeouts(monkeypatch):
    monkeypatch.setattr(managed, "START_TIMEOUT_S", 1.0)
    monkeypatch.setattr(managed, "STALL_TIMEOUT_S", 1.0)
