from types import SimpleNamespace

import numpy as np
import pytest

from voicedesk.cancel import CancelToken
from voicedesk.engines.espeak import phonemes
from voicedesk.engines.espeak.phonemes import Phonemizer
from voicedesk.engines.homographs.readings import homographs
from voicedesk.engines.piper.model import Plan
from voicedesk.engines.piper.voice import PiperStream
from voicedesk.text.normalisation import Phraser


@pytest.fixture(scope="module", params=["en", "en-us"])
def phonemizer(request):
    return Phonemizer(request.param)


def plans_for(pieces, phonemizer):
    """The phonemes that an utterance plans for each piece, with no network behind it."""
    planned = []

    def plan(words, rate, cancel, earlier, *, finished):
        planned.append(phonemizer.phonemize(words, earlier, finished=finished).symbols)
        return Plan(np.zeros((1, 1, 0), np.float32), [0] * len(words))

    piper = SimpleNamespace(plan=plan, sound=lambda *_: np.zeros(0, np.float32), rate_hz=22050)
    utterance = PiperStream(piper, 1.0, CancelToken())
    for text, following in pieces:
        list(utterance.speak(text, following))
    return planned


@pytest.mark.parametrize(
    ("text", "sound"),
    [
        ("Your changes are now live.", "lˈaɪv"),
        ("Where do you live?", "lˈɪv"),
        ("I read the book yesterday.", "ɹˈɛd"),
        ("I'll read it.", "ɹˈiːd"),
        ("It is made of lead.", "lˈɛd"),
        ("Use lead-free solder.", "lˈɛd"),
        ("Lead the way!", "lˈiːd"),
        ("Excuse me.", "juːz"),
        ("It is the project's end.", "dʒɛkts"),
        ("She is type A positive.", "ˈeɪ p"),
        ("A minus is a good grade.", "ˈeɪ m"),
        ("So a plus b equals c.", "ˈeɪ p"),
        ("A plus point is its size.", "ɐ p"),
        ("That is a plus.", "ɐ p"),
    ],
)
def test_a_word_is_pronounced_as_its_sentence_needs(phonemizer, text, sound):
    symbols = phonemizer.phonemize(text.split()).symbols
    assert sound in symbols or sound in symbols.replace("ˈ", "")


def test_espeak_knows_every_reading_and_tells_a_words_readings_apart(phonemizer, monkeypatch):
    monkeypatch.setattr(phonemes, "respell", lambda words, *_, **__: [f"[[{word}]]" for word in words])
    for readings in homographs().values():
        for sounds in ([each.british for each in readings], [each.american for each in readings]):
            spoken = {phonemizer.phonemize([sound]).symbols for sound in sounds}
            assert len(spoken) == len(sounds), sounds
            assert all("ˈ" in each and " " not in each for each in spoken), sounds


def test_text_cannot_pass_for_phonemes(phonemizer):
    assert phonemizer.phonemize(["[[cat]]"]) == phonemizer.phonemize(["cat"])


def test_other_languages_are_left_alone():
    assert "ˈɪnt" in Phonemizer("de").phonemize(["Der", "Wind", "weht."]).symbols


def test_the_words_after_a_cut_and_in_earlier_phrases_count(phonemizer):
    assert "ɹˈɛd" in plans_for([("I read", "the book yesterday")], phonemizer)[0]
    assert "ɹˈɛd" in plans_for([("Yesterday,", ""), ("we read a story.", "")], phonemizer)[1]
    assert "ɹˈiːd" in plans_for([("Every day,", ""), ("we read a story.", "")], phonemizer)[1]


def test_an_early_cut_waits_for_the_words_that_disambiguate(phonemizer):
    phraser, phrases = Phraser(), []
    for word in ["We", " read", " a", " story", " yesterday", "."]:
        phrases += [*phraser.push(word), *filter(None, [phraser.cut_early()])]
    phrases += phraser.flush()
    plans = plans_for([(phrase.text, phrase.following) for phrase in phrases], phonemizer)
    (plan,) = (plan for plan, phrase in zip(plans, phrases, strict=True) if "read" in phrase.text)
    assert "ɹˈɛd" in plan
