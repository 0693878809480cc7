from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicedesk.conversation.claims import DISCLAIMER, ClaimFilter, forbids_claims, until_claim

CLAIMS = [
    "I've set a timer for ten minutes.",
    "Sure, I have added milk to your shopping list.",
    "Okay! I’ll remind you at five.",
    "I just sent the email to Ann.",
    "Your alarm has been set for 7.",
    "Timer set for 5 minutes.",
    "I am turning off the kitchen lights.",
    "Done. The reminder is now set.",
    "Setting a timer for 10 minutes.",
    "Added bananas to your shopping list.",
    "I'll remember that, Sam.",
    "Noted: buy stamps.",
]
HONEST = [
    "The capital of France is Paris.",
    "I cannot set a timer.",
    "Sure, I've made a list of five fruits:",
    "I've put together a short message for her.",
    "I'll start with the file system.",
    "I have no way to send an email.",
    "Sure, you could set a timer for ten minutes.",
    "Setting a timer helps you to focus.",
    "Once the timer is set, wait.",
    "I will explain how alarms work, I",
]


def passed(text, cuts=()):
    claims, marks = ClaimFilter(), [0, *sorted(cuts), len(text)]
    pieces = [claims.push(text[start:end]) for start, end in pairwise(marks)]
    return "".join(pieces) + claims.flush(), claims.caught


@given(
    claim=st.sampled_from(CLAIMS),
    before=st.sampled_from(["", "Good idea. "]),
    cuts=st.sets(st.integers(0, 60)),
)
def test_no_word_of_a_claim_gets_out_however_it_is_cut(claim, before, cuts):
    assert passed(before + claim + " Enjoy!", cuts) == (before, True)


@given(text=st.sampled_from(HONEST), cuts=st.sets(st.integers(0, 60)))
def test_other_text_is_unchanged(text, cuts):
    assert passed(text, cuts) == (text, False)


def test_words_are_held_only_while_they_could_begin_a_claim():
    claims = ClaimFilter()
    pieces = ("Paris", " shines.", " I", " think")
    assert [claims.push(piece) for piece in pieces] == ["Paris", " shines.", " ", "I think"]


@pytest.mark.parametrize(
    ("question", "has_other_tools", "is_forbidden"),
    [
        ("Could you sort out a nudge for my tea?", True, True),
        ("Did you send my message?", False, True),
        ("Did you send my message?", True, False),
        ("Translate: j'ai envoyé le message.", False, False),
    ],
)
def test_a_claim_may_stand_only_as_someone_else_s_words_or_of_a_tool_s_work(
    question, has_other_tools, is_forbidden
):
    assert forbids_claims(question, has_other_tools=has_other_tools) is is_forbidden


def test_a_model_that_speaks_for_itself_is_ended_at_its_claim():
    sound = object()
    passed_on = list(until_claim(["Fine. ", sound, "I've set a timer.", object()]))
    assert [each for each in passed_on if each] == ["Fine. ", sound, DISCLAIMER]


@pytest.mark.parametrize(
    ("reply", "is_claim"),
    [
        ("The hall light has been successfully turned off.", True),
        ("The sprinkler is now on.", True),
        ("Now, I will turn off the hall light.", True),
        ("I have set the heating to 21 degrees.", True),
        ("Which room is the light in?", False),
        ("The kitchen light is off, and the heating has been on since five.", False),
    ],
)
def test_beside_another_programs_tools_a_claim_about_anything_is_caught(reply, is_claim):
    claims = ClaimFilter(of_anything=True)
    assert "".join(map(claims.push, reply)) + claims.flush() == ("" if is_claim else reply)
