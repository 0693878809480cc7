import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.languages import questions
from voicedesk.engines.protocols import Message
from voicedesk.text.languages import ExpectedLanguage, ReplyPhraser, identify, with_language_request
from voicedesk.text.normalisation.vocabulary import vocabularies

ENGLISH_WITH_FOREIGN_WORDS = [
    "Louis Pasteur facts", "Rio de Janeiro", "Explain déjà vu", "What does c'est la vie mean?", "Las Vegas",
    "Who wrote Cien años de soledad?", "Die hard", "Is Der Spiegel reliable?", "Um.",
    "Al Pacino movies", "Pour me tea", "Ludwig van Beethoven", "Pause", "No.", "42", "",
    "im so bored", "Iron ore", "Miles per gallon", "x plus y", "5 pm EST", "Hay fever", "Uh, um", "Tai chi",
]  # fmt: skip


@pytest.mark.parametrize("text", ENGLISH_WITH_FOREIGN_WORDS)
def test_short_english_is_not_taken_for_another_language(text):
    assert identify(text) in ("en", None)


@pytest.mark.parametrize("language", ["de", "fr", "es", "it", "pt"])
def test_nine_in_ten_everyday_questions_are_identified(language):
    asked = questions()[language]
    assert sum(identify(question) == language for question in asked) >= 0.9 * len(asked)


def test_other_scripts_are_identified_from_a_word():
    assert [identify("こんにちは"), identify("Привет")] == ["ja", "ru"]


def test_no_english_cue_is_a_cue_of_another_language():
    others = [each.cues for language, each in vocabularies().items() if language != "en"]
    assert vocabularies()["en"].cues.isdisjoint(frozenset.union(*others))


def test_plain_english_does_not_load_the_model():
    script = (
        "import sys; from voicedesk.text.languages import identify;"
        "print(identify('What is the capital of France?'), 'fasttext' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["en", "False"]


@settings(max_examples=40)
@given(st.text(st.characters()))
def test_any_text_gives_a_code_or_nothing(text):
    assert (language := identify(text)) is None or language.isalpha()


def ask(*questions):
    return with_language_request([Message("user", question) for question in questions], questions[-1])


def test_an_english_question_reaches_the_model_unchanged():
    messages, expected = ask("Wie geht es dir?", "Why is the sky blue?")
    assert (messages[-1].text, expected.language) == ("Why is the sky blue?", "en")


def test_an_ambiguous_question_is_in_the_language_of_the_last():
    messages, expected = ask("Wie geht es dir?", "12?")
    assert [message.text for message in messages] == ["Wie geht es dir?", "12?\n\nAntworte auf Deutsch."]
    assert expected.language == "de"


def phrases_of(text, expected):
    phraser = ReplyPhraser(1)
    phraser.expect(ExpectedLanguage(expected))
    return [phrase for char in text for phrase in phraser.push(char)] + phraser.flush()


@pytest.mark.parametrize(
    ("reply", "language", "spoken"),
    [
        ("Ja, das sind 12 Monate im Jahr.", "de", "Ja, das sind zwölf Monate im Jahr."),
        ("Yes, there are 12 months in a year.", "en", "Yes, there are twelve months in a year."),
        ("12.", "de", "zwölf."),
    ],
)
def test_the_reply_s_own_language_decides_how_it_is_read(reply, language, spoken):
    phrases = phrases_of(reply, expected="de")
    assert " ".join(phrase.text for phrase in phrases) == spoken
    assert {phrase.language for phrase in phrases} == {language}


def test_english_is_not_held_back():
    phraser = ReplyPhraser(1)
    phraser.expect(ExpectedLanguage("en"))
    assert [phrase.text for phrase in phraser.push("Yes,")] == ["Yes,"]
