import itertools
import tracemalloc

import jiwer
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.material import english_clips, samples_of, word_error
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.engines.common.chunked_asr import ChunkedRecognizer
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.protocols import Word


def sound(seconds):
    return np.random.default_rng(0).uniform(-0.5, 0.5, int(seconds * SPEECH_RATE_HZ)).astype(np.float32)


def silence(seconds):
    return np.zeros(int(seconds * SPEECH_RATE_HZ), np.float32)


class FakeModel:
    """Recognises each clip as one word, with a VAD that reports speech everywhere."""

    def __init__(self):
        self.lengths_s, self.nonzero_samples = [], 0
        self.recognizer = ChunkedRecognizer(self.recognize, lambda: lambda frame: 1.0)

    def recognize(self, clip, cancel):
        cancel.check()
        self.lengths_s.append(len(clip) / SPEECH_RATE_HZ)
        self.nonzero_samples += np.count_nonzero(clip)
        return [Word("word" * 100, 0, self.lengths_s[-1])]  # enough letters to cover the clip


@settings(max_examples=25)
@given(st.lists(st.tuples(st.floats(0.4, 40), st.floats(0, 4)), min_size=1, max_size=4), st.booleans())
def test_all_speech_is_recognised_once_in_pieces_that_fit_the_model(stretches, live):
    model = FakeModel()
    audio = np.concatenate([part for loud, quiet in stretches for part in (sound(loud), silence(quiet))])
    stream = model.recognizer.open(live=live)
    stream.feed(audio)
    words = stream.transcribe(CancelToken()).words
    assert model.nonzero_samples == np.count_nonzero(audio)
    assert max(model.lengths_s) < 25
    assert all(one.end_s <= other.start_s + 1e-6 for one, other in itertools.pairwise(words))


def test_a_live_stream_leaves_only_its_last_piece_for_the_end():
    model = FakeModel()
    stream = model.recognizer.open(live=True)
    stream.feed(np.concatenate([sound(5), silence(0.6)] * 4 + [sound(1)]))
    stream.commit(CancelToken())
    model.lengths_s.clear()
    assert len(stream.transcribe(CancelToken()).words) == 5
    assert sum(model.lengths_s) < 2


def test_a_last_syllable_after_a_short_pause_stays_with_its_sentence():
    model = FakeModel()
    stream = model.recognizer.open(live=True)
    stream.feed(audio := np.concatenate([sound(9), silence(0.3), sound(0.07), silence(0.1)]))
    assert stream.transcribe(CancelToken()).words[1:] == ()
    assert model.nonzero_samples == np.count_nonzero(audio)


@pytest.mark.parametrize(
    ("live", "confidence", "again", "text"),
    [
        (False, 0.5, "Go lunch.", "Go to lunch."),
        (False, 0.5, "Go to lunch and.", "Go to lunch, and."),
        (False, 0.5, "Other words.", "Go to lunch, and"),
        (False, 1, "Go to lunch.", "Go to lunch, and"),
        (True, 0.5, "Go to lunch.", "Go to lunch, and"),
    ],
)
def test_a_second_try_with_more_silence_settles_only_a_files_doubtful_ending(live, confidence, again, text):
    def recognize(clip, cancel):
        heard = again if len(clip) > 1.6 * SPEECH_RATE_HZ else "Go to lunch, and"
        return [Word(word, 0, 1, confidence=confidence) for word in heard.split()]

    stream = ChunkedRecognizer(recognize, lambda: lambda frame: 1.0, has_word_times=False).open(live=live)
    stream.feed(np.concatenate([sound(1), silence(0.3)]))
    assert stream.transcribe(CancelToken()).text == text


def test_a_cancelled_piece_is_recognised_again():
    stream, cancel = FakeModel().recognizer.open(live=True), CancelToken()
    stream.feed(np.concatenate([sound(1), silence(2), sound(1)]))
    cancel.cancel()
    with pytest.raises(Cancelled):
        stream.transcribe(cancel)
    assert len(stream.transcribe(CancelToken()).words) == 2


@pytest.mark.parametrize("second", [sound(1), silence(1)], ids=["speech", "silence"])
def test_memory_does_not_grow_with_the_audio(second):
    tracemalloc.start()
    transcribe(FakeModel().recognizer, (second.copy() for _ in range(300)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 300 * second.nbytes / 2


def test_words_keep_their_times_across_cuts(recognizer, speak):
    first, second = speak("The library opens in the morning."), speak("Please bring a pencil with you.")
    words = transcribe(recognizer, [silence(2), first, silence(30), second]).words
    assert jiwer.RemovePunctuation()(" ".join(word.text for word in words)).lower() == (
        "the library opens in the morning please bring a pencil with you"
    )
    assert words[0].start_s == pytest.approx(2, abs=0.35)
    assert words[6].start_s == pytest.approx(32 + len(first) / SPEECH_RATE_HZ, abs=0.35)


def test_people_reading_are_understood_in_one_long_recording(recognizer, shared):
    clips = dict([(clip, text) for clip, text in english_clips().items() if "librispeech" in clip.name][:10])
    text = transcribe(recognizer, map(samples_of, clips)).text
    assert word_error([" ".join(clips.values())], [text]) < 8
