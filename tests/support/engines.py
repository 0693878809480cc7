"""Engines for tests that need exact text or timing, and a record of what a conversation tells."""

import re
import threading
import time
from collections import deque

import numpy as np

from tests.support.devices import wait_until
from voicedesk.conversation.events import PhaseChanged, Replied, TurnEnded
from voicedesk.engines.protocols import AudioChunk
from voicedesk.events import Notice

PATIENCE_S = 90.0


def words(text):
    """Returns a text's words without case and punctuation, which a recogniser may get either way."""
    return re.findall(r"[\w']+", text.lower())


class ScriptedChat:
    """Gives the replies in `script` in turn, and then repeats each question.

    A reply is a text, or a list of pieces, among which an exception is raised and an event is waited for.
    """

    def __init__(self, *script):
        self.script = deque(script)
        self.asked = []

    @property
    def history(self):
        """The texts that the last question came with, after the system prompt."""
        return [message.text for message in self.asked[-1][:-1] if message.role != "system"]

    def trim(self, messages):
        return list(messages)

    def prefill(self, messages, cancel):
        yield

    def reply(self, messages, tools=(), *, seed, cancel):
        self.asked.append(list(messages))
        reply = self.script.popleft() if self.script else f"You said {messages[-1].text}"
        for piece in re.findall(r"\s*\S+", reply) if isinstance(reply, str) else reply:
            if isinstance(piece, Exception):
                raise piece
            while isinstance(piece, threading.Event) and not piece.wait(0.005):
                yield ""
            if isinstance(piece, str):
                yield piece


class HummingVoice:
    """A voice that makes each word `word_s` at one level, so that played sound can be counted in words."""

    min_words = 1
    rate_hz = 48_000
    level = 0.25

    def __init__(self, word_s=0.03, work_s=0.0):
        self.word_s, self.work_s = word_s, work_s
        self.given = []
        self.pieces = []
        self.voice_options = []

    def open(self, voice_options, cancel):
        self.voice_options.append(voice_options)
        return _Humming(self, cancel)

    def words_in(self, played):
        return np.count_nonzero(played > self.level / 2) / self.rate_hz / self.word_s


class _Humming:
    def __init__(self, voice, cancel):
        self._voice, self._cancel, self._done = voice, cancel, 0

    def speak(self, text, following=""):
        voice = self._voice
        voice.pieces.append(text)
        for word in text.split():
            self._cancel.sleep(voice.work_s)
            voice.given.append(word)
            self._done += 1
            samples = np.full(round(voice.word_s * voice.rate_hz), voice.level, np.float32)
            yield AudioChunk(samples, voice.rate_hz, range(self._done - 1, self._done))


def fail_once(monkeypatch, target, name, error):
    """The next call of that method raises `error`, and later ones work."""
    working = getattr(target, name)

    def fail(*_, **__):
        monkeypatch.setattr(target, name, working)
        raise error

    monkeypatch.setattr(target, name, fail)


def still(condition, seconds=0.3):
    """Whether a condition holds after a wait. A slow machine can miss a fault, but never invent one."""
    time.sleep(seconds)
    return condition()


class Events(list):
    """Pass its `append` as `emit`."""

    def of(self, kind):
        return [event for event in self if isinstance(event, kind)]

    def wait_for(self, kind, count=1):
        wait_until(lambda: len(self.of(kind)) >= count, PATIENCE_S)
        return self.of(kind)[count - 1]

    def wait_for_phase(self, phase):
        wait_until(lambda: self.phases[-1:] == [phase], PATIENCE_S)

    @property
    def phases(self):
        return [event.phase for event in self.of(PhaseChanged)]

    @property
    def errors(self):
        return [notice.text for notice in self.of(Notice) if notice.is_error]

    @property
    def shown(self):
        """The text of the replies."""
        return "".join(event.text for event in self.of(Replied))

    def after(self, call):
        """Makes the call, and returns the end of the next turn."""
        ended = len(self.of(TurnEnded))
        call()
        return self.wait_for(TurnEnded, ended + 1)
