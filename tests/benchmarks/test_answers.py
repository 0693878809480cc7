import pytest

from benchmarks.answers import JUDGED_WORDS, Question, questions


def test_there_are_a_hundred_and_none_is_passed_by_repeating_the_conversation():
    assert len(set(questions())) == 100
    said = ""
    for question in questions():
        said = f"{said} {question.text}" if question.follows_up else question.text
        assert not question.is_answered_by(said), question
        assert all(question.is_answered_by(f"It is {key}.") for key in question.keys), question
        said += f" {question.keys[0]}."


@pytest.mark.parametrize(
    ("key", "reply", "right"),
    [
        ("4", "It has four strings.", True),
        ("4", "It has 24 strings.", False),
        ("100", "At 100°C.", True),
        ("366", "Three hundred and sixty-six days.", True),
        ("366", "There are 365.", False),
        ("1969", "On July 20, 1969.", True),
        ("Au", "It is 'Au'.", True),
        ("Au", "It comes from Australia.", False),
        ("Z", "Press Ctrl+Z.", True),
        ("Mars", "well " * JUDGED_WORDS + "Mars", False),
    ],
)
def test_only_the_whole_answer_counts_however_it_is_written(key, reply, right):
    assert Question("?", (key,), follows_up=False).is_answered_by(reply) == right
