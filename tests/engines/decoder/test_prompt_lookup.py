import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicedesk.engines.decoder.prompt_lookup import draft_from_question


@pytest.mark.parametrize(
    ("question", "written", "draft"),
    [
        ("What is the capital of Peru?", "", "The capital of Peru is"),
        ("Why do cats purr?", "", "Cats purr"),
        ("How do I boil an egg?", "", "To boil an egg"),
        ("How do I boil an egg?", "To boil", " an egg"),
        ("What should I cook?", "", "You should cook"),
        ("Is it far?", "", "Yes, it far"),
        ("Name a bird.", "", "The"),
        ("Why do cats purr?", "Cats", " purr"),
        ("What are raisins made from?", "Rai", "sins made from"),
        ("Why do cats purr?", "Because", ""),
    ],
)
def test_a_reply_is_expected_to_repeat_the_question(question, written, draft):
    assert draft_from_question(question, written) == draft


@given(st.sampled_from(["", "What is ", "How do I ", "Is "]), st.text(), st.text())
def test_a_draft_is_only_words_whatever_the_question_and_the_reply_hold(start, question, written):
    assert not set(draft_from_question(start + question, written)) & set("<>|\\\n")
