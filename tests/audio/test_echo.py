from contextlib import closing

import numpy as np
import pytest

from tests.audio.sounds import tone
from tests.support.devices import FakeSoundSystem, wait_until
from voicedesk.audio.device.monitor import Ducking
from voicedesk.audio.device.playback import Speaker
from voicedesk.audio.echo.canceller import EchoFilter, StreamAligner
from voicedesk.audio.voice_activity import EnergyGatedVad

EMPTY = np.zeros(0, np.float32)


def aligned(captured_lengths, reference_lengths):
    """Returns two streams after alignment. Each one's samples count up from 1."""
    aligner = StreamAligner()
    captured, played = (
        np.split(np.arange(1, sum(lengths) + 1, dtype=np.float32), np.cumsum(lengths)[:-1])
        for lengths in (captured_lengths, reference_lengths)
    )
    return [np.concatenate(stream) for stream in zip(*map(aligner, captured, played), strict=True)]


def test_bursts_do_not_put_the_streams_out_of_step():
    captured, played = aligned([640] * 120, [160, 1280, 480] * 40)
    assert len(captured) == 640 * 120
    assert np.array_equal(captured, played)


@pytest.mark.parametrize("reference_length", [636, 644])
def test_clocks_that_differ_stay_within_a_twentieth_of_a_second(reference_length):
    captured, played = aligned([640] * 1000, [reference_length] * 1000)
    assert np.array_equal(captured, np.arange(1, len(captured) + 1))
    assert captured[-1] == pytest.approx(640_000, abs=800)
    assert played.max() == pytest.approx(reference_length * 1000, abs=800)


def test_with_no_speaker_the_microphone_is_passed_on_untouched():
    captured, echo_filter = tone(1, 16_000), EchoFilter()
    frames = [frame for block in np.split(captured, 25) for frame in echo_filter(block, EMPTY)]
    passed = np.concatenate([frame.samples for frame in frames])
    assert len(passed) > 13_000
    assert np.array_equal(passed, captured[: len(passed)])


def test_the_energy_gate_closes_in_steady_noise_and_opens_for_a_sound():
    vad, random = EnergyGatedVad(lambda frame: 1.0), np.random.default_rng(0)
    probabilities = [vad(frame) for frame in random.normal(0, 0.003, (900, 512)).astype(np.float32)]
    assert not any(probabilities[-300:])
    assert vad(random.normal(0, 0.006, 512).astype(np.float32))


def test_a_held_reply_loses_nothing_and_the_monitor_copies_what_was_played():
    with FakeSoundSystem() as sound, closing(Speaker()) as speaker:
        monitor, ended = speaker.monitor(), []
        speaker.duck(Ducking.HELD)
        playback = speaker.play(lambda: None, ended.append)
        wait_until(lambda: len(sound.speaker.played))  # the first block is the fade
        playback.write(np.full(14_400, 0.5, np.float32), 48_000)
        playback.finish()
        wait_until(lambda: len(sound.speaker.played) > 20_000)
        assert playback.played_s == 0
        speaker.duck(Ducking.DUCKED)
        wait_until(lambda: ended)
    ducked = 0.5 * Ducking.DUCKED.value
    assert sound.speaker.played.max() == pytest.approx(ducked)
    assert sound.speaker.played.sum() / 48_000 == pytest.approx(0.3 * ducked, rel=0.03)
    assert monitor.read().sum() / 16_000 == pytest.approx(0.3 * ducked, rel=0.05)
