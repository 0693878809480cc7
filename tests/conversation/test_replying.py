"""From a typed question to the last sound."""

import gc
import re
import threading
import time
import weakref
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.devices import wait_until
from tests.support.engines import HummingVoice, ScriptedChat, still, words
from voicedesk.conversation.conversation import MAX_MESSAGE_CHARACTERS
from voicedesk.conversation.events import Answering, Heard, Phase, PhaseChanged, Replied, TurnEnded
from voicedesk.conversation.memory import Exchange
from voicedesk.conversation.responder import Stages
from voicedesk.conversation.synthesis import Synthesizer
from voicedesk.engines import decoder
from voicedesk.engines.protocols import AudioChunk, VoiceOptions
from voicedesk.events import Notice
from voicedesk.models.catalogue import find_model
from voicedesk.models.store import ModelStore

COUNTING = " ".join(f"{number}," for number in range(1, 21))


def test_a_turn_tells_each_thing_once_and_in_order(start):
    talk = start(ScriptedChat("Good **day** to you."))
    talk.type("  Hello \n")
    assert talk.events.phases == [Phase.THINKING, Phase.SPEAKING, Phase.IDLE]
    told = [event for event in talk.events if not isinstance(event, PhaseChanged | Notice)]
    assert told[0] == Heard(1, "Hello", final=True)
    assert talk.events.shown == "Good **day** to you."
    assert told[-1] == TurnEnded(1, "Hello", "Good **day** to you.", interrupted=False)
    (answering,) = talk.events.of(Answering)
    timings = answering.timings
    assert min(timings.asr, timings.llm, timings.tts) >= 0
    assert timings.asr + timings.llm + timings.tts == timings.wait > 0
    assert talk.words_played == pytest.approx(4, abs=0.1)


def test_speech_starts_while_the_model_is_still_writing(start):
    go_on = threading.Event()
    talk = start(ScriptedChat(["Well, let", " me", go_on, " think."]))
    talk.conversation.send("Hello")
    talk.events.wait_for(Answering)
    assert talk.events.shown == "Well, let me"
    assert talk.events.after(go_on.set).remembered == "Well, let me think."


def test_the_model_is_given_the_conversation_until_a_new_one_starts(start):
    talk = start(ScriptedChat("One.", "Two."))
    for question in "ABC":
        talk.type(question)
    assert talk.chat.history == ["A", "One.", "B", "Two."]
    talk.conversation.start_afresh()
    talk.type("D")
    assert [message.role for message in talk.chat.asked[-1]] == ["system", "user"]


def test_a_new_conversation_also_forgets_the_reply_that_it_cuts_off(start):
    talk = start(ScriptedChat(COUNTING), HummingVoice(word_s=2))
    talk.conversation.send("Count")
    talk.events.wait_for(Answering)
    assert talk.events.after(talk.conversation.start_afresh).interrupted
    talk.voice.word_s = 0.03
    talk.type("Hello")
    assert talk.chat.history == []


def test_a_press_silences_the_reply_and_the_model_keeps_just_what_was_played(start):
    talk = start(ScriptedChat(COUNTING), HummingVoice(word_s=0.4))
    talk.conversation.send("Count to twenty")
    wait_until(lambda: talk.words_played > 5.3)
    ended = talk.events.after(talk.press)
    played = talk.words_played
    assert still(lambda: talk.words_played < played + 0.1)
    assert ended.interrupted
    assert talk.events.shown == COUNTING
    kept = len(ended.remembered.split())
    assert ended.remembered == " ".join(COUNTING.split()[:kept])
    assert 5 <= kept < 20
    assert played - 1 < kept < played + 0.25  # a word counts just before its end

    talk.voice.word_s = 0.03
    talk.release()
    talk.type("Go on")
    assert talk.chat.history == ["Count to twenty", ended.remembered]


def test_a_question_stopped_before_any_sound_is_saved_and_not_put_to_the_model_again(start):
    talk = start(ScriptedChat(["Well", threading.Event()]))
    talk.conversation.send("First")
    talk.events.wait_for(Replied)
    assert talk.events.after(talk.conversation.stop) == TurnEnded(1, "First", "", True, unspoken="Well")
    talk.type("Second")
    assert [message.text for message in talk.chat.asked[-1][1:]] == ["Second"]


def test_a_question_interrupted_before_any_sound_joins_the_next_in_one_message(start):
    talk = start(ScriptedChat(["Well", threading.Event()]))
    talk.conversation.send("First")
    talk.events.wait_for(Replied)
    talk.conversation.send("Second")
    talk.events.wait_for(TurnEnded, 2)
    assert [message.text for message in talk.chat.asked[-1][1:]] == ["First\nSecond"]


@pytest.mark.parametrize(
    ("pieces", "shown", "said"),
    [
        (["Done! 🎉", "👍🏽"], "Done! 🎉👍🏽", "Done!"),
        (["👍"], "👍", ""),
        (["<th", "ink>pl", "an</t", "hink", ">\n\nHel", "lo."], "Hello.", "Hello."),
        (["It is $", "5."], "It is $5.", "It is five dollars."),
    ],
)
def test_what_is_shown_and_what_is_said_may_differ(start, pieces, shown, said):
    talk = start(ScriptedChat(pieces))
    assert talk.type("Hello").remembered == talk.events.shown == shown
    assert " ".join(talk.voice.given) == said
    assert talk.words_played == pytest.approx(len(said.split()), abs=0.1)
    assert talk.events.errors == []


def test_an_empty_reply_is_explained_and_not_remembered(start):
    talk = start(ScriptedChat("<think>on and on"))
    talk.type("First")
    assert "no answer" in talk.events.of(Notice)[0].text
    talk.type("Second")
    assert talk.chat.history == []


def test_a_slow_voice_pauses_only_between_sentences_and_says_so_once(start):
    reply = "Red, green and blue. Cats and dogs, too. Sun, moon and stars."
    talk = start(ScriptedChat(reply, "Yes."), HummingVoice(word_s=0.1, work_s=0.15))
    talk.type("Hello")
    stretches = re.findall(b"\x01+", (talk.sound.speaker.played > talk.voice.level / 2).tobytes())
    word_samples = talk.voice.word_s * talk.voice.rate_hz
    assert {round(end / word_samples) for end in np.cumsum([*map(len, stretches)])} <= {4, 8, 12}
    assert talk.words_played == pytest.approx(12, abs=0.1)
    talk.type("Again")
    (notice,) = talk.events.of(Notice)
    assert "lighter voice" in notice.text


def test_a_replay_sounds_but_is_no_turn_of_the_conversation(start):
    talk = start(ScriptedChat("One two."))
    reply = talk.type("Hello").remembered
    talk.events.clear()
    talk.conversation.replay(reply)
    talk.events.wait_for_phase(Phase.IDLE)
    assert talk.events.phases == [Phase.THINKING, Phase.SPEAKING, Phase.IDLE]
    assert talk.events.of(Heard | Replied | Answering | TurnEnded) == []
    assert talk.words_played == pytest.approx(4, abs=0.1)
    talk.type("Again")
    assert talk.chat.history == ["Hello", "One two."]


def test_a_test_sound_ends_the_reply_whose_speaker_it_takes(start):
    talk = start(ScriptedChat(COUNTING), HummingVoice(word_s=2))
    talk.conversation.send("Count")
    talk.events.wait_for(Answering)
    talk.conversation.sound(np.full(4800, -0.5, np.float32), 48_000)
    assert talk.events.wait_for(TurnEnded).interrupted
    wait_until(lambda: talk.sound.speaker.played.min() < -0.4)


def test_a_new_prompt_and_rate_apply_to_the_next_turn(start):
    talk = start()
    talk.conversation.set_options("Be brief.", VoiceOptions(rate=1.5))
    talk.type("Hello")
    assert talk.chat.asked[-1][0].text == "Be brief."
    assert talk.voice.voice_options[-1].rate == 1.5


def test_blank_and_overlong_messages_are_left_with_their_writer(start):
    talk = start()
    assert not talk.conversation.send(" \n")
    assert not talk.conversation.send("a" * (MAX_MESSAGE_CHARACTERS + 1))
    (notice,) = talk.events
    assert "20,000" in notice.text


def test_a_message_waits_while_other_models_load_and_the_history_outlasts_them(start, recognizer):
    talk = start(ScriptedChat("One."))
    talk.type("Hello")
    talk.conversation.suspend(Phase.LOADING)
    talk.events.wait_for_phase(Phase.LOADING)
    assert talk.conversation.send("Again")
    chat = ScriptedChat()
    stages = Stages(chat, Synthesizer(talk.voice, talk.worker), recognizer=recognizer)
    assert talk.events.after(lambda: talk.conversation.use(stages)).heard == "Again"
    assert chat.history == ["Hello", "One."]


def test_models_that_were_let_go_are_freed_without_the_garbage_collector(start, request):
    talk = start(ScriptedChat(COUNTING), HummingVoice(word_s=2))
    gc.disable()
    request.addfinalizer(gc.enable)
    talk.press()
    talk.conversation.send("Count")
    talk.events.wait_for(Answering)
    engines = weakref.WeakSet([talk.chat, talk.voice])
    del talk.chat, talk.voice
    talk.conversation.suspend(Phase.LOADING)
    wait_until(lambda: not engines)


def test_an_interruption_keeps_the_words_that_the_real_voice_has_said(start, voice, hear):
    story = "My sister lives in the city. " + "My brother works in the country. " * 6
    talk = start(ScriptedChat(story), voice)
    talk.conversation.send("Tell me a story")
    speaker = talk.sound.speaker
    wait_until(lambda: np.count_nonzero(speaker.played) > 3 * speaker.rate_hz, 60)
    kept = words(talk.events.after(talk.conversation.stop).remembered)
    played = speaker.played
    heard = words(hear(played[np.abs(played) > 0], speaker.rate_hz))  # less the gaps of a busy machine
    assert kept == words(story)[: len(kept)]
    assert {"sister", "city"} <= set(heard) & set(kept)
    assert abs(len(heard) - len(kept)) <= 2


def test_the_real_model_still_answers_after_questions_that_were_cut_off(start, chat):
    talk = start(chat)
    for question in ("What is the capital of Spain?", "And of Italy?", "Hello?"):
        talk.conversation.send(question)
    talk.conversation.send("What is the capital of France?")
    assert "Paris" in talk.events.wait_for(TurnEnded, 4).remembered


class Terse:
    """Trims and reads ahead as a real model does, but spends no time on writing."""

    def __init__(self, chat):
        self.trim, self.prefill = chat.trim, chat.prefill

    def reply(self, messages, **options):
        self.messages = messages
        yield "Fine."


@pytest.fixture
def small(chat):
    """The model that `chat` installs, with a context that soon fills."""
    model = find_model("smollm2-360m")
    return decoder.load(ModelStore().folder(model), {**model.options, "context": 512})


def test_the_oldest_turns_go_when_the_context_fills(start, small):
    talk = start(Terse(small), HummingVoice(word_s=0.001))
    for number in range(49):
        talk.type(f"This is message number {number}.")
    system, *recent, _ = talk.chat.messages
    assert system.role == "system"
    assert [message.text for message in recent[-2:]] == ["This is message number 47.", "Fine."]
    assert [message.role for message in recent] == ["user", "assistant"] * (len(recent) // 2)
    assert len(recent) < 50
    talk.chat.reply = small.reply
    assert "Paris" in talk.type("What is the capital of France?").remembered


def test_a_resumed_conversation_is_trimmed_before_its_first_question(start, small):
    talk = start(Terse(small), HummingVoice(word_s=0.001))
    talk.conversation.resume([Exchange(f"This is message number {number}.", "Fine.") for number in range(49)])
    talk.type("Hello")
    *earlier, _ = talk.chat.messages
    assert earlier[-2].text == "This is message number 48."
    assert small.trim(earlier) == earlier


def test_replies_that_ran_dry_give_the_next_a_longer_head_start(start):
    go_on = threading.Event()
    halting = ["The", " sky", " over", " the", " far", " hills", " is", go_on, " blue."]
    talk = start(ScriptedChat(halting, halting, "The sky over the far hills is blue."))
    for number in (1, 2):
        go_on.clear()
        talk.conversation.send("Hello")
        talk.events.wait_for(Answering, number)
        time.sleep(1)  # longer than the words so far take to say
        talk.events.after(go_on.set)
        talk.events.wait_for_phase(Phase.IDLE)
    assert len(talk.voice.pieces[0].split()) == 2
    talk.voice.pieces.clear()
    talk.type("Again")
    assert len(talk.voice.pieces[0].split()) >= 4


def test_a_voice_that_needs_several_words_gets_whole_clauses(start):
    voice = HummingVoice()
    voice.min_words = 3
    start(ScriptedChat("The sky over the hills is blue today. It may rain later."), voice).type("Hello")
    assert voice.pieces == ["The sky over the hills is blue today.", "It may rain later."]


def test_a_voice_that_is_only_slow_to_begin_is_not_held_back(start):
    class SlowToBegin(HummingVoice):
        def open(self, voice_options, cancel):
            return SimpleNamespace(speak=partial(self._speak, super().open(voice_options, cancel)))

        def _speak(self, utterance, text, following):
            time.sleep(0.3)
            yield AudioChunk(np.zeros(0, np.float32), self.rate_hz, range(0))
            yield from utterance.speak(text)

    talk = start(ScriptedChat("Yes."), SlowToBegin(word_s=0.2))
    talk.type("Hello")
    assert talk.events.of(Notice) == []
