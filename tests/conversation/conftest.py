import functools
from contextlib import ExitStack, closing

import numpy as np
import pytest

from tests.support.devices import FakeSoundSystem, wait_until
from tests.support.engines import PATIENCE_S, Events, HummingVoice, ScriptedChat, words
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.audio.device.capture import Microphone
from voicedesk.audio.device.playback import Speaker
from voicedesk.config.settings import DEFAULT_SYSTEM_PROMPT
from voicedesk.conversation.conversation import Conversation
from voicedesk.conversation.events import Phase
from voicedesk.conversation.responder import Stages
from voicedesk.conversation.synthesis import Synthesizer
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.runtime.worker import Worker


class Talk:
    """A real conversation, microphone and speaker, on devices that run in real time."""

    def __init__(self, sound, cleanup, recognizer, chat, voice, **options):
        self.sound, self.chat, self.voice, self.events = sound, chat, voice, Events()
        self.worker = cleanup.enter_context(closing(Worker()))
        self.microphone = cleanup.enter_context(closing(Microphone()))
        self.speaker = cleanup.enter_context(closing(Speaker()))
        self.conversation = Conversation(self.microphone, self.speaker, self.events.append)
        cleanup.callback(self.conversation.close)
        self.conversation.set_options(DEFAULT_SYSTEM_PROMPT, VoiceOptions())
        self.conversation.use(Stages(chat, Synthesizer(voice, self.worker), recognizer=recognizer, **options))
        self.events.wait_for_phase(Phase.IDLE)
        self.events.clear()

    def type(self, text):
        ended = self.events.after(lambda: self.conversation.send(text))
        self.events.wait_for_phase(Phase.IDLE)
        return ended

    def press(self):
        self.conversation.press()
        self.events.wait_for_phase(Phase.LISTENING)

    def say(self, samples, pause_s=0.3):
        pause = np.zeros(round(pause_s * SPEECH_RATE_HZ), np.float32)
        self.sound.microphone.say(np.concatenate([samples, pause]), SPEECH_RATE_HZ)
        wait_until(lambda: not self.sound.microphone.is_saying, PATIENCE_S)

    def release(self):
        ended = self.events.after(self.conversation.release)
        self.events.wait_for_phase(Phase.IDLE)
        return ended

    def ask_aloud(self, samples):
        self.press()
        self.say(samples)
        return self.release()

    @property
    def words_played(self):
        return self.voice.words_in(self.sound.speaker.played)


@pytest.fixture(scope="session")
def speak(speak, hear):
    """The voice now and then slurs, so this gives the first take that is understood."""

    @functools.cache
    def clear_speech(text):
        takes = (speak(text, rate) for rate in (1.0, 0.9, 1.1, 0.8, 1.2, 0.7, 1.3, 1.5))
        return next(take for take in takes if words(hear(take)) == words(text))

    return clear_speech


@pytest.fixture
def sound():
    with FakeSoundSystem() as system:
        yield system


@pytest.fixture
def start(sound, recognizer):
    """Starts a conversation that hears with the real recogniser."""

    def start(chat=None, voice=None, recognizer=recognizer, **options):
        return Talk(sound, cleanup, recognizer, chat or ScriptedChat(), voice or HummingVoice(), **options)

    with ExitStack() as cleanup:
        yield start
