import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.audio.sounds import tone
from voicedesk.audio.channels import LiveChannel

RATE = 48_000


def to_mono(frames):
    live = LiveChannel(frames.shape[1], RATE)
    return np.concatenate([live(block) for block in np.split(frames.astype("f4"), len(frames) // 480)])


@given(st.integers(1, 8), st.integers(0, 7), st.integers(0, 4800))
def test_a_word_on_any_channel_is_whole_but_for_its_first_milliseconds(count, live, onset):
    frames = np.random.default_rng(0).normal(0, 1e-3, (14_400, count))
    frames[onset : onset + 9600, live % count] += tone(0.2, RATE)
    settled = onset + RATE // 200
    np.testing.assert_allclose(to_mono(frames)[settled:], frames[settled:, live % count], atol=1e-6)


def test_two_channels_that_hear_the_same_voice_are_not_swapped_in_mid_word():
    sway = 1 + 0.3 * tone(1, RATE, pitch_hz=3)
    frames = np.stack([tone(1, RATE), -tone(1, RATE) * sway], axis=1)
    assert np.array_equal(to_mono(frames), frames[:, 0])


def test_a_dead_input_with_an_offset_is_not_taken_for_live():
    frames = np.stack([0.1 * tone(0.2, RATE), np.full(9600, 0.5, "f4")], axis=1)
    assert np.array_equal(to_mono(frames), frames[:, 0])
