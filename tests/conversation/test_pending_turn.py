"""Announcements, stored conversations, and turns that begin while the models are away."""

import pytest

from tests.support.devices import wait_until
from tests.support.engines import PATIENCE_S, words
from voicedesk.conversation.events import ModelsWanted, Phase, TurnEnded
from voicedesk.conversation.memory import Exchange
from voicedesk.conversation.responder import Stages
from voicedesk.conversation.synthesis import Synthesizer


def bring_back(talk, recognizer):
    talk.conversation.suspend(Phase.LOADING)
    talk.conversation.use(Stages(talk.chat, Synthesizer(talk.voice, talk.worker), recognizer=recognizer))


@pytest.mark.parametrize("key_still_down", [False, True])
def test_a_press_records_at_once_and_is_answered_when_the_models_are_back(
    start, speak, recognizer, key_still_down
):
    talk = start()
    talk.conversation.detach_models().wait()
    talk.press()
    talk.say(speak("What is the capital of France?"))
    talk.events.wait_for(ModelsWanted)
    if not key_still_down:
        talk.conversation.release()
        talk.events.wait_for_phase(Phase.THINKING)
        wait_until(lambda: not talk.sound.microphone.is_open)
    bring_back(talk, recognizer)
    talk.conversation.release()
    ended = talk.events.wait_for(TurnEnded)
    assert words(ended.remembered) == words("You said what is the capital of France")


def test_a_typed_message_waits_for_the_models(start, recognizer):
    talk = start()
    talk.conversation.detach_models().wait()
    assert talk.conversation.send("Hello")
    talk.events.wait_for(ModelsWanted)
    bring_back(talk, recognizer)
    assert talk.events.wait_for(TurnEnded).remembered == "You said Hello"


def test_an_announcement_waits_for_the_recording_and_its_answer(start, speak):
    talk = start()
    talk.press()
    talk.conversation.announce("Tea is ready.", ring=True)
    talk.say(speak("What is the capital of France?"))
    assert "Tea" not in talk.voice.given
    assert not talk.events.after(talk.conversation.release).interrupted
    wait_until(lambda: talk.voice.given[-3:] == ["Tea", "is", "ready."], PATIENCE_S)
    talk.events.wait_for_phase(Phase.IDLE)
    assert len(talk.events.of(TurnEnded)) == 1


def test_a_stored_conversation_takes_the_place_of_the_current_one(start):
    talk = start()
    talk.type("Forget me")
    talk.conversation.resume([Exchange("Who wrote Emma?", "Jane Austen.")])
    talk.type("When?")
    assert talk.chat.history == ["Who wrote Emma?", "Jane Austen."]
