"""Requests that no template fits, with the real sentence encoder."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.skills import outcome
from voicedesk.desktop import media
from voicedesk.skills.skillset import Result


def lines_of(name):
    lines = Path(__file__).with_name(name).read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def test_every_listed_request_reaches_its_skill_and_no_listed_question_does(understanding):
    misses = {}
    for line in lines_of("requests.txt"):
        request, _, expected = line.partition(" => ")
        wanted, _, parts = expected.partition(" | ")
        skill, answer = outcome(understanding, request)
        is_known = skill not in ("weather", "clipboard")  # their answers wait until the request is final
        lacking = [part for part in parts.lower().split("; ") if is_known and part not in answer.lower()]
        if skill != (wanted or None) or lacking:
            misses[request] = skill, answer
    assert misses == {}


@pytest.mark.parametrize(
    ("request_", "answer"),
    [
        ("Summarise the PDF on my desktop", "I can't see your files"),
        ("Is it going to be a nightmare getting into town this evening?", "I don't look things up"),
        ("Who is the prime minister of the UK?", "may be out of date"),
        ("Do you send my data anywhere?", "the weather service"),
        ("Which model are you running?", "SmolLM2 360M"),
        ("Change your voice.", "Voices page"),
        ("Explain what I copied.", "SmolLM2 360M can't explain"),
        ("Summarise what I copied.", "SmolLM2 1.7B can"),
        ("Translate what I copied into French.", "Qwen3 4B may manage it"),
        ("Wie heißt die Hauptstadt von Australien?", "nicht zuverlässig"),
        ("if I leave at 2:45 and drive three and a half hours", "is 6:15 PM"),
        (
            "Four of us split a bill of 80 and I also paid 12 for the taxi, what do I owe?",
            "can't work that out",
        ),
    ],
)
def test_what_a_small_model_would_invent_never_reaches_it(understanding, request_, answer):
    assert answer in understanding.match(request_).run().text


@pytest.mark.parametrize(
    "request_",
    [
        "Help me write a note to my landlord",
        "Write down a poem about the sea",
        "Put down the phone",
        "Have I put jam on my shopping list?",
        "Why did you cancel the pasta timer?",
        "Don't delete the note about the garden",
        "Please go back to the original settings",
        "Add that song to my favourites list",
        "Set a timer for four to five minutes",
    ],
)
def test_what_is_no_clear_order_changes_nothing(understanding, request_):
    intent = understanding.match(request_)
    assert not (intent and intent.run().changed)


@pytest.mark.parametrize("line", lines_of("conversations.txt"))
def test_a_listed_conversation_ends_as_it_should(understanding, line):
    turns, _, expected = line.partition(" => ")
    earlier = []
    for request in turns.split(" / "):
        intent = understanding.match(request, earlier)
        result = intent.run() if intent else Result("Talk.")
        earlier += [request, result.text]
    for part in expected.split("; "):
        assert not result.changed if part == "unchanged" else part in result.text, result.text


def test_a_request_that_is_said_twice_in_one_breath_is_done_once(understanding):
    assert understanding.match("Skip this track and go to the next one").run().text == "Next track."
    assert media.control.call_count == 1


def test_a_value_that_is_missing_is_asked_for(ask_by_meaning):
    assert ask_by_meaning("Get one of those kitchen timers ticking for me").endswith("?")
    ask_by_meaning("Six minutes")
    assert [timer.length_s for timer in ask_by_meaning.world.store.entries("timer")] == [360]


def test_any_text_is_routed_without_failing(understanding):
    @settings(max_examples=60)
    @given(st.text(st.characters(), max_size=60))
    def check(request):
        skill, answer = outcome(understanding, request)
        assert answer or skill in (None, "conversation")

    check()
