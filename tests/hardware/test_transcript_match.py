import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicedesk.hardware.checks import QUESTION, SENTENCE
from voicedesk.hardware.transcript_match import matches

WORDS = SENTENCE.split()


@pytest.mark.parametrize(
    ("transcript", "sentence"),
    [
        ("the weather is fine so we will walk to the park after lunch", SENTENCE),
        ("The whether's fine, so we'll walk to the park after launch.", SENTENCE),
        ("Weather is fine. So we will work to a park after lunch.", SENTENCE),
        ("The weather is fine, so we will walk to the bark afterlunch.", SENTENCE),
        ("The weather is fine, and so we will walk in the park after lunch.", SENTENCE),
        ("What's the capitol of France?", QUESTION),
    ],
)
def test_small_mishearings_match(transcript, sentence):
    assert matches(transcript, sentence)


@pytest.mark.parametrize(
    "transcript",
    [
        "",
        " ".join(reversed(WORDS)),
        "The park is fine, so we will walk to the weather after lunch.",
        "The weather is fine, so we will walk to the park after l",
        "The weather is fine, so we to the park after lunch.",
        "is fine, so we will walk to the park after lunch.",
        "The leather is mine, so he will talk to the shark at the ranch.",
        f"{SENTENCE} Thank you for watching, and goodbye.",
    ],
)
def test_other_words_and_other_orders_do_not(transcript):
    assert not matches(transcript, SENTENCE)


@given(st.integers(0, len(WORDS) - 2), st.integers(2, len(WORDS)), st.integers(1, 30))
def test_no_loop_over_two_words_or_more_matches(start, length, repeats):
    end = start + length
    assert not matches(" ".join(WORDS[:end] + WORDS[start:end] * repeats + WORDS[end:]), SENTENCE)


def test_no_cut_matches():
    assert not any(matches(" ".join(WORDS[:end]), SENTENCE) for end in range(len(WORDS)))
