import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voicedesk.engines.common.tts_watchdog import SEED_VARIABLE, Attempt, VoiceError, WatchedStream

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


def marked_words(generator):
    """Returns the words that were marked as spoken before the voice was stopped."""
    words = []
    with pytest.raises(VoiceError, match="fell silent"):
        words.extend(word for chunk in WatchedStream(generator).speak(TEXT) for word in chunk.words)
    return words


@pytest.mark.parametrize(("pause_s", "kept_s"), [(0.4, 0.4), (1.5, 0.6), (8, 0.6)])
def test_silence_before_the_first_word_is_dropped_and_a_long_pause_is_shortened(pause_s, kept_s):
    generator = ScriptedGenerator(silence(1) + sound(2.5) + silence(pause_s) + sound(0.4))
    assert np.array_equal(played(generator), np.concatenate(sound(2.5) + silence(kept_s) + sound(0.4)))


def test_a_style_tag_may_ask_for_a_longer_pause():
    utterance = WatchedStream(ScriptedGenerator(sound(1) + silence(1.2) + sound(1)))
    assert sum(chunk.duration_s for chunk in utterance.speak("Wait [pause] for it.")) == pytest.approx(3.2)


def test_a_quiet_word_in_a_long_silent_chunk_is_played():
    chunk = np.concatenate([*silence(1), TONE / 40, *silence(0.5)])
    samples = played(ScriptedGenerator([*sound(3), chunk]))
    assert np.count_nonzero(samples[3 * RATE_HZ :]) == np.count_nonzero(TONE)


@pytest.mark.parametrize("failed", [[], silence(0.5), silence(60)])
def test_an_attempt_with_no_speech_is_tried_again(failed):
    generator = ScriptedGenerator(failed, sound(3))
    assert len(played(generator)) == 3 * RATE_HZ
    assert generator.asked[1] == (TEXT, Attempt(1, 0))


def test_a_stall_is_resumed_from_what_was_played():
    generator = ScriptedGenerator(sound(1) + silence(60), sound(2), resumes=True)
    assert len(played(generator)) == 3.6 * RATE_HZ
    assert generator.asked[1][1] == Attempt(1, 1.6 * RATE_HZ)


@pytest.mark.parametrize("pause", [silence(60), silence(1)], ids=["never ends", "ends early"])
def test_each_stall_is_resumed_while_the_speech_gets_further(pause):
    generator = ScriptedGenerator(*[sound(0.1) + pause] * 3, sound(1), resumes=True)
    assert len(played(generator)) == 3.1 * RATE_HZ
    assert [attempt for _, attempt in generator.asked] == [Attempt(n, n * 11_200) for n in range(4)]


def test_a_pause_that_no_retry_avoids_is_waited_out():
    generator = ScriptedGenerator(sound(2.5) + silence(60), *[silence(5) + sound(0.4)] * 2, resumes=True)
    assert np.array_equal(played(generator), np.concatenate(sound(2.5) + silence(0.6) + sound(0.4)))


def test_a_stall_after_the_last_word_only_ends_the_sentence():
    assert len(played(ScriptedGenerator(sound(3) + silence(60), [], resumes=True))) == 3.6 * RATE_HZ


@pytest.mark.parametrize("resumes", [False, True])
@pytest.mark.parametrize(("spoken_s", "words"), [(0.7, 2), (2.8, 8)])
def test_words_that_a_stall_may_have_cost_are_not_marked_as_spoken(resumes, spoken_s, words):
    attempts = silence(1.5) + sound(spoken_s) + silence(60), silence(60), silence(60)
    assert marked_words(ScriptedGenerator(*attempts, resumes=resumes)) == [*range(words)]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.floats(0.1, 0.6), st.floats(0, 9)), max_size=5))
def test_no_pause_costs_any_sound_or_is_played_for_long(parts):
    speech = [frame for sound_s, pause_s in parts for frame in sound(sound_s) + silence(pause_s)] + sound(1)
    samples = played(ScriptedGenerator(speech))
    assert np.count_nonzero(samples) == np.count_nonzero(np.concatenate(speech))
    assert np.diff(np.flatnonzero(samples)).max() <= 0.6 * RATE_HZ + 1


def test_random_numbers_repeat_only_for_the_same_attempt_with_the_same_seed(monkeypatch):
    def draw(seed, index=0):
        monkeypatch.setenv(SEED_VARIABLE, seed)
        return Attempt(index).random(TEXT).random()

    assert draw("one") == draw("one")
    assert len({draw(""), draw(""), draw("one"), draw("one", 1), draw("two")}) == 5


@pytest.mark.parametrize(
    ("attempts", "fault"),
    [
        ([sound(1) + silence(60)], "fell silent"),
        ([silence(60)] * 3, "fell silent"),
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
