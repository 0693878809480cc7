"""The conversation keeps only as much of a reply as was heard."""

import pytest


@pytest.mark.parametrize("heard", ["", "Timer set"])
@pytest.mark.parametrize("between", [[], ["Stop"], ["Say that again", "Stop"]])
def test_an_interrupted_answer_is_repeated_whole_and_not_done_twice(ask, heard, between):
    ask("What is 2 plus 2?")
    for request in ["Set a timer for 5 minutes", *between]:
        ask(request)
        ask.earlier[-1] = heard
    assert ask("Say that again") == "Timer set for 5 minutes."
    assert len(ask.kept("timer")) == 1


def test_an_older_answer_never_stands_in_for_the_chat_model_s(ask):
    ask("What is 2 plus 2?")
    ask("Who wrote Emma?")
    assert ask("Say that again") == "I was stopped before I answered. Ask me again."
    ask.earlier += ["Who wrote Emma?", "Jane Austen."]
    assert ask("Say that again, more slowly") == "Jane Austen."


def test_a_question_stays_open_when_it_is_repeated_but_not_when_it_is_stopped(ask):
    ask("Set a timer")
    assert ask("Pardon?") == "For how long?"
    assert ask("Ten minutes") == "Timer set for 10 minutes."
    ask("Set a timer")
    ask("Never mind")
    assert ask("Ten minutes") is None
