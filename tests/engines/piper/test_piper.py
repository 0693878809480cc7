import itertools

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.material import joined, word_error
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.engines.espeak.phonemes import Phonemizer
from voicedesk.engines.piper.model import FRAME_SAMPLES, Piper
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.models.catalogue import find_model
from voicedesk.models.store import ModelStore

# What piper-tts 1.8.0 makes of each, with the voice "en".
PHONEMES = {
    "Hello, how are you?": "həlˈəʊ, hˈaʊ ɑː juː?",
    "It is one of the best; try it!": "ɪt ɪz wˈɒn ɒvðə bˈɛst; tɹˈaɪ ɪt!",
    "Doctor Lee's café opens at nine o'clock.": "dˈɒktə lˈiːz kafˈeɪ ˈəʊpənz at nˈaɪn əklˈɒk.",
}


@pytest.fixture(scope="module")
def piper(voice):
    return Piper(ModelStore().folder(find_model("piper-ljspeech")))


@pytest.fixture(scope="module")
def phonemizer():
    return Phonemizer("en")


def chunks_of(voice, *pieces, rate=1.0):
    utterance = voice.open(VoiceOptions(rate), CancelToken())
    return [chunk for piece in pieces for chunk in utterance.speak(*piece.split("|"))]


@pytest.mark.parametrize("text", PHONEMES)
def test_phonemes_are_those_that_piper_was_trained_on(phonemizer, text):
    assert phonemizer.phonemize(text.split()).symbols == PHONEMES[text]


def test_words_that_espeak_runs_together_still_end_apart(phonemizer):
    phonemes = phonemizer.phonemize(["one", "of", "the", "cats"])
    assert [phonemes.symbols[:end] for end in phonemes.word_ends][1:3] == ["wˈɒn ɒv", "wˈɒn ɒvðə"]


@settings(max_examples=60)
@given(text=st.text(min_size=1, max_size=40).filter(str.split))
def test_any_text_gives_each_word_an_end_in_order(phonemizer, text):
    phonemes = phonemizer.phonemize(text.split())
    assert len(phonemes.word_ends) == len(text.split())
    assert phonemes.word_ends == sorted(phonemes.word_ends)
    assert phonemes.word_ends[-1] <= len(phonemes.symbols)


def test_espeak_is_started_again_if_it_dies():
    before = set(psutil.Process().children())
    phonemizer = Phonemizer("en")
    expected = phonemizer.phonemize(["hello"])
    (child,) = set(psutil.Process().children()) - before
    child.kill()
    child.wait()
    assert phonemizer.phonemize(["hello"]) == expected


def test_the_streamed_vocoder_equals_the_whole_run(piper):
    plan, cancel = (
        piper.plan(["Streaming", "must", "leave", "no", "seams."], 1.0, CancelToken()),
        CancelToken(),
    )
    edges = [0, 1, 10, 30, 31, plan.frames]
    pieces = [piper.sound(plan.latents, start, end, cancel) for start, end in itertools.pairwise(edges)]
    whole = piper.sound(plan.latents, 0, plan.frames, cancel)
    assert len(whole) == plan.frames * FRAME_SAMPLES
    np.testing.assert_allclose(np.concatenate(pieces), whole, atol=1e-5)


def test_a_sentence_in_pieces_is_recognised_whole_and_each_word_ends_once(voice, hear):
    chunks = chunks_of(voice, "The library|opens", "opens in the morning|and", "and closes in the evening.")
    sentence = "The library opens in the morning and closes in the evening."
    assert word_error([sentence], [hear(joined(chunks))]) < 10
    assert [word for chunk in chunks for word in chunk.words] == list(range(len(sentence.split())))


def test_the_same_words_sound_the_same(voice):
    np.testing.assert_array_equal(*(joined(chunks_of(voice, "Good morning.")) for _ in range(2)))


def test_following_words_are_not_spoken(voice, hear):
    assert "elephant" not in hear(joined(chunks_of(voice, "Yesterday we watched|elephants"))).lower()


def test_the_rate_changes_the_length(voice):
    text = "This sentence is long enough to measure fairly well."
    slow, fast = (sum(chunk.duration_s for chunk in chunks_of(voice, text, rate=rate)) for rate in (0.5, 2))
    assert slow > 2 * fast


def test_a_cancelled_utterance_stops(voice):
    cancel = CancelToken()
    chunks = voice.open(VoiceOptions(), cancel).speak(
        "This would go on for quite a while if nobody stopped it."
    )
    next(chunks)
    cancel.cancel()
    with pytest.raises(Cancelled):
        list(chunks)


def test_memory_levels_off_over_sentences_of_many_lengths(voice):
    def memory_after(sentences):
        for count in np.random.default_rng(sentences).integers(1, 12, sentences):
            next(voice.open(VoiceOptions(), CancelToken()).speak("go " * count))
        return psutil.Process().memory_info().rss

    settled = memory_after(50)
    assert memory_after(250) - settled < 30e6
