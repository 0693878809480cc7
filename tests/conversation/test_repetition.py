import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicedesk.conversation.repetition import until_looping
from voicedesk.engines.common.truncation import Truncated

WORDS = st.text("abcdef", min_size=1, max_size=6)


@given(st.lists(WORDS, max_size=10), st.lists(WORDS, min_size=1, max_size=30))
def test_a_phrase_that_goes_round_is_stopped_within_a_few_rounds(start, phrase):
    *passed, last = until_looping(f" {word}" for word in start + phrase * 100)
    assert isinstance(last, Truncated)
    assert len(passed) <= len(start) + max(3 * len(phrase), 18) + 1


@pytest.mark.parametrize(
    "text",
    [
        "Row, row, row your boat, gently down the stream. Merrily, merrily, merrily, merrily.",
        " ".join(f"{number} times 2 is {2 * number}." for number in range(30)),
        "```\n" + "print(0)\n" * 30 + "```",
    ],
)
def test_a_refrain_a_table_or_code_is_no_loop(text):
    pieces = re.findall(r"\S+\s*", text)
    assert list(until_looping(pieces)) == pieces
