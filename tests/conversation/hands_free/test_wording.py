import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicedesk.conversation.hands_free import wording


@pytest.mark.parametrize(
    ("text", "phrase", "rest"),
    [
        ("Hey, computer, what time is it?", "hey computer", "What time is it?"),
        ("Um, hey computer.", "Hey Computer!", ""),
        ("Jervis, lights off.", "Jarvis", "Lights off."),
        ("Voice desk, hello.", "voicedesk", "Hello."),
        ("Eloise, quelle heure est-il ?", "Éloïse", "Quelle heure est-il ?"),
        ("小明，几点了？", "小明", "几点了？"),
        ("I told you that my computer is slow.", "computer", None),
        ("Hey, come here.", "hey computer", None),
        ("", "computer", None),
    ],
)
def test_the_request_is_what_follows_the_wake_phrase(text, phrase, rest):
    assert wording.after_wake_phrase(text, phrase) == rest


@given(st.text(max_size=40), st.text(max_size=10))
def test_any_text_and_phrase_can_be_compared(text, phrase):
    rest = wording.after_wake_phrase(text, phrase)
    assert rest is None or text.endswith(rest[3:])  # a capital can be three letters


@pytest.mark.parametrize("text", ["Mm-hmm.", "Uh huh", "Mhm.", "Yeah, okay.", "Oh, I see.", "Ahem.", ""])
def test_a_murmur_has_no_content(text):
    assert wording.content_words(text, assent_counts=False) == []


def test_a_refusal_always_counts_and_an_assent_where_it_is_an_answer():
    assert wording.content_words("No.", assent_counts=False) == ["no"]
    assert wording.content_words("Uh, yes.", assent_counts=True) == ["yes"]


def test_a_stretch_of_the_reply_is_detected_even_if_misrecognised():
    reply = "The longest river in Europe is the Volga."
    assert wording.is_part_of_reply("river in Europe is the vulgar", reply)
    assert not wording.is_part_of_reply("What about the longest in Asia?", reply)
    assert not wording.is_part_of_reply("Volga?", reply)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("I would like to.", True), ("Tell me about the", True), ("What is it made of?", False), ("No.", False)],
)
def test_the_last_word_shows_an_unfinished_sentence(text, expected):
    assert wording.ends_mid_sentence(text) is expected


def test_only_a_bare_stop_is_a_stop_command():
    assert wording.is_stop_command("Okay, stop talking, please.")
    assert not wording.is_stop_command("Stop the timer.")


@pytest.mark.parametrize(
    ("first", "second", "whole", "added"),
    [
        ("What?", "Is the capital of Peru?", "What is the capital of Peru?", ""),
        ("Tell me about the.", "Thames.", "Tell me about the Thames.", ""),
        ("How do I?", "Set a timer.", "How do I Set a timer.", ""),
        ("Who wrote Emma?", "Never mind.", "Who wrote Emma? Never mind.", "Never mind."),
        ("Tell me a story.", "Stop.", "Tell me a story Stop.", "Stop."),
        ("Please don't.", "Cancel my timer.", "Please don't Cancel my timer.", ""),
        ("Could you please not?", "Cancel my timer.", "Could you please not? Cancel my timer.", ""),
        ("On Monday.", "Set an alarm for 7.", "On Monday Set an alarm for 7.", ""),
    ],
)
def test_parts_become_one_request_whose_second_part_may_stand_alone(first, second, whole, added):
    assert wording.joined(first, second) == whole
    assert wording.standalone_continuation(first, whole) == added
