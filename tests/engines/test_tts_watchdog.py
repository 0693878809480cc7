import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voicedesk.engines.common.tts_watchdog import Attempt, VoiceError, WatchedStream

RATE_HZ = 16_000
FRAME = 800
TEXT = "The quick brown fox jumps over the lazy dog."  # usually 2.9 s
TONE = 0.2 * np.sin(2 * np.pi * 200 * np.arange(1, FRAME + 1, dtype=np.float32) / RATE_HZ)


def sound(seconds):
    return [TONE] * round(seconds * RATE_HZ / FRAME)


def silence(seconds):
    return [0 * frame for frame in sound(seconds)]


class ScriptedGenerator:
    rate_hz = RATE_HZ

    def __init__(self, *attempts, resumes=False):
        self.attempts, self.resumes, self.asked = list(attempts), resumes, []

    def generate(self, text, attempt):
        self.asked.append((text, attempt))
        yield from self.attempts.pop(0)


def played(generator, rate=1.0):
    return np.concatenate([chunk.samples for chunk in WatchedStream(generator, rate).speak(TEXT)])


def test_silence_before_the_first_word_is_dropped_and_a_long_pause_is_kept():
    speech = sound(1) + silence(1.5) + sound(1)
    assert np.array_equal(played(ScriptedGenerator(silence(1) + speech)), np.concatenate(speech))


@pytest.mark.parametrize("failed", [[], silence(0.5), silence(60)])
def test_an_attempt_with_no_speech_is_tried_again(failed):
    generator = ScriptedGenerator(failed, sound(3))
    assert len(played(generator)) == 3 * RATE_HZ
    assert generator.asked[1] == (TEXT, Attempt(1, 0))


def test_a_stall_is_resumed_from_what_was_played():
    generator = ScriptedGenerator(sound(1) + silence(60), sound(2), resumes=True)
    assert len(played(generator)) == 3.6 * RATE_HZ
    assert generator.asked[1][1] == Attempt(1, 1.6 * RATE_HZ)


def test_a_stall_after_the_last_word_only_ends_the_sentence():
    assert len(played(ScriptedGenerator(sound(3) + silence(60)))) == 3.6 * RATE_HZ


@pytest.mark.parametrize(
    ("attempts", "fault"),
    [
        ([sound(1) + silence(60)], "fell silent"),
        ([silence(60), silence(60)], "fell silent"),
        ([sound(60)], "ran on"),
        ([[TONE, TONE * np.inf]], "invalid numbers"),
        ([[TONE, TONE * np.nan]], "invalid numbers"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_fault_stops_the_voice_and_is_never_played(attempts, fault):
    output = []
    with pytest.raises(VoiceError, match=fault):
        output.extend(chunk.samples for chunk in WatchedStream(ScriptedGenerator(*attempts)).speak(TEXT))
    assert all(np.isfinite(samples).all() for samples in output)
    assert sum(map(len, output)) < 10 * RATE_HZ


def test_words_are_counted_without_style_tags():
    utterance = WatchedStream(generator := ScriptedGenerator(sound(2)))
    assert list(utterance.speak(" ")) == []
    chunks = list(utterance.speak("[calm] The quick brown fox."))
    assert generator.asked == [("[calm] The quick brown fox.", Attempt())]
    assert [word for chunk in chunks for word in chunk.words] == [0, 1, 2, 3]


@settings(derandomize=True, max_examples=12, deadline=None)
@given(st.floats(0.5, 2.0))
def test_the_rate_changes_the_length_and_not_the_pitch(rate):
    samples = played(ScriptedGenerator(sound(3)), rate)
    assert len(samples) / RATE_HZ == pytest.approx(3 / rate, rel=0.04)
    assert np.abs(np.fft.rfft(samples)).argmax() * RATE_HZ / len(samples) == pytest.approx(200, abs=3)
