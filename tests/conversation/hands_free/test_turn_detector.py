"""The real detectors, canceller and recogniser, in a simulated room."""

from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.engines import words
from tests.support.room import Acoustics, Room, cough, from_first_word, silence
from voicedesk.audio.device.monitor import Ducking
from voicedesk.audio.echo.canceller import EchoFilter
from voicedesk.conversation.hands_free.turn_detector import HandsFreeOptions

REPLY = "The river is very long, and it goes all the way to the sea."
QUESTION = "What time is it?"


@pytest.fixture
def room(real_model, recognizer):
    def room(acoustics=None, ending=None, **options):
        ending = ending or real_model("smart-turn")
        return Room(real_model("silero-vad"), ending, recognizer, acoustics, HandsFreeOptions(**options))

    return room


def after(seconds, *sounds):
    return np.concatenate([silence(seconds), *sounds])


def test_a_turn_ends_with_the_sentence_and_a_fan_opens_no_other(room, speak):
    random = np.random.default_rng(0)
    fan = np.convolve(random.normal(0, 0.002, 12 * 16_000), np.hanning(12), "same").astype(np.float32)
    speech = after(1, speak(QUESTION))
    fan[: len(speech)] += speech
    (turn,) = room().run(fan).turns
    assert words(turn.text) == words(QUESTION)
    assert turn.ended_s < len(speech) / 16_000 + 2


def test_a_pause_after_unfinished_words_is_waited_out(room, speak):
    log = room().run(after(0.5, speak("I would like to"), silence(1), speak("book a train.")))
    (turn,) = log.turns
    assert words(turn.text)[-3:] == ["book", "a", "train"]


def test_parts_are_joined_if_the_first_was_taken_as_finished(room, speak):
    hasty = room(ending=lambda speech, cancel: 1.0)
    hasty.answer = speak(REPLY)[:32_000]
    log = hasty.run(after(0.5, speak(QUESTION), silence(0.9), from_first_word(speak("Tell me right now."))))
    assert [turn.continues_previous for turn in log.turns] == [False, True]
    assert [words(request) for request in log.requests] == [words(f"{QUESTION} Tell me right now")]


def test_its_own_echo_and_a_cough_leave_a_reply_alone_and_a_person_does_not(room, speak):
    echoing, reply = room(Acoustics(echo_db=-10, delay_s=0.08, reverberation_s=0.3)), speak(REPLY)
    assert echoing.run(after(1.5, cough()), reply, REPLY).turns == []
    log = echoing.run(after(1.5, from_first_word(speak(QUESTION))), reply, REPLY)
    assert log.interruptions == 1
    assert words(log.requests[0])[-3:] == ["time", "is", "it"]
    assert 1.5 < log.first(Ducking.DUCKED) <= log.first(Ducking.HELD) < 2


def test_an_echo_that_gets_past_the_canceller_and_is_misrecognised_leaves_a_reply_alone(
    room, speak, monkeypatch
):
    monkeypatch.setattr(EchoFilter, "_canceller", SimpleNamespace(process=lambda heard, played: heard.copy()))
    log = room(Acoustics(delay_s=0.25)).run(reply=speak(REPLY)[:32_000], reply_text="Quite other words.")
    assert log.turns == []


@pytest.mark.parametrize("reverberation_s", [0, 0.3])
def test_a_delay_that_keeps_changing_leaves_a_reply_alone(room, speak, reverberation_s):
    unsteady = room(Acoustics(reverberation_s=reverberation_s, clips_at=0.15, jumps_per_s=3))
    logs = [unsteady.run(reply=speak(REPLY), reply_text="Quite other words.") for _ in range(6)]
    assert any(log.first(Ducking.HELD) for log in logs)
    assert [log.turns for log in logs] == [[]] * 6


def test_one_short_word_ends_a_reply(room, speak):
    stop = from_first_word(speak("Wait."))
    assert room().run(after(1.5, stop), speak(REPLY), REPLY).interruptions == 1


def test_in_half_duplex_nothing_is_heard_over_a_reply(room, speak):
    log = room(interruptible=False).run(after(1, speak(QUESTION)), speak(REPLY), REPLY)
    assert (log.turns, log.duckings) == ([], [])


def test_the_wake_phrase_is_needed_except_just_after_a_reply(room, speak):
    asleep = room(ending=lambda speech, cancel: 1.0, wake_phrase="hey computer", follow_up_s=4)
    question = after(0.5, speak(QUESTION))
    assert asleep.run(question, after_s=1.5).turns == []
    (request,) = asleep.run(after(0.5, speak("Hey computer."), question)).requests
    assert words(request) == words(QUESTION)
    assert len(asleep.run(question, after_s=5).requests) == 1
    assert not asleep.detector.is_awake


@pytest.mark.parametrize("pause_s", [1.2, 1.3])
def test_a_canceller_that_has_not_converged_mutes_none_of_a_request_that_goes_on(room, speak, pause_s):
    hasty = room(ending=lambda speech, cancel: 1.0)
    hasty.answer, rest = from_first_word(speak(REPLY))[:32_000], "Seven green apples fell from the tree."
    log = hasty.run(after(0.5, speak(QUESTION), silence(pause_s), from_first_word(speak(rest))))
    assert words(" ".join(log.requests)) == words(f"{QUESTION} {rest}")
