"""Whatever comes between the key and the answer, the words are kept. Only Stop discards them."""

import threading
import time
from dataclasses import replace

import jiwer
import numpy as np
import pytest

from tests.support.devices import FakeDevice, wait_until
from tests.support.engines import PATIENCE_S, HummingVoice, ScriptedChat, words
from voicedesk.config.settings import Settings
from voicedesk.conversation import listening
from voicedesk.conversation.events import Answering, Heard, Phase, TurnEnded
from voicedesk.engines.common.chunked_asr import ChunkedRecognizer
from voicedesk.engines.protocols import Word
from voicedesk.errors import VoicedeskError
from voicedesk.events import Notice
from voicedesk.skills.skill import World
from voicedesk.skills.skillset import Skillset

FIRST, SECOND, TIMER = "Good morning.", "What is the capital of France?", "Set a timer for five minutes."


class Thinking(ScriptedChat):
    """Gives no answer until it is told to."""

    def __init__(self):
        super().__init__()
        self.go = threading.Event()

    def reply(self, messages, tools=(), *, seed, cancel):
        while not self.go.wait(0.005):
            yield ""
        yield from super().reply(messages, seed=seed, cancel=cancel)


@pytest.fixture
def busy(recognizer):
    """The real recogniser, on a machine so busy that it hears nothing until `free` is set."""
    free = threading.Event()

    def hear(clip, cancel):
        while not free.is_set():
            cancel.sleep(0.005)
        return recognizer.recognize(clip, cancel)

    return replace(recognizer, recognize=hear), free


class Roughly(list):
    """A text's words. One of a sentence may be misheard, since each take of the voice differs."""

    def __init__(self, text):
        super().__init__(words(text))

    def __eq__(self, heard):
        found = jiwer.process_words(" ".join(self), " ".join(heard))
        return found.substitutions + found.deletions + found.insertions <= (len(self) > 5)


def saved(talk, count=1):
    """The words of the turns that the history would keep."""
    wait_until(lambda: sum(bool(ended.heard) for ended in talk.events.of(TurnEnded)) >= count, PATIENCE_S)
    return [words(ended.heard) for ended in talk.events.of(TurnEnded) if ended.heard]


def ask_and_let_go(talk, speech):
    talk.press()
    talk.say(speech)
    talk.conversation.release()
    wait_until(lambda: talk.conversation.phase is not Phase.LISTENING)


def wait_for_question(talk, count=1):
    wait_until(lambda: sum(heard.final for heard in talk.events.of(Heard)) >= count, PATIENCE_S)


@pytest.mark.parametrize("then", ["", SECOND], ids=["a tap", "more words"])
def test_a_press_before_the_words_are_known_keeps_them(start, speak, busy, then):
    first, more = speak(FIRST), speak(then) if then else np.zeros(0, np.float32)
    recognizer, free = busy
    talk = start(recognizer=recognizer)
    ask_and_let_go(talk, first)
    ask_and_let_go(talk, more)
    free.set()
    assert saved(talk) == [Roughly(f"{FIRST} {then}")]
    assert words(talk.events.shown) == Roughly(f"You said {FIRST} {then}")


def test_a_press_before_the_answer_joins_the_question(start, speak):
    first, second, talk = speak(FIRST), speak(SECOND), start(Thinking())
    ask_and_let_go(talk, first)
    wait_for_question(talk)
    ask_and_let_go(talk, second)
    talk.chat.go.set()
    assert saved(talk) == [Roughly(f"{FIRST} {SECOND}")]
    assert talk.chat.history == []


@pytest.mark.parametrize(("played", "turns"), [(1.1, [f"{FIRST} {SECOND}"]), (3.5, [FIRST, SECOND])])
def test_a_word_or_two_of_a_reply_is_no_answer(start, speak, played, turns):
    first, second = speak(FIRST), speak(SECOND)
    talk = start(ScriptedChat(*["word " * 20] * 30), HummingVoice(word_s=0.6))
    ask_and_let_go(talk, first)
    wait_until(lambda: talk.words_played > played, PATIENCE_S)
    talk.voice.word_s = 0.01
    ask_and_let_go(talk, second)
    assert saved(talk, len(turns)) == [*map(Roughly, turns)]


def test_a_tap_at_the_first_word_silences_the_reply_and_keeps_the_question(start):
    script = Script(FIRST)
    talk = start(ScriptedChat(*["Hello there."] * 9), HummingVoice(word_s=5), script.recognizer)
    talk.press()
    script.say(talk)
    talk.conversation.release()
    talk.events.wait_for_phase(Phase.SPEAKING)
    wait_until(lambda: talk.events.shown == "Hello there.")
    talk.events.after(talk.press)
    assert talk.release() == TurnEnded(2, FIRST, "", interrupted=True, unspoken="Hello there.")
    assert len(talk.events.of(Answering)) == 1


@pytest.fixture
def skills():
    skills = Skillset(World(Settings, lambda **_: None), print)
    skills.load()
    return skills


class Script:
    """Sounds that stand for the given texts, told apart by their levels, and a recogniser for them."""

    SOUND = np.pad(np.sin(np.arange(12_000, dtype=np.float32) / 8), (0, 27_000))

    def __init__(self, *texts):
        self.texts, self.said = texts, 0
        self.recognizer = ChunkedRecognizer(self.recognize, lambda: lambda frame: float(frame.max() > 0.1))

    def say(self, talk):
        self.said += 1
        talk.say(self.SOUND * self.said / 4, pause_s=0)

    def recognize(self, clip, cancel):
        text = self.texts[round(4 * clip.max()) - 1] if clip.max() > 0.2 else ""
        return [Word(text, 0, len(clip) / 16_000)] if text else []


@pytest.mark.parametrize(
    ("first", "second", "turns", "timers", "last"),
    [
        (TIMER, "Tell me about dolphins.", 2, 1, "You said Tell me about dolphins."),
        ("What time is it?", "In Tokyo?", 1, 0, "in Tokyo"),
        ("What is five times?", "Three plus two.", 1, 0, "17"),
        (SECOND, TIMER, 1, 1, "5 minutes"),
        ("Please don't.", TIMER, 1, 0, "You said Please don't"),
    ],
    ids=["done once", "told again", "one sum", "a command of its own", "half a request"],
)
def test_skills_and_joined_requests(start, skills, first, second, turns, timers, last):
    script = Script(first, second)
    talk = start(Thinking(), HummingVoice(work_s=5), script.recognizer, skills=skills)
    for count in (1, 2):
        talk.press()
        talk.voice.work_s = 5 * (count == 1)
        script.say(talk)
        talk.conversation.release()
        wait_for_question(talk, count)
    talk.chat.go.set()
    assert [word for turn in saved(talk, turns) for word in turn] == words(f"{first} {second}")
    assert last in talk.events.of(TurnEnded)[-1].remembered
    assert len(skills.world.store.entries("timer")) == timers


def test_a_skill_waits_for_the_part_of_a_request_that_was_not_made_out(start, skills):
    script = Script("Set a timer for five minutes.", "", "And ten seconds.")
    talk = start(recognizer=script.recognizer, skills=skills)
    talk.press()
    script.say(talk)
    script.say(talk)
    assert talk.release().heard == "Set a timer for five minutes."
    assert not skills.world.store.entries("timer")
    talk.press()
    script.say(talk)
    assert "5 minutes and 10 seconds" in talk.release().remembered


def test_late_repeats_do_not_put_off_the_longest_limit(start, monkeypatch):
    script = Script("Hello.")
    talk = start(Thinking(), recognizer=script.recognizer)
    monkeypatch.setattr(listening, "MAX_RECORDING_S", 1)
    monkeypatch.setattr(listening, "MAX_UNBROKEN_RECORDING_S", 3)
    ask_and_let_go(talk, script.SOUND[:32_000] / 4)
    talk.press()
    stream = talk.conversation._turn._listening.transcriber.stream
    assert "The recording ended" in talk.events.wait_for(Notice).text
    assert stream.audio_s < 4.5


@pytest.mark.parametrize("move", ["type", "replay", "give way", "switch models"])
def test_nothing_else_that_ends_a_turn_drops_words_that_are_not_known_yet(start, speak, busy, move):
    speech, (recognizer, free) = speak(FIRST), busy
    talk = start(recognizer=recognizer)
    ask_and_let_go(talk, speech)
    {
        "type": lambda: talk.conversation.send("Next"),
        "replay": lambda: talk.conversation.replay("Again"),
        "give way": talk.conversation.yield_devices,
        "switch models": lambda: talk.conversation.suspend(Phase.LOADING),
    }[move]()
    free.set()
    assert saved(talk)[0] == words(FIRST)


def test_a_press_just_after_typing_has_cut_a_recording_is_not_swallowed(start, speak):
    first, second, talk = speak(FIRST), speak(SECOND), start()
    talk.press()
    talk.say(first, pause_s=0.1)
    talk.conversation.release()
    talk.conversation.send("Next")
    talk.conversation.press()
    talk.say(np.concatenate([np.zeros(4_000, np.float32), second]))
    talk.conversation.release()
    wait_until(lambda: any(turn.heard == "Next" for turn in talk.events.of(TurnEnded)), PATIENCE_S)
    assert saved(talk) == [Roughly(f"{FIRST} {SECOND}"), ["next"]]


def test_stop_discards_words_that_are_not_known_yet(start, speak, busy):
    speech, (recognizer, free) = speak(FIRST), busy
    talk = start(recognizer=recognizer)
    ask_and_let_go(talk, speech)
    talk.events.after(talk.conversation.stop)
    free.set()
    talk.type("Next")
    assert saved(talk) == [["next"]]


def test_a_second_press_while_the_models_are_away_keeps_the_first(start, speak):
    first, second, talk = speak(FIRST), speak(SECOND), start()
    stages = talk.conversation.stages
    talk.conversation.detach_models().wait()
    ask_and_let_go(talk, first)
    ask_and_let_go(talk, second)
    talk.conversation.use(stages)
    assert saved(talk) == [Roughly(f"{FIRST} {SECOND}")]


def test_words_before_the_microphone_went_away_are_saved_and_join_the_next(start, speak, sound):
    first, second, talk, lost = speak(FIRST), speak(SECOND), start(), sound.microphone
    sound.plug(FakeDevice("Built-in", inputs=1))
    talk.press()
    talk.say(first)
    ended = talk.events.after(lambda: sound.unplug(lost))
    assert (words(ended.heard), talk.events.shown) == (words(FIRST), "")
    assert "“Test microphone” was disconnected" in talk.events.errors[0]
    talk.conversation.release()
    assert words(talk.ask_aloud(second).remembered) == Roughly(f"You said {FIRST} {SECOND}")


def test_past_the_limit_a_recording_ends_at_a_pause(start, speak, monkeypatch):
    first, second, talk = speak(FIRST), speak(SECOND), start(Thinking())
    monkeypatch.setattr(listening, "MAX_RECORDING_S", len(first) / 16_000 + 2)
    monkeypatch.setattr(listening, "_PAUSE_AT_LIMIT_S", 1.5)
    ask_and_let_go(talk, first)
    talk.press()
    talk.chat.go.set()
    talk.say(np.concatenate([second, second]))
    assert saved(talk) == [Roughly(f"{FIRST} {SECOND} {SECOND}")]
    assert "The recording ended" in talk.events.of(Notice)[0].text


def test_audio_that_is_late_in_coming_from_the_microphone_is_waited_for(start, speak, monkeypatch):
    speech, talk, free = speak(FIRST), start(), threading.Event()
    talk.press()
    serve = talk.microphone._process
    monkeypatch.setattr(talk.microphone, "_process", lambda stream: free.wait(PATIENCE_S) and serve(stream))
    talk.say(speech)
    talk.conversation.release()
    time.sleep(2 * listening.MAX_TAIL_S)
    free.set()
    assert words(talk.events.wait_for(TurnEnded).heard) == words(FIRST)


def test_speech_that_the_recogniser_cannot_hear_is_told_of(start, speak, recognizer):
    talk = start(recognizer=replace(recognizer, recognize=lambda clip, cancel: []))
    talk.ask_aloud(speak(SECOND))
    assert "could not be made out, at 0:00" in talk.events.of(Notice)[0].text


def test_when_the_recogniser_fails_the_words_so_far_are_saved(start, speak, recognizer):
    first, second, broken = speak(FIRST), speak(SECOND), threading.Event()

    def hear(clip, cancel):
        if broken.is_set():
            raise VoicedeskError("It broke.")
        return recognizer.recognize(clip, cancel)

    talk = start(recognizer=replace(recognizer, recognize=hear))
    talk.press()
    talk.say(first)
    wait_until(lambda: any(words(heard.text) == words(FIRST) for heard in talk.events.of(Heard)), PATIENCE_S)
    broken.set()
    talk.sound.microphone.say(second, 16_000)
    assert (saved(talk), talk.events.errors[0]) == ([words(FIRST)], "It broke.")
