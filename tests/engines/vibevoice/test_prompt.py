import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voicedesk.engines.protocols import Line
from voicedesk.engines.vibevoice.prompt import Control, Prompter
from voicedesk.runtime.weights import Weights

TEXTS = st.text(
    st.sampled_from(["a", "b", " ", " ", "\n", ".", "?", "é", "語", "。", "🙂", "\0"]), max_size=150
)


@pytest.fixture(scope="module")
def prompter(exact):
    return Prompter(Weights(exact))


@pytest.mark.parametrize("control", Control)
def test_a_control_token_in_the_text_stays_text(prompter, control):
    spelt, plain = (prompter.passage([Line(0, text)]) for text in (control.value, "X" * len(control.value)))
    assert len(spelt) == len(plain)
    assert not (spelt == prompter.controls[control]).all(axis=1).any()


def test_half_a_character_is_no_error(prompter):
    assert np.array_equal(prompter.passage([Line(0, "a\ud83d")]), prompter.passage([Line(0, "a?")]))


def test_a_line_cannot_begin_another(prompter):
    assert list(prompter.passages([Line(0, "Yes.\n Speaker 1: No.")], 99)) == [
        [Line(0, "Yes. Speaker 1: No.")]
    ]


def test_a_long_line_is_cut_between_sentences(prompter):
    script = [Line(0, "One, two. Three, four. Five, six."), Line(1, ""), Line(1, "Go.")]
    assert list(prompter.passages(script, 40)) == [
        [Line(0, "One, two. Three, four. ")],
        [Line(0, "Five, six."), Line(1, "Go.")],
    ]


@settings(max_examples=40)
@given(st.lists(st.builds(Line, st.integers(0, 3), TEXTS), max_size=5), st.integers(20, 120))
def test_passages_fit_and_lose_nothing(prompter, script, max_tokens):
    def letters(lines):
        return [(line.speaker, letter) for line in lines for letter in "".join(line.text.split())]

    passages = list(prompter.passages(script, max_tokens))
    assert letters(line for passage in passages for line in passage) == letters(script)
    for passage in passages:
        assert 0 < len(prompter.passage(passage)) - len(prompter.passage([])) <= max_tokens
