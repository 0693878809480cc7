"""From the key going down to the question, with the real recogniser."""

import time
from dataclasses import replace

import numpy as np
import pytest

from tests.support.devices import FakeDevice, wait_until
from tests.support.engines import PATIENCE_S, ScriptedChat, still, words
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.conversation.events import Answering, Heard, Phase, Replied, TurnEnded
from voicedesk.engines.protocols import Word
from voicedesk.events import Notice

QUESTION = "What is the capital of France?"


def trimmed(speech):
    """Returns the speech from its first sound to its last."""
    loud = np.flatnonzero(np.abs(speech) > 0.02 * np.abs(speech).max())
    return speech[loud[0] : loud[-1]]


def unheard_s(microphone):
    return len(microphone._uncaptured) / microphone.rate_hz


def test_a_spoken_question_gets_the_same_reply_as_a_typed_one(start, speak, chat):
    speech, aloud = speak(QUESTION), start(chat)
    spoken = aloud.ask_aloud(speech)
    assert words(spoken.heard) == words(QUESTION)
    assert aloud.events.phases == [Phase.LISTENING, Phase.THINKING, Phase.SPEAKING, Phase.IDLE]
    *provisional, final = aloud.events.of(Heard)
    assert provisional
    assert not any(heard.final for heard in provisional)
    assert final == Heard(1, spoken.heard, final=True)
    aloud.conversation.close()
    assert start(chat).type(spoken.heard).remembered == spoken.remembered != ""


def test_it_shows_listening_only_once_a_slow_microphone_gives_samples(start, speak, sound):
    sound.microphone.start_delay_s = 0.5
    speech, talk = speak("Close the kitchen window."), start()
    pressed_at = time.monotonic()
    talk.press()
    assert time.monotonic() - pressed_at >= 0.5
    talk.say(trimmed(speech))
    assert words(talk.release().heard) == words("Close the kitchen window.")


def test_a_word_begun_before_the_press_is_heard_when_the_microphone_is_on_standby(start, speak, sound):
    speech, talk = trimmed(speak("Close the kitchen window.")), start()
    talk.microphone.set_standby(True)
    sound.microphone.say(speech, SPEECH_RATE_HZ)
    wait_until(lambda: unheard_s(sound.microphone) < len(speech) / SPEECH_RATE_HZ - 0.15)
    talk.press()
    wait_until(lambda: not sound.microphone.is_saying)
    assert words(talk.release().heard) == words("Close the kitchen window.")


def test_the_last_word_is_heard_when_the_key_comes_up_in_the_middle_of_it(start, speak, sound):
    speech, talk = trimmed(speak("Please turn it off.")), start()
    talk.press()
    sound.microphone.say(speech, SPEECH_RATE_HZ)
    wait_until(lambda: unheard_s(sound.microphone) < 0.2)
    assert words(talk.release().heard) == words("Please turn it off.")


def test_a_key_that_repeats_makes_one_recording(start, speak, sound):
    speech, talk = speak(QUESTION), start()
    talk.press()
    sound.microphone.say(speech, SPEECH_RATE_HZ)
    for _ in range(100):
        talk.conversation.release()
        talk.conversation.press()
        time.sleep(0.03)
    wait_until(lambda: not sound.microphone.is_saying)
    ended = talk.release()
    assert talk.events.of(TurnEnded) == [ended]
    assert words(ended.heard) == words(QUESTION)
    assert sound.microphone.times_opened == 1


def test_silence_and_hiss_get_no_reply_but_thanks_do(start, speak):
    thanks, talk = speak("Thank you."), start()
    hiss = np.random.default_rng(0).normal(0, 0.003, 5 * SPEECH_RATE_HZ).astype(np.float32)
    ended = talk.ask_aloud(np.concatenate([np.zeros_like(hiss), hiss]))
    assert (ended.heard, talk.events.of(Heard), talk.chat.asked) == ("", [], [])
    assert "No speech was heard" in talk.events.of(Notice)[0].text
    assert words(talk.ask_aloud(thanks).heard) == ["thank", "you"]


def test_a_clipped_no_is_a_turn_and_a_key_click_is_not(start, speak):
    no, talk = trimmed(speak("No!")), start()
    click = np.random.default_rng(0).normal(0, 0.4, 400) * np.exp(-np.arange(400) / 80)
    assert talk.ask_aloud(click.astype(np.float32)).heard == ""
    assert words(talk.ask_aloud(no).heard) == ["no"]
    assert talk.chat.history == []


def test_a_reply_begun_early_waits_for_the_key_and_is_then_used(start, speak):
    speech, talk = speak(QUESTION), start()
    talk.press()
    talk.say(speech)
    wait_until(lambda: words(" ".join(talk.voice.given[-8:])) == words(f"You said {QUESTION}"), PATIENCE_S)
    assert still(lambda: not talk.events.of(Replied | Answering) and not talk.words_played)
    drafts = len(talk.chat.asked)
    ended = talk.release()
    assert len(talk.chat.asked) == drafts
    assert talk.events.shown == ended.remembered == f"You said {ended.heard}"
    assert talk.words_played == pytest.approx(8, abs=0.1)


def test_a_reply_begun_early_is_thrown_away_when_the_user_goes_on(start, speak):
    first, second, talk = speak("Good morning."), speak(QUESTION), start(ScriptedChat("Too soon."))
    talk.press()
    talk.say(first)
    wait_until(lambda: talk.voice.given, PATIENCE_S)
    talk.say(second)
    ended = talk.release()
    assert words(ended.heard) == words(f"Good morning. {QUESTION}")
    assert talk.events.shown == f"You said {ended.heard}"
    assert talk.words_played == pytest.approx(10, abs=0.1)
    talk.type("Next")
    assert talk.chat.history == [ended.heard, ended.remembered]


def test_stopping_a_recording_leaves_no_trace_of_it(start, speak, sound):
    speech, talk = speak("Good morning."), start()
    talk.press()
    talk.say(speech)
    wait_until(lambda: talk.voice.given, PATIENCE_S)
    assert talk.events.after(talk.conversation.stop) == TurnEnded(1, "", "", interrupted=True)
    wait_until(lambda: not sound.microphone.is_open)
    assert (talk.events.shown, talk.words_played) == ("", 0)
    talk.type("Next")
    assert talk.chat.history == []


def test_a_microphone_that_stops_calling_back_is_reopened(start, speak, sound):
    speech, talk = speak("Good morning."), start()
    talk.press()
    talk.events.after(sound.microphone.stall)
    assert "stopped responding" in talk.events.errors[0]
    talk.events.wait_for_phase(Phase.IDLE)
    assert words(talk.ask_aloud(speech).heard) == ["good", "morning"]


def test_without_a_microphone_typing_works_and_one_plugged_in_later_is_used(start, speak, sound):
    sound.unplug(sound.microphone)
    speech, talk = speak("Good morning."), start()
    talk.events.after(talk.conversation.press)
    talk.conversation.release()
    assert "No microphone was found" in talk.events.errors[0]
    assert talk.type("Hello").remembered == "You said Hello"
    sound.plug(FakeDevice("USB", inputs=1))
    assert words(talk.ask_aloud(speech).heard) == ["good", "morning"]


@pytest.mark.parametrize(
    ("heard", "asked"),
    [
        ("what is it? élan, maybe", "What is it? élan, maybe"),
        ("we have four days. and no car.", "We have four days. And no car."),
        ("iPhones ring at 5 p.m. daily", "iPhones ring at 5 p.m. daily"),
    ],
)
def test_a_spoken_sentence_begins_with_a_capital(start, speak, recognizer, heard, asked):
    mishearing = replace(
        recognizer, recognize=lambda clip, cancel: [Word(each, 0, 0) for each in heard.split()]
    )
    talk = start(recognizer=mishearing)
    assert talk.ask_aloud(speak("Hello there.")).heard == asked
    assert {event.text for event in talk.events.of(Heard)} == {asked}


def test_reading_ahead_gives_way_when_the_voice_stops(start, speak):
    class Engrossed(ScriptedChat):
        def prefill(self, messages, cancel):
            if messages[-1].text:
                cancel.sleep(2 * PATIENCE_S)  # one step, in which the worker can do nothing else
            yield

    talk = start(Engrossed())
    assert words(talk.ask_aloud(speak(QUESTION)).heard) == words(QUESTION)
