"""Single jobs for a caller that can wait: commands, and warming up."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from voicedesk.audio.recorded import RecordedOutput
from voicedesk.cancel import CancelToken
from voicedesk.conversation.errands import Draft
from voicedesk.conversation.events import Timings
from voicedesk.conversation.memory import Memory
from voicedesk.conversation.narration import Narrator
from voicedesk.conversation.ports import AudioOutput
from voicedesk.conversation.reply import Reply, Writer, recital
from voicedesk.conversation.stages import Answerer, Stages
from voicedesk.engines.generated import VoiceError
from voicedesk.engines.protocols import Remote
from voicedesk.engines.transcription import transcribe
from voicedesk.engines.truncation import CutReason
from voicedesk.paths import QUESTION_CLIP


@dataclass(frozen=True)
class Said:
    text: str
    spoken: str
    timings: Timings
    skill: str | None = None
    cut: CutReason | None = None
    error: Exception | None = None
    """The failure that cut the reply short. Any other is raised."""


def say_draft(draft: Draft, speaker: AudioOutput, asked_at: float) -> Said:
    return _Waiter(draft).hear_out(speaker, asked_at)


def say_reply(writer: Writer, narrator: Narrator, speaker: AudioOutput, asked_at: float) -> Said:
    return say_draft(Reply(writer, narrator, CancelToken()), speaker, asked_at)


def say_text(text: str, narrator: Narrator, speaker: AudioOutput) -> Said:
    return say_reply(recital(text), narrator, speaker, time.monotonic())


def nowhere() -> AudioOutput:
    return RecordedOutput(lambda samples, rate_hz: None)


def warm_stages(stages: Stages, memory: Memory) -> None:
    """Runs on the worker, which may still be using a model that was loaded before."""
    from voicedesk.audio.files import read_audio  # FFmpeg is slow to load, and the window opens first

    def rehearse(cancel: CancelToken) -> Iterator[None]:
        speech = np.concatenate([*read_audio(QUESTION_CLIP)])
        if not isinstance(stages.recognizer, Remote):
            transcribe(stages.recognizer, [speech])
        if not isinstance(stages.chat, Remote):
            pieces = stages.writer(memory, "Hello.", speech)(cancel)
            yield from (None for _ in islice(filter(None, pieces), 3))

    say_reply(rehearse, stages.narrator, nowhere(), time.monotonic())
    warm_voice(stages.narrator)


def warm_chat(answerer: Answerer, memory: Memory) -> None:
    for _ in answerer.read_ahead(memory, "", CancelToken()):
        pass


def warm_voice(narrator: Narrator) -> None:
    """This also measures its pace, which decides how much of a reply is buffered."""
    if isinstance(narrator.voice, Remote):
        return
    with suppress(VoiceError):  # one bad take says little of the next
        say_text("This takes 2 seconds.", narrator, nowhere())


class _Waiter:
    def __init__(self, reply: Draft) -> None:
        self._reply = reply
        self._done = threading.Event()
        self._error: Exception | None = None

    def hear_out(self, speaker: AudioOutput, asked_at: float) -> Said:
        try:
            self._reply.deliver(speaker, self)
            while not self._done.wait(0.2):  # Windows lets Ctrl+C through only between waits
                pass
        finally:
            self._reply.stop()
        reply = self._reply
        if self._error and not (reply.cut == "error" and reply.text):
            raise self._error
        return Said(reply.text, reply.spoken, reply.timings(asked_at), reply.skill, reply.cut, self._error)

    def wrote(self, text: str) -> None:
        pass

    def wrote_all(self) -> None:
        pass

    def sounded(self) -> None:
        pass

    def finished(self, error: Exception | None) -> None:
        self._error = error
        self._done.set()
