"""Devices that come, go and change in mid-use, and a machine that sleeps."""

import queue
import signal
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest

from tests.audio.sounds import pitch_hz, sounding, tone
from tests.audio.test_capture import RATE, assert_whole_word, failure_of, press_and_say, read_at_least
from tests.support.desk import VirtualDesk
from tests.support.devices import FakeDevice, wait_until
from voicedesk.audio.device import managed
from voicedesk.audio.device.capture import Microphone


def change_rate(system, device, rate_hz):
    """Changes a device's rate as real systems do: the open stream ends, and PortAudio lists the old rate."""
    changed = system.plug(FakeDevice(device.name, device.inputs, device.outputs, rate_hz))
    system.unplug(device)
    return changed


def play(speaker, seconds):
    ended = queue.SimpleQueue()
    playback = speaker.play(lambda: None, ended.put)
    playback.write(tone(seconds), RATE)
    playback.finish()
    return playback, ended


def test_a_recording_goes_on_when_the_microphone_changes_its_rate(system, microphone, notices):
    with closing(microphone.record(pre_roll=False)) as recording:
        read_at_least(recording, 0.2)
        changed = change_rate(system, system.microphone, 16_000)
        changed.say(np.pad(tone(0.2), 1600), RATE)
        wait_until(lambda: not changed.is_saying)
        assert_whole_word(sounding(np.concatenate([recording.read(0), read_at_least(recording, 0.1)])))
    assert notices == []


def test_a_reply_goes_on_when_the_speaker_changes_its_rate_beside_an_open_microphone(
    system, microphone, speaker
):
    with closing(microphone.record(pre_roll=False)) as recording:
        playback, ended = play(speaker, 1.0)
        wait_until(lambda: playback.played_s > 0.15)
        changed = change_rate(system, system.speaker, 16_000)
        assert ended.get(timeout=20) is None
        assert playback.played_s == pytest.approx(1.0, abs=0.02)
        assert pitch_hz(sounding(changed.played)) == pytest.approx(440, abs=10)
        recording.read(0)
        read_at_least(recording, 0.05)


def test_a_reply_never_moves_from_lost_headphones_to_the_loudspeaker(system, speaker):
    headphones = system.plug(FakeDevice("Headphones", outputs=2))
    speaker.select("Headphones")
    playback, ended = play(speaker, 10)
    wait_until(lambda: playback.played_s > 0.15)
    system.unplug(headphones)
    assert "“Headphones” was disconnected" in str(ended.get(timeout=20))
    assert not system.speaker.played.any()


def test_a_new_speaker_is_found_although_the_microphone_never_closes(system, microphone, speaker):
    with closing(microphone.record(pre_roll=False)) as recording:
        read_at_least(recording, 0.05)
        system.unplug(system.speaker)
        usb = system.plug(FakeDevice("USB", outputs=2))
        assert play(speaker, 0.1)[1].get(timeout=20) is None
        assert usb.played.any()


def test_standby_finds_a_swapped_microphone_while_a_reply_plays(system, microphone, speaker, notices, levels):
    microphone.set_standby(True)
    playback, ended = play(speaker, 60)
    wait_until(lambda: levels and playback.played_s)
    usb = system.plug(FakeDevice("USB", inputs=1))
    system.unplug(system.microphone)
    wait_until(lambda: notices)
    assert notices == ["The microphone “Test microphone” is not available, so “USB” is used instead."]
    played_s = playback.played_s
    wait_until(lambda: usb.is_open and playback.played_s > played_s + 0.1)
    assert ended.empty()


def test_an_unforeseen_failure_costs_one_recording_and_not_the_device(system):
    failures = [ZeroDivisionError()]

    def on_level(rms):
        if failures:
            raise failures.pop()

    with closing(Microphone(on_level=on_level)) as microphone:
        assert "ZeroDivisionError" in failure_of(microphone.record(pre_roll=False))
        assert_whole_word(press_and_say(microphone, system.microphone))


def test_a_device_that_wakes_later_than_the_machine_serves_the_next_press(
    system, microphone, notices, levels, short_timeouts
):
    microphone.set_standby(True)
    wait_until(lambda: levels)
    asleep = system.microphone
    asleep.stall()
    asleep.busy = True
    wait_until(lambda: notices)
    asleep.busy = False
    assert_whole_word(press_and_say(microphone, asleep))


RECORD_TWICE = """
from voicedesk.audio.device.capture import Microphone

microphone = Microphone()
microphone.set_standby(True)
for _ in range(2):
    recording = microphone.record(pre_roll=False)
    assert all(recording.read(60).size for _ in range(20))
    print("heard", flush=True)
    input()
    recording.close()
"""


@pytest.mark.skipif(bool(VirtualDesk.missing()), reason=f"needs {VirtualDesk.missing()}")
def test_real_portaudio_records_again_after_the_program_was_frozen_in_mid_recording():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        VirtualDesk() as desk,
        subprocess.Popen([sys.executable, "-c", RECORD_TWICE], env=desk.env, **pipes) as child,
    ):
        assert child.stdout.readline() == "heard\n"
        child.send_signal(signal.SIGSTOP)
        time.sleep(managed.STALL_TIMEOUT_S + 0.5)
        child.send_signal(signal.SIGCONT)
        assert child.communicate("\n\n", timeout=60)[0] == "heard\n"
        assert child.returncode == 0


def test_an_unused_standby_ends_and_a_press_still_records(system, microphone, monkeypatch):
    monkeypatch.setattr("voicedesk.audio.device.managed.STANDBY_S", 0.5)
    microphone.set_standby(True, lasting=False)
    wait_until(lambda: system.microphone.times_opened == 1 and not system.microphone.is_open)
    with closing(microphone.record(pre_roll=True)) as recording:
        read_at_least(recording, 0.6)  # a recording outlasts it
    wait_until(lambda: not system.microphone.is_open)
    assert system.microphone.times_opened == 2


@pytest.mark.parametrize("is_standing_by", [False, True])
def test_the_next_reply_goes_to_a_headset_that_has_become_the_default(
    system, speaker, notices, is_standing_by
):
    loudspeaker = system.speaker
    speaker._linger_s = 0
    speaker.set_standby(is_standing_by)
    assert play(speaker, 0.05)[1].get(timeout=20) is None
    wait_until(lambda: loudspeaker.is_open == is_standing_by)
    headset = system.make_default(FakeDevice("Headset", outputs=2))
    wait_until(lambda: headset.is_open == is_standing_by)
    assert play(speaker, 0.2)[1].get(timeout=20) is None
    assert pitch_hz(sounding(headset.played), headset.rate_hz) == pytest.approx(440, abs=10)
    assert not loudspeaker.is_open
    assert notices == []


def test_hands_free_moves_to_a_new_default_once_the_reply_is_over(system, microphone, speaker, monkeypatch):
    monkeypatch.setattr(managed, "_DEFAULTS_INTERVAL_S", 0)
    loudspeaker = system.speaker
    with closing(microphone.listen_hands_free()) as recording:
        read_at_least(recording, 0.05)
        playback, ended = play(speaker, 0.5)
        wait_until(lambda: playback.played_s)
        headset = system.make_default(FakeDevice("Headset", inputs=1, outputs=2))
        assert ended.get(timeout=20) is None
        assert len(sounding(loudspeaker.played)) / loudspeaker.rate_hz > 0.49
        headset.say(np.pad(tone(0.2), 1600), RATE)
        wait_until(lambda: not headset.is_saying)
        assert_whole_word(sounding(np.concatenate([recording.read(0), read_at_least(recording, 0.1)])))
