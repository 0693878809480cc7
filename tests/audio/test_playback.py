import threading
import time

import numpy as np
import pytest

from tests.audio.sounds import pitch_hz, rms, sounding, tone
from tests.support.devices import FakeDevice, wait_until
from voicedesk.audio.chime import chime
from voicedesk.audio.device.discovery import AudioDeviceError

VOICE_HZ = 24_000
DEVICE_HZ = 48_000


class Reply:
    def __init__(self, speaker, seconds=0.0, pitch_hz=440):
        self.events = []
        self.playback = speaker.play(lambda: self.events.append("started"), self.events.append)
        self.playback.write(tone(seconds, VOICE_HZ, pitch_hz), VOICE_HZ)

    def finish(self):
        self.playback.finish()
        wait_until(lambda: self.events and self.events[-1] != "started")
        return self.events


def let_play(device, seconds):
    target = len(device.played) + seconds * device.rate_hz
    wait_until(lambda: len(device.played) >= target)


def test_a_voice_is_played_whole_at_the_devices_own_rate(system, speaker):
    reply = Reply(speaker, 0.3)
    assert reply.finish() == ["started", None]
    played = sounding(system.speaker.played)
    assert len(played) == pytest.approx(0.3 * DEVICE_HZ, abs=20)
    assert pitch_hz(played, DEVICE_HZ) == pytest.approx(440, abs=3)
    assert reply.playback.played_s == pytest.approx(0.3)


def test_an_underrun_plays_all_that_was_written_then_resumes(system, speaker):
    reply = Reply(speaker, 0.105)
    wait_until(lambda: reply.playback.played_s > 0.1049)
    assert reply.playback.underruns >= 1
    let_play(system.speaker, 0.1)
    assert reply.events == ["started"]
    reply.playback.write(tone(0.1, VOICE_HZ), VOICE_HZ)
    assert reply.finish() == ["started", None]
    assert reply.playback.played_s == pytest.approx(0.205)


def test_position_and_callbacks_wait_for_the_devices_latency(system, speaker):
    system.speaker.latency_s = 0.5
    speaker.open()
    written_at = time.monotonic()
    reply = Reply(speaker, 0.2)
    wait_until(lambda: reply.events or reply.playback.played_s)
    assert time.monotonic() - written_at >= 0.5
    reply.finish()
    assert time.monotonic() - written_at >= 0.7


def test_stopping_fades_out_within_a_block_or_two_and_nothing_follows(system, speaker):
    reply = Reply(speaker, 30)
    reply.playback.finish()
    wait_until(lambda: reply.events)
    reply.playback.stop()
    handed, position_s = len(system.speaker.played), reply.playback.played_s
    let_play(system.speaker, 0.2)
    played = system.speaker.played
    assert not played[handed + DEVICE_HZ // 50 :].any()
    assert np.abs(np.diff(played)).max() < 0.025  # the tone's own steepest step is 0.017
    assert reply.playback.played_s == position_s > 0
    assert reply.events == ["started"]


def test_a_new_playback_replaces_the_old(system, speaker):
    old = Reply(speaker, 30)
    wait_until(lambda: old.events)
    assert Reply(speaker, 0.2, pitch_hz=1000).finish() == ["started", None]
    assert pitch_hz(sounding(system.speaker.played)[-4800:], DEVICE_HZ) == 1000
    assert old.events == ["started"]


def test_a_playback_with_nothing_written_ends_at_once_without_starting(speaker):
    reply = Reply(speaker)
    reply.playback.finish()
    reply.playback.finish()
    assert reply.events == [None]


def test_out_of_range_samples_never_reach_the_device(system, speaker):
    reply = Reply(speaker)
    reply.playback.write(np.tile(np.float32([np.nan, np.inf, -np.inf, 1e30, -5, 0.5]), 400), VOICE_HZ)
    reply.finish()
    assert 0.5 < np.abs(system.speaker.played).max() <= 1


def test_callbacks_come_on_the_speakers_own_thread(speaker):
    threads = []
    playback = speaker.play(*[lambda *_: threads.append(threading.current_thread().name)] * 2)
    playback.write(*chime())
    playback.finish()
    wait_until(lambda: len(threads) == 2)
    assert threads == ["speaker", "speaker"]


@pytest.mark.parametrize("fault", ["was disconnected", "stopped responding"])
def test_a_failing_device_ends_the_playback_and_the_next_one_works(system, speaker, short_timeouts, fault):
    system.plug(FakeDevice("Monitor", outputs=8))
    reply = Reply(speaker, 30)
    wait_until(lambda: reply.events)
    if fault == "was disconnected":
        system.unplug(system.speaker)
    else:
        system.speaker.stall()
    _, error = reply.finish()
    assert f"“Test speaker” {fault}" in str(error)
    assert Reply(speaker, 0.1, pitch_hz=1000).finish() == ["started", None]
    assert pitch_hz(sounding(system.speaker.played)[-2400:], DEVICE_HZ) == 1000


def test_having_no_speaker_is_an_error_until_one_is_plugged_in(system, speaker):
    system.unplug(system.speaker)
    with pytest.raises(AudioDeviceError, match="No speaker was found"):
        speaker.open()
    (error,) = Reply(speaker, 0.1).finish()
    assert "No speaker was found" in str(error)
    system.plug(FakeDevice("Headphones", outputs=1))
    assert Reply(speaker, 0.1).finish() == ["started", None]


def test_a_playback_moves_to_another_device_with_nothing_lost(system, speaker):
    headset = system.plug(FakeDevice("Headset", outputs=1, rate_hz=16_000))
    speaker.select("Test speaker")
    reply = Reply(speaker, 0.3)
    wait_until(lambda: reply.events)
    speaker.select("Headset")
    wait_until(lambda: headset.is_open)
    reply.playback.write(tone(0.2, VOICE_HZ), VOICE_HZ)
    assert reply.finish() == ["started", None]
    energy = sum(
        rms(each.played) ** 2 * len(each.played) / each.rate_hz for each in (system.speaker, headset)
    )
    assert energy == pytest.approx(0.5 * rms(tone(1)) ** 2, rel=0.01)
    assert pitch_hz(sounding(headset.played)) == pytest.approx(440, abs=5)


def test_standby_plays_silence_and_without_it_the_device_is_released(system, speaker):
    speaker.set_standby(True)
    let_play(system.speaker, 0.1)
    assert not system.speaker.played.any()
    Reply(speaker, 0.05).finish()
    speaker.set_standby(False)
    wait_until(lambda: not system.speaker.is_open)
    assert system.speaker.times_opened == 1


def test_a_closed_speaker_leaves_nobody_waiting(speaker):
    reply = Reply(speaker, 30)
    speaker.close()
    assert "shut down" in str(reply.finish()[-1])
    assert "shut down" in str(Reply(speaker, 1).finish()[-1])
    with pytest.raises(AudioDeviceError, match="shut down"):
        speaker.open()
