import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicedesk.engines.decoder.prompt_lookup import draft_from_question


@pytest.mark.parametrize(
    ("question", "written", "draft"),
    [
        ("What is the capital of Peru?", "", "The capital of Peru"),
        ("Why do cats purr?", "", "The"),
        ("Why do cats purr?", "Cats", " purr"),
        ("What are raisins made from?", "Rai", "sins made from"),
        ("Why do cats purr?", "Because", ""),
    ],
)
def test_a_reply_is_expected_to_repeat_the_question(question, written, draft):
    assert draft_from_question(question, written) == draft


@given(st.text(), st.text(min_size=1))
def test_a_draft_is_part_of_the_question_whatever_they_hold(question, written):
    assert draft_from_question(question, written) in question
