"""Models that hear, speak or take style tags. The conversation knows them by their protocols alone."""

import numpy as np
import pytest

from tests.support.devices import wait_until
from tests.support.engines import PATIENCE_S, HummingVoice, ScriptedChat, words
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.engines.protocols import AudioChunk, VoiceOptions
from voicedesk.events import Notice

QUESTION = "What is the capital of France?"


class HearingChat(ScriptedChat):
    max_speech_s = 30.0


class TalkingChat(ScriptedChat, HummingVoice):
    def __init__(self, *script, word_s=0.1):
        ScriptedChat.__init__(self, *script)
        HummingVoice.__init__(self, word_s)

    def reply_aloud(self, messages, *, seed, cancel):
        for index, piece in enumerate(self.reply(messages, seed=seed, cancel=cancel)):
            yield piece
            samples = np.full(round(self.word_s * self.rate_hz), self.level, np.float32)
            yield AudioChunk(
                samples * (np.nan if "broken" in piece else 1), self.rate_hz, range(index, index + 1)
            )


class ActingVoice(HummingVoice):
    style_tags = ("[laughs]", "[sighs]")


def test_a_model_that_hears_gets_the_speech_and_earlier_turns_as_text(start, speak, hear):
    talk = start(HearingChat(), hears_directly=True)
    talk.type("Hello")
    assert talk.chat.asked[-1][-1].audio is None
    for _ in range(2):
        assert words(talk.ask_aloud(speak(QUESTION)).heard) == words(QUESTION)
    *earlier, last = talk.chat.asked[-1]
    assert words(hear(last.audio)) == words(QUESTION)
    assert [message.audio for message in earlier] == [None] * 5


def test_it_gets_no_speech_unless_that_was_asked_for(start, speak):
    talk = start(HearingChat())
    talk.ask_aloud(speak(QUESTION))
    assert talk.chat.asked[-1][-1].audio is None


def test_speech_that_is_too_long_to_hear_goes_by_transcript_with_a_notice(start, speak):
    talk, speech = start(HearingChat(), hears_directly=True), speak(QUESTION)
    talk.chat.max_speech_s = len(speech) / SPEECH_RATE_HZ / 2
    talk.ask_aloud(speech)
    last = talk.chat.asked[-1][-1]
    assert (words(last.text), last.audio) == (words(QUESTION), None)
    assert "given the transcript" in talk.events.of(Notice)[0].text


@pytest.mark.parametrize("rate", [1.0, 2.0])
def test_a_model_that_is_also_the_voice_speaks_for_itself(start, rate):
    model = TalkingChat("It is half past 3.", word_s=0.2)
    talk = start(model, model)
    talk.conversation.set_options("", VoiceOptions(rate))
    assert talk.type("Hello").remembered == "It is half past 3."
    assert model.given == []
    assert talk.words_played == pytest.approx(5 / rate, abs=0.3)


def test_with_another_voice_it_only_writes(start):
    talk = start(TalkingChat("Good day."))
    talk.type("Hello")
    assert talk.voice.given == ["Good", "day."]


def test_interrupting_its_own_speech_keeps_the_words_that_were_heard(start):
    model = TalkingChat(" ".join(["word"] * 100))
    talk = start(model, model)
    talk.conversation.send("Hello")
    wait_until(lambda: talk.words_played > 3, PATIENCE_S)
    ended = talk.events.after(talk.conversation.stop)
    assert len(ended.remembered.split()) == pytest.approx(talk.words_played, abs=2)


def test_its_invalid_samples_are_not_played_and_the_next_turn_works(start):
    model = TalkingChat("A broken reply.", "Fine.")
    talk = start(model, model)
    talk.type("Hello")
    assert "invalid numbers" in talk.events.errors[0]
    assert talk.events.shown == "A broken reply."
    assert talk.type("Again").remembered == "Fine."
    assert np.isfinite(talk.sound.speaker.played).all()


def test_style_tags_reach_the_voice_that_offers_them_and_nothing_else(start):
    talk = start(ScriptedChat("[Laughs] It costs [sighs] 25 pounds."), ActingVoice())
    assert talk.type("Hello").remembered == talk.events.shown == "It costs 25 pounds."
    assert " ".join(talk.voice.given) == "[laughs] It costs [sighs] twenty-five pounds."
    assert "[sighs]" in talk.chat.asked[-1][0].text


def test_other_voices_are_offered_no_tags(start):
    talk = start()
    talk.type("Hello")
    assert "[" not in talk.chat.asked[-1][0].text
