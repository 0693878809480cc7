"""The real recogniser and microphone. The keyboard is a list; tests/desktop has the real ones."""

import threading
import time
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.devices import FakeSoundSystem, wait_until
from tests.support.engines import PATIENCE_S, Events, words
from voicedesk.app import dictation
from voicedesk.app.dictation import Dictating, Dictation, DictationStep, NotTyped
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.audio.device.capture import Microphone
from voicedesk.audio.device.playback import Speaker
from voicedesk.audio.files import read_audio
from voicedesk.config.settings import Settings
from voicedesk.conversation.conversation import Conversation
from voicedesk.conversation.events import Phase
from voicedesk.desktop import system
from voicedesk.events import Notice
from voicedesk.paths import QUESTION_CLIP
from voicedesk.runtime.worker import Worker

SPEECH = np.concatenate([*read_audio(QUESTION_CLIP)])


class Writer:
    """Someone who dictates. It stands in for the model manager, too."""

    def __init__(self, cleanup, recognizer):
        self.sound = cleanup.enter_context(FakeSoundSystem())
        self.events, self.typed = Events(), []
        self.is_available, self.reloads, self.loaded = True, 0, threading.Event()
        self.loaded.set()
        self._pipeline = SimpleNamespace(recognizer=recognizer)
        worker, microphone, speaker = (
            cleanup.enter_context(closing(c())) for c in (Worker, Microphone, Speaker)
        )
        conversation = cleanup.enter_context(closing(Conversation(microphone, speaker, lambda event: None)))
        self.dictation = Dictation(microphone, worker, self, conversation, Settings, self.events.append)
        cleanup.callback(self.dictation.close)

    def reload(self):
        self.reloads += 1

    @property
    def pipeline(self):
        return self._pipeline if self.loaded.is_set() else None

    @contextmanager
    def keyboard(self, cancel):
        yield SimpleNamespace(type=self.typed.append)

    def begin(self):
        self.dictation.press()
        wait_until(lambda: self.dictation.phase is Phase.LISTENING)

    def speak(self):
        self.begin()
        self.sound.microphone.say(SPEECH, SPEECH_RATE_HZ)
        wait_until(lambda: not self.sound.microphone.is_saying)

    def wait_for_end(self):
        wait_until(lambda: self.events.of(Dictating)[-1].step is DictationStep.ENDED, PATIENCE_S)


@pytest.fixture
def writer(recognizer, monkeypatch):
    with ExitStack() as cleanup:
        writer = Writer(cleanup, recognizer)
        monkeypatch.setattr(system, "keyboard", writer.keyboard)
        yield writer


@pytest.fixture(scope="module")
def said(hear):
    return words(hear(SPEECH))


def test_it_records_at_once_while_the_models_load_and_types_each_dictation_in_turn(writer, said):
    writer.loaded.clear()
    for _ in range(2):
        writer.speak()
        writer.dictation.toggle()
        wait_until(lambda: writer.dictation.phase is Phase.THINKING)
    assert (writer.reloads, writer.typed, writer.sound.microphone.is_saying) == (2, [], False)
    writer.loaded.set()
    writer.wait_for_end()
    assert [words(text) for text in writer.typed] == [said, said]
    assert writer.dictation.phase is None
    wait_until(lambda: not writer.sound.microphone.is_open)


def test_words_that_cannot_be_typed_are_kept_with_the_reason(writer, said, monkeypatch):
    def refuse(cancel):
        raise system.DesktopError("It lacks a permission.", "Give it.")

    monkeypatch.setattr(system, "keyboard", refuse)
    writer.speak()
    writer.dictation.release()
    writer.wait_for_end()
    (kept,) = writer.events.of(NotTyped)
    assert (words(kept.text), kept.problem) == (said, "It lacks a permission. Give it.")
    assert writer.dictation.last_text == kept.text


def test_what_was_said_before_the_microphone_failed_is_typed(writer, said):
    writer.speak()
    writer.sound.unplug(writer.sound.microphone)
    writer.wait_for_end()
    assert "microphone" in writer.events.of(Notice)[0].text
    assert words(writer.typed[0])[:3] == said[:3]


@pytest.mark.parametrize(("ending", "typed"), [("release", ["Hello. "] * 2), ("stop", [])])
def test_nothing_is_typed_while_the_key_is_down_for_the_next_dictation(monkeypatch, ending, typed):
    on_transcript = threading.Event()
    monkeypatch.setattr(dictation._Recording, "listen", lambda *_: None)
    monkeypatch.setattr(
        dictation._Recording, "final_pieces", lambda _: on_transcript.wait(PATIENCE_S) and ["Hello."]
    )
    with ExitStack() as cleanup:
        writer = Writer(cleanup, recognizer=None)
        monkeypatch.setattr(system, "keyboard", writer.keyboard)
        writer.begin()
        writer.dictation.release()
        wait_until(lambda: writer.dictation.phase is Phase.THINKING)
        writer.begin()
        on_transcript.set()
        time.sleep(0.1)
        assert (writer.typed, writer.events.of(Dictating)[-1].step) == ([], DictationStep.LISTENING)
        getattr(writer.dictation, ending)()
        writer.wait_for_end()
        assert writer.typed == typed
        wait_until(lambda: not writer.sound.microphone.is_open)


def test_stopping_types_nothing_and_closes_the_microphone(writer):
    writer.begin()
    writer.dictation.stop()
    writer.wait_for_end()
    wait_until(lambda: not writer.sound.microphone.is_open)
    assert not writer.typed


def test_silence_types_nothing(writer):
    writer.begin()
    writer.dictation.release()
    writer.wait_for_end()
    assert not writer.typed


def test_without_models_it_is_refused_at_once(writer):
    writer.is_available = False
    writer.dictation.press()
    assert "needs the models" in writer.events.of(Notice)[0].text
    assert writer.dictation.phase is None
