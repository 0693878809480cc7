"""The whole of hands-free, on devices that run in real time."""

import random
import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.material import up_to_last_word
from tests.support.devices import wait_until
from tests.support.engines import PATIENCE_S, HummingVoice, ScriptedChat, still, words
from tests.support.room import from_first_word, silence
from voicedesk.app.hands_free import HandsFree
from voicedesk.config.settings import Settings
from voicedesk.conversation.events import HandsFreeChanged, HandsFreeMode, Heard, Phase, Replied, TurnEnded
from voicedesk.conversation.hands_free.utterance import Utterance
from voicedesk.engines.protocols import Word
from voicedesk.models.store import ModelStore

LONG_REPLY = " ".join(random.Random(0).choices(["red", "green", "blue", "pink", "brown"], k=200))
QUESTION = "What is the capital of France?"


@pytest.fixture
def hands_free(start, real_model):
    opened = []

    def begin(*arguments):
        for model in ("silero-vad", "smart-turn"):
            real_model(model)
        talk = start(*arguments)
        talk.free = HandsFree(
            talk.microphone, talk.speaker, talk.conversation, ModelStore(), talk.events.append
        )
        opened.append(talk.free)
        talk.speaker.set_standby(True)
        talk.free.switch(on=True)
        wait_for_mode(talk, HandsFreeMode.AWAKE)
        return talk

    yield begin
    for each in opened:
        each.close()


def wait_for_mode(talk, mode):
    wait_until(lambda: [event.mode for event in talk.events.of(HandsFreeChanged)][-1:] == [mode], PATIENCE_S)


def test_a_request_is_answered_with_no_key_and_switching_off_closes_the_microphone(hands_free, speak):
    talk = hands_free()
    talk.say(speak(QUESTION))
    assert words(talk.events.wait_for(TurnEnded).remembered) == words(f"You said {QUESTION}")
    talk.events.wait_for_phase(Phase.IDLE)
    assert talk.events.phases == [Phase.LISTENING, Phase.THINKING, Phase.SPEAKING, Phase.IDLE]
    talk.free.switch(on=False)
    wait_until(lambda: not talk.sound.microphone.is_open)


def test_speech_ends_a_reply_and_only_what_was_played_is_remembered(hands_free, speak):
    talk = hands_free(ScriptedChat(LONG_REPLY), HummingVoice(word_s=0.5))
    talk.conversation.send("Go on")
    talk.events.wait_for_phase(Phase.SPEAKING)
    talk.say(speak(QUESTION))
    cut = talk.events.wait_for(TurnEnded)
    assert cut.interrupted
    assert len(words(cut.remembered)) < 100
    wait_until(lambda: [event for event in talk.events.of(Heard) if event.final][1:], PATIENCE_S)
    assert words(talk.events.of(Heard)[-1].text)[-3:] == ["capital", "of", "france"]


def test_a_request_that_goes_on_leaves_no_trace_of_its_first_part(start, recognizer, speak):
    talk = start(ScriptedChat(LONG_REPLY), HummingVoice(word_s=0.5))

    def listen_hands_free(text):
        reading = replace(recognizer, recognize=lambda clip, cancel: [Word(text, 0, len(clip) / 16_000)])
        utterance = Utterance(reading.open(live=True), talk.worker, None, "")
        utterance.feed(speak("Hello there."))
        utterance.follows_closely = True
        talk.conversation.begin_turn(utterance)
        utterance.finish()

    listen_hands_free("I need a word that means.")
    wait_until(lambda: len(words(talk.events.shown)) == 200, PATIENCE_S)
    listen_hands_free("very tired.")
    assert talk.events.wait_for(TurnEnded).heard == ""
    wait_until(lambda: len(talk.chat.asked) >= 2 and "tired" in talk.chat.asked[-1][-1].text)
    assert talk.chat.history == []
    assert talk.chat.asked[-1][-1].text == "I need a word that means very tired."


def test_a_pause_after_the_first_word_of_a_question_leaves_it_one_request(hands_free, speak):
    first, rest = speak("What?"), speak("Is the capital of Australia?")
    talk = hands_free(ScriptedChat(*["word " * 4] * 9), HummingVoice(word_s=0.5))
    talk.say(np.concatenate([up_to_last_word(first), silence(0.45), from_first_word(rest)]))
    wait_until(lambda: any(ended.heard for ended in talk.events.of(TurnEnded)), PATIENCE_S)
    (heard,) = [ended.heard for ended in talk.events.of(TurnEnded) if ended.heard]
    assert words(heard) == words("What is the capital of Australia")


@pytest.mark.parametrize("mishap", ["unplugged", "switched off", "key"])
def test_a_request_under_way_keeps_its_words(hands_free, speak, mishap):
    speech, talk = speak("I would like to dance with"), hands_free()
    talk.say(speech)
    talk.events.wait_for_phase(Phase.LISTENING)
    if mishap == "unplugged":
        talk.sound.unplug(talk.sound.microphone)
    elif mishap == "switched off":
        talk.free.switch(on=False)
    else:
        talk.conversation.press()
        talk.conversation.release()
    wait_until(lambda: any(ended.heard for ended in talk.events.of(TurnEnded)), PATIENCE_S)
    assert words(talk.events.of(TurnEnded)[-1].heard) == words("I would like to dance with")


def test_a_question_that_is_stopped_by_voice_is_not_asked_again(start, recognizer):
    talk = start(ScriptedChat(["Well", threading.Event()]))
    talk.conversation.send("Write to my landlord")
    talk.events.wait_for(Replied)
    stop = Utterance(recognizer.open(live=True), talk.worker, None, "")
    stop.text, stop.interrupts = "Stop.", True
    talk.conversation.begin_turn(stop)
    stop.finish()
    talk.events.wait_for(TurnEnded, 2)
    assert talk.type("Next").remembered == "You said Next"


def test_an_unused_speaker_rests_until_somebody_speaks(hands_free, speak, monkeypatch):
    monkeypatch.setattr("voicedesk.audio.device.managed.STANDBY_S", 1.0)
    talk = hands_free()
    talk.free.apply(Settings(wake_phrase="hey computer"))  # so that no reply opens it
    talk.speaker.set_standby(True, lasting=False)
    wait_until(lambda: talk.sound.speaker.times_opened == 1 and not talk.sound.speaker.is_open)
    talk.say(speak(QUESTION))
    wait_until(lambda: talk.sound.speaker.times_opened == 2)
    assert not talk.events.phases


def test_speech_for_another_recording_is_no_request(hands_free, speak):
    talk = hands_free()
    with closing(talk.microphone.record(pre_roll=False)):
        talk.say(speak(QUESTION))
    assert still(lambda: not talk.events.phases, seconds=1)


def test_it_listens_again_after_the_microphone_stalls_or_the_models_rest(hands_free):
    talk = hands_free()
    talk.sound.microphone.stall()
    wait_until(lambda: talk.events.errors)
    wait_until(
        lambda: [event.mode for event in talk.events.of(HandsFreeChanged)].count(HandsFreeMode.AWAKE) == 2
    )
    stages = talk.conversation.stages
    talk.conversation.detach_models()
    wait_until(lambda: not talk.sound.microphone.is_open)
    talk.conversation.use(stages)
    wait_until(lambda: talk.sound.microphone.is_open)
