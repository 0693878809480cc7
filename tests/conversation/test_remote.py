"""Whole turns with models in other programs."""

import numpy as np
import pytest

from tests.support.api import DROP, NEVER, Answer, answers, chunk, events, says
from tests.support.devices import wait_until
from tests.support.engines import PATIENCE_S, ScriptedChat, still
from voicedesk.audio.pcm import wav_bytes
from voicedesk.conversation.events import Heard, Phase
from voicedesk.events import Notice
from voicedesk.models.catalogue import find_model
from voicedesk.models.loading import load
from voicedesk.models.store import ModelStore

SOUND = Answer([wav_bytes(np.full(2_400, 0.25, np.float32), 24_000)])


@pytest.fixture
def remote(api):
    return lambda role, rest="": load(find_model(f"{api.url}#m{rest}", role), ModelStore())


@pytest.mark.parametrize("fault", [NEVER, events(chunk(content="It is"), DROP)], ids=["silent", "dropped"])
def test_a_lost_link_ends_the_turn_with_a_message_and_the_next_turn_works(start, api, remote, fault):
    api.script += [fault, says("It is ", "blue.")]
    talk = start(remote("llm", "&timeout=2" if fault is NEVER else ""))
    talk.type("What colour is the sky?")
    (error,) = talk.events.errors
    assert error.startswith("The chat model at 127.0.0.1")
    assert talk.type("What colour is the sky?").remembered == "It is blue."


def test_the_voice_speaks_while_the_server_keeps_us_waiting_and_stopping_hangs_up(start, api, remote):
    api.script.append(events(chunk(content="The first sentence is here. And"), *NEVER.parts))
    talk = start(remote("llm", "&timeout=600"))
    talk.conversation.send("Go on.")
    talk.events.wait_for_phase(Phase.SPEAKING)
    assert talk.events.after(talk.conversation.stop).interrupted
    assert api.abandoned.wait(PATIENCE_S)
    assert not talk.events.errors


def test_the_reply_is_written_while_the_voices_server_keeps_us_waiting(start, api, remote):
    api.script.append(NEVER)
    text = "The first sentence is here. The second is too. So is the third."
    talk = start(ScriptedChat(text), remote("tts", "&timeout=600"))
    talk.conversation.send("Go on.")
    wait_until(lambda: talk.events.shown == text and api.stalled.is_set(), PATIENCE_S)
    assert len(api.posts) == 1


@pytest.mark.parametrize(("role", "answer"), [("llm", says("Noon.")), ("tts", SOUND)], ids=["llm", "tts"])
def test_nothing_is_sent_before_the_key_comes_up(start, api, remote, speak, role, answer):
    api.script += [answer] * 3
    talk = start(remote("llm")) if role == "llm" else start(ScriptedChat("Noon."), remote("tts"))
    talk.press()
    talk.say(speak("What time is it?"))
    wait_until(lambda: any("time is it" in heard.text for heard in talk.events.of(Heard)), PATIENCE_S)
    assert still(lambda: not api.requests)
    assert talk.release().remembered == "Noon."
    assert len(api.posts) == 1


def test_speech_is_sent_once_and_not_at_all_if_the_recording_is_cancelled(start, api, remote, speak):
    api.script.append(answers({"text": "What time is it?"}))
    talk = start(recognizer=remote("asr"))
    talk.press()
    talk.say(speak("What time is it?"))
    talk.events.after(talk.conversation.stop)
    assert still(lambda: not api.requests)
    assert talk.ask_aloud(speak("What time is it?")).remembered == "You said What time is it?"
    assert len(api.posts) == 1


@pytest.mark.parametrize("end", [chunk("length"), chunk("content_filter"), DROP])
def test_a_reply_that_stops_short_is_kept_with_a_notice(start, api, remote, end):
    api.script.append(events(chunk(content="The dose is 1"), end))
    talk = start(remote("llm"))
    assert talk.type("How much?").remembered == "The dose is 1"
    assert "cut short" in talk.events.of(Notice)[0].text
