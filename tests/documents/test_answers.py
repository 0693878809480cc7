import pytest

from tests.support.documents import LETTER, document
from voicedesk.documents.answers import answer, overview
from voicedesk.documents.search import Index
from voicedesk.skills.understanding.classifier import Classifier

FILLER = "\n".join(f"Reservoir {number} was inspected by the regional team." for number in range(100))


@pytest.fixture(scope="module")
def embed(encoder):
    return Classifier.load(encoder).embed


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How much do I owe?", "£184.60"),
        ("When is the deadline for paying?", "14 March"),
        ("What happens if I am late?", "late fee"),
        ("What about my pet?", "dog indoors"),
        ("Who do I phone to complain?", "0161 496 0000"),
        ("Why is the sky blue?", "I found nothing"),
    ],
)
def test_a_question_is_answered_with_the_passage_itself(embed, question, expected):
    finding = answer(Index(letter := document()), question, embed, by_model=False)
    assert expected in finding.text
    assert not finding.is_prompt
    assert all(letter[passage] in finding.text for passage in finding.passages)


def test_without_the_encoder_it_is_found_by_its_words():
    index = Index(document())
    assert "2 April" in answer(index, "When does the engineer come?", None, by_model=False).text
    assert not answer(index, "Why is the sky blue?", None, by_model=False).passages


def test_a_model_is_given_just_the_passages_that_are_shown():
    long = document(f"{FILLER}\n{LETTER}\n{FILLER}")
    finding = answer(Index(long), "What is the late fee?", None, by_model=True)
    given = finding.text.split('"""')[1].strip()
    assert finding.is_prompt
    assert given == "\n\n".join(long[passage] for passage in finding.passages)
    assert "£15" in given
    assert "Reservoir" not in given


def test_key_sentences_hold_the_sums_and_dates_and_no_courtesies():
    text = overview(Index(document()), "explain", by_model=False).text
    assert all(each in text for each in ("£184.60", "14 March", "£15", "2 April"))
    assert "Thank you" not in text


def test_a_model_explains_only_a_text_that_it_can_read_whole():
    assert LETTER in overview(Index(document()), "explain", by_model=True).text
    finding = overview(Index(document(f"{LETTER}\n{FILLER}")), "summarise", by_model=True)
    assert not finding.is_prompt
    assert finding.text.startswith("It is long")
