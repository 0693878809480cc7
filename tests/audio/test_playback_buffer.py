import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.audio.sounds import tone
from voicedesk.audio.device.playback_buffer import PlaybackBuffer

RATES = st.sampled_from([8_000, 16_000, 22_050, 24_000, 44_100, 48_000])


def play(buffer, rate_hz, blocks):
    played = np.zeros((blocks, rate_hz // 100, 2), np.float32)
    for block in played:
        buffer.prepare(rate_hz)
        buffer.fill(block, latency_s=0.0)
    return played.reshape(-1, 2)


@settings(max_examples=40)
@given(RATES, RATES, st.lists(st.integers(0, 4000), max_size=5))
def test_however_it_is_cut_the_sound_is_seamless_from_the_first_block(voice_hz, device_hz, cuts):
    buffer = PlaybackBuffer()
    for piece in np.split(tone(0.5, voice_hz, pitch_hz=100), sorted(cuts)):
        buffer.put(piece, voice_hz)
    buffer.finished = True
    played = play(buffer, device_hz, blocks=52)
    expected = tone(0.5, device_hz, pitch_hz=100)
    np.testing.assert_allclose(played[: len(expected), 0], expected, atol=0.06)  # soxr shifts it by 0.3 ms
    assert np.abs(np.diff(played[50 : len(expected) - 50, 0], 2)).max() < 0.003
    assert np.array_equal(played[:, 0], played[:, 1])
    assert buffer.underruns == 0


def test_each_gap_before_the_finish_is_one_underrun():
    buffer = PlaybackBuffer()
    play(buffer, 48_000, blocks=5)
    assert buffer.underruns == 0
    for gaps, (seconds, rate_hz) in enumerate([(0.05, 22_050), (0.003, 24_000), (0.1, 48_000)], start=1):
        buffer.put(np.full(round(seconds * rate_hz), 0.5, np.float32), rate_hz)
        played = play(buffer, 48_000, blocks=20)
        assert (played[:, 0] > 0.25).sum() == pytest.approx(seconds * 48_000, abs=5)
        assert buffer.underruns == gaps


def test_a_gap_at_the_end_of_a_sentence_is_a_pause_and_no_underrun():
    buffer = PlaybackBuffer()
    buffer.put(tone(0.1, 22_050), 22_050)
    buffer.mark_sentence_end()
    play(buffer, 48_000, blocks=20)
    assert (buffer.pauses, buffer.underruns) == (1, 0)
    buffer.put(tone(0.1, 22_050), 22_050)
    buffer.mark_sentence_end()
    buffer.put(tone(0.1, 22_050), 22_050)
    play(buffer, 48_000, blocks=30)
    assert (buffer.pauses, buffer.underruns) == (1, 1)
