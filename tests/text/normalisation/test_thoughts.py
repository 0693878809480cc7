import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicedesk.text.normalisation import ThoughtFilter, normalise


def shown(deltas):
    thoughts = ThoughtFilter()
    return "".join(map(thoughts.push, deltas)) + thoughts.flush()


@pytest.mark.parametrize("text", ["<think>plan</think>Hello.", "<thinking>a < b</thinking>Hello."])
def test_thoughts_are_dropped_wherever_their_tags_are_split(text):
    assert {shown([text[:cut], text[cut:]]) for cut in range(len(text))} == {"Hello."}
    assert normalise(text) == "Hello."


def test_an_unclosed_thought_is_dropped():
    assert shown(["Yes. <think>but </thi"]) == "Yes. "


def test_only_what_could_be_a_tag_is_held_back():
    thoughts = ThoughtFilter()
    assert thoughts.push("a < b <thi") == "a < b "
    assert thoughts.push("s> <") == "<this> "
    assert thoughts.flush() == "<"


@given(st.lists(st.sampled_from(["<think>", "</think>", "<thinking>", "<", "</", "thi", "nk>", "a", " "])))
def test_what_is_shown_does_not_depend_on_the_deltas(deltas):
    text = "".join(deltas)
    assert shown(deltas) == shown(text) == shown([text])
