from contextlib import closing

import numpy as np
import pytest

from tests.audio.sounds import tone
from tests.support.devices import FakeDevice, FakeSoundSystem
from voicedesk.audio.device.capture import Microphone
from voicedesk.audio.device.discovery import Device
from voicedesk.audio.device.headsets import is_bluetooth_headset
from voicedesk.audio.device.playback import Speaker
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import Settings
from voicedesk.desktop import permissions
from voicedesk.doctor import sound


def examined(devices, **settings):
    with FakeSoundSystem(devices), closing(Speaker(settings.get("speaker", ""))) as speaker:
        return {check.name: check for check in sound.check_devices(Settings(**settings), speaker)}


@pytest.fixture
def level_of(monkeypatch):
    monkeypatch.setattr(sound, "LEVEL_TEST_S", 0.3)

    def level_of(samples, **device):
        usb = FakeDevice("USB", inputs=1, rate_hz=16_000, **device)
        usb.say(samples, 16_000)
        with FakeSoundSystem([usb]), closing(Microphone()) as microphone:
            return sound.check_level(microphone, lambda level_db: None, CancelToken())

    return level_of


@pytest.mark.parametrize(
    ("samples", "status", "detail", "fix"),
    [
        (tone(1), "ok", "at -13 dBFS.", ""),
        (tone(1) / 300, "warning", "-63 dBFS, too quiet", "move closer"),
        (np.clip(tone(1) * 10, -1, 1), "warning", "distorted", "Lower"),
        (tone(1) * 0, "warning", "pure silence", "muted"),
    ],
)
def test_the_level_is_assessed(level_of, samples, status, detail, fix):
    check = level_of(samples)
    assert (check.status, detail in check.detail, fix in check.fix) == (status, True, True)


def test_a_busy_microphone_is_a_problem_with_a_fix(level_of):
    check = level_of(tone(1), busy=True)
    assert (check.status, check.fix) == ("problem", "Close other programs that use it, or choose another.")


def test_silence_is_put_down_to_a_refused_permission(level_of, monkeypatch):
    monkeypatch.setattr(permissions, "microphone", lambda: permissions.Permission("denied", "Allow it."))
    assert level_of(tone(1) * 0).fix == "Allow it."


def test_missing_and_busy_devices_are_named():
    assert {check.status for check in examined([]).values()} == {"problem"}
    found = examined(
        [FakeDevice("Webcam", inputs=1), FakeDevice("HDMI", outputs=2, busy=True)], microphone="USB"
    )
    assert found["microphone"].detail == "“USB” is not connected, so “Webcam” stands in."
    assert found["speaker"].status == "problem"
    assert "“HDMI”" in found["speaker"].detail


def test_one_headset_for_both_is_warned_of_until_another_microphone_is_chosen():
    def devices():
        return [
            FakeDevice("Q30", inputs=1, rate_hz=16_000),
            FakeDevice("Q30", outputs=2),
            FakeDevice("Webcam", inputs=1),
        ]

    assert "standby" in examined(devices())["headset"].fix
    assert "headset" not in examined(devices(), microphone="Webcam")


@pytest.mark.parametrize(
    ("microphone", "rate_hz", "speaker", "expected"),
    [
        ("Headset (Q30 Hands-Free AG Audio)", 16_000, "Headphones (Q30 Stereo)", True),
        ("Headset (Q30)", 32_000, "Headphones (Q30)", True),
        ("Jo’s AirPods", 48_000, "Jo’s AirPods", True),
        ("Jo’s AirPods", 24_000, "MacBook Air Speakers", False),
        ("Microphone (Realtek(R) Audio)", 48_000, "Speakers (Realtek(R) Audio)", False),
        ("default", 44_100, "default", False),
    ],
)
def test_headsets_are_recognised_by_name_and_rate(microphone, rate_hz, speaker, expected):
    assert (
        is_bluetooth_headset(Device(microphone, 1, rate_hz, True), Device(speaker, 2, 48_000, True))
        == expected
    )
