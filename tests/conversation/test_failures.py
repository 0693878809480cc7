"""Whatever breaks, and whatever the user does, the turn ends and the next one works."""

import random
import threading
import time

import pytest

from tests.support.devices import FakeDevice, wait_until
from tests.support.engines import HummingVoice, ScriptedChat, fail_once
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.conversation.events import Answering, Heard, Phase, Replied, TurnEnded
from voicedesk.errors import VoicedeskError

BROKEN = VoicedeskError("It broke. Try again.")


def next_turn_works(talk):
    errors, played = talk.events.errors, talk.words_played
    talk.voice.word_s = 0.03
    ended = talk.type("Next")
    sounded = talk.words_played > played
    return ended.remembered == "You said Next" and sounded and talk.events.errors == errors


def test_a_chat_model_that_fails_midway_keeps_what_it_wrote(start):
    talk = start(ScriptedChat(["It begins", " well.", " Then", BROKEN]))
    assert talk.type("Hello").remembered == talk.events.shown == "It begins well. Then"
    assert talk.events.errors == [str(BROKEN)]
    assert next_turn_works(talk)


def test_an_unforeseen_failure_is_one_line_and_its_question_is_not_kept(start):
    talk = start(ScriptedChat([KeyError("one\ntwo")]))
    assert talk.type("Hello") == TurnEnded(1, "Hello", "", interrupted=False)
    (error,) = talk.events.errors
    assert "KeyError" in error
    assert "\n" not in error
    assert next_turn_works(talk)
    assert talk.chat.history == []


def test_a_message_too_long_for_the_real_model_does_not_spoil_the_next(start, chat):
    talk = start(chat)
    talk.type("7 " * 3000)
    assert "Shorten it" in talk.events.errors[0]
    assert "Paris" in talk.type("What is the capital of France?").remembered


@pytest.mark.parametrize("when", ["opening", "speaking"])
def test_a_voice_that_fails_leaves_the_whole_text(start, monkeypatch, when):
    talk = start(ScriptedChat("One. Two. Three."))
    if when == "opening":
        fail_once(monkeypatch, talk.voice, "open", BROKEN)
    else:
        fail_once(monkeypatch, type(talk.voice.open(None, None)), "speak", BROKEN)
    assert talk.type("Hello").remembered == talk.events.shown == "One. Two. Three."
    assert talk.events.errors == [str(BROKEN)]
    assert next_turn_works(talk)


def test_without_a_speaker_the_reply_can_still_be_read(start, sound):
    sound.unplug(sound.speaker)
    talk = start(ScriptedChat("One. Two."))
    assert talk.type("Hello").remembered == talk.events.shown == "One. Two."
    assert "No speaker was found" in talk.events.errors[0]
    sound.plug(FakeDevice("Headphones", outputs=2))
    assert next_turn_works(talk)


def test_a_speaker_unplugged_in_mid_reply_ends_the_turn(start, sound):
    talk = start(ScriptedChat("One. Two."), HummingVoice(word_s=20))
    talk.conversation.send("Hello")
    talk.events.wait_for(Answering)
    sound.plug(FakeDevice("Headphones", outputs=2))
    assert talk.events.after(lambda: sound.unplug(sound.speaker)).remembered == "One. Two."
    assert "disconnected" in talk.events.errors[0]
    assert next_turn_works(talk)


def test_a_history_that_cannot_be_trimmed_still_ends_the_turn(start, monkeypatch):
    talk = start(ScriptedChat("Hi.", ["Well", threading.Event()]))
    talk.type("Hi")
    talk.conversation.send("Hello")
    talk.events.wait_for(Replied, 2)
    fail_once(monkeypatch, talk.chat, "trim", BROKEN)
    assert talk.events.after(talk.conversation.stop).heard == "Hello"
    talk.events.wait_for_phase(Phase.IDLE)
    assert talk.events.errors == [str(BROKEN)]
    assert next_turn_works(talk)


class DeafRecognizer:
    def open(self, *, live):
        raise BROKEN


def test_a_recogniser_that_cannot_start_leaves_the_microphone_closed(start, sound):
    talk = start(ScriptedChat("One."), HummingVoice(word_s=20), DeafRecognizer())
    talk.conversation.send("Hello")
    talk.events.wait_for_phase(Phase.SPEAKING)
    talk.events.after(talk.conversation.stop)
    talk.conversation.press()
    talk.conversation.release()
    talk.events.wait_for(TurnEnded, 2)
    assert talk.events.phases[-1] == Phase.IDLE
    assert talk.events.errors == [str(BROKEN)]
    assert next_turn_works(talk)
    assert sound.microphone.times_opened == 0


@pytest.mark.parametrize("seed", range(3))
def test_random_use_ends_every_turn_once_and_leaves_nothing_running(start, speak, sound, seed):
    speech, talk, chance = speak("Good morning."), start(), random.Random(seed)
    conversation = talk.conversation
    moves = [
        *(conversation.press, conversation.release) * 3,
        conversation.stop,
        conversation.start_afresh,
        lambda: conversation.send("one, two, three and four."),
        lambda: conversation.replay("Five and six."),
        lambda: sound.microphone.say(speech, SPEECH_RATE_HZ),
    ]
    for _ in range(80):
        chance.choice(moves)()
        time.sleep(chance.choice([0, 0, 0, 0.001, 0.02, 0.15]))
    conversation.send("the last.")
    wait_until(lambda: any(ended.remembered.endswith("the last.") for ended in talk.events.of(TurnEnded)))
    talk.events.wait_for_phase(Phase.IDLE)
    wait_until(lambda: not any(thread.name == "listening" for thread in threading.enumerate()))
    wait_until(lambda: not sound.microphone.is_open)

    told = talk.events.of(Heard | Replied | Answering | TurnEnded)
    assert [event.turn for event in told] == sorted(event.turn for event in told)
    assert list({event.turn: event for event in told}.values()) == talk.events.of(TurnEnded)
    for ended in talk.events.of(TurnEnded):
        shown = "".join(event.text for event in talk.events.of(Replied) if event.turn == ended.turn)
        assert shown.startswith(ended.remembered)
    assert all(map(str.__ne__, talk.events.phases, talk.events.phases[1:]))
    assert talk.events.errors == []
