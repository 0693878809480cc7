import sys

import numpy as np
import pytest
import regex

from benchmarks.material import samples_of
from voicedesk.config.settings import Settings
from voicedesk.engines.common.spoken_languages import DEFAULT_LANGUAGES, spoken_languages
from voicedesk.engines.common.transcription import configure_recognizer, transcribe
from voicedesk.engines.parakeet.alphabets import Alphabets
from voicedesk.engines.parakeet.transducer import Emission

PIECES = ["▁da", "▁да", "▁ντα", "▁7", "<unk>"]
LATIN, CYRILLIC, GREEK, DIGIT = range(4)


def test_the_setting_names_the_languages_whatever_their_regions():
    assert spoken_languages("en-gb, uk;pt_br fil") == ["en", "uk", "pt", "fil"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not tell it by variables")
@pytest.mark.parametrize(
    ("locale", "own"), [("uk_UA.UTF-8", ["uk"]), ("C.UTF-8", []), ("sr_RS@latin", ["sr"])]
)
def test_without_the_setting_the_system_and_default_languages_are_used(monkeypatch, locale, own):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LANG", locale)
    assert spoken_languages("") == [*own, *DEFAULT_LANGUAGES]


@pytest.mark.parametrize(
    ("languages", "best", "lead", "written"),
    [
        (["en"], [CYRILLIC], 3, [LATIN]),
        (["en"], [CYRILLIC], 25, [CYRILLIC]),
        (["en"], [CYRILLIC] * 4, 3, [CYRILLIC] * 4),
        (["en"], [DIGIT, GREEK], 3, [DIGIT, LATIN]),
        (["en", "ru"], [CYRILLIC], 3, [CYRILLIC]),
        (["el"], [LATIN], 3, [GREEK]),
        (["ru"], [CYRILLIC, LATIN], 3, [CYRILLIC, LATIN]),
    ],
)
def test_only_a_few_doubtful_words_are_spelt_again_in_the_users_letters(languages, best, lead, written):
    def decode(choose):
        scores = [np.where(np.arange(len(PIECES)) == token, lead, 0.0) for token in best]
        chosen = [(choose(each), np.exp(each) / np.exp(each).sum()) for each in scores]
        return [Emission(token, 0, 0, probability=odds[token]) for token, odds in chosen]

    emissions = Alphabets(languages, PIECES).respell(decode(np.argmax), decode)
    assert [emission.token for emission in emissions] == written


@pytest.mark.parametrize(("setting", "script"), [("en", "Latin"), ("ru", "Cyrillic")])
def test_an_unclear_clip_is_written_in_the_users_script(recognizer, shared, setting, script):
    try:
        configure_recognizer(recognizer, Settings(spoken_languages=setting))
        text = transcribe(recognizer, [samples_of(shared / "faults" / "short-english.flac")]).text
    finally:
        recognizer.expect(DEFAULT_LANGUAGES)
    assert regex.fullmatch(rf"[\p{{{script}}}\W]+", text)
