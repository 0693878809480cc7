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
from voicedesk.conversation.events import Timings
from voicedesk.conversation.intents import Draft
from voicedesk.conversation.memory import Memory
from voicedesk.conversation.ports import AudioOutput
from voicedesk.conversation.reply import Reply, Writer, fixed_text
from voicedesk.conversation.responder import Responder, Stages
from voicedesk.conversation.synthesis import Synthesizer
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.common.truncation import CutReason
from voicedesk.engines.common.tts_watchdog import VoiceError
from voicedesk.engines.protocols import Remote
from voicedesk.paths import QUESTION_CLIP


@dataclass(frozen=True)
class SpokenReply:
    text: str
    spoken: str
    timings: Timings
    skill: str | None = None
    cut: CutReason | None = None
    error: Exception | None = None
    """The failure that cut the reply short. Any other is raised."""


def say_draft(draft: Draft, speaker: AudioOutput, asked_at: float) -> SpokenReply:
    return _Waiter(draft).hear_out(speaker, asked_at)


def say_reply(writer: Writer, synthesizer: Synthesizer, speaker: AudioOutput, asked_at: float) -> SpokenReply:
    return say_draft(Reply(writer, synthesizer, CancelToken()), speaker, asked_at)


def say_text(text: str, synthesizer: Synthesizer, speaker: AudioOutput) -> SpokenReply:
    return say_reply(fixed_text(text), synthesizer, speaker, time.monotonic())


def null_output() -> AudioOutput:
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

    say_reply(rehearse, stages.synthesizer, null_output(), time.monotonic())
    warm_voice(stages.synthesizer)


def warm_chat(responder: Responder, memory: Memory) -> None:
    for _ in responder.prefill_steps(memory, "", CancelToken()):
        pass


def warm_voice(synthesizer: Synthesizer) -> None:
    """This also measures its pace, which decides how much of a reply is buffered."""
    if isinstance(synthesizer.voice, Remote):
        return
    with suppress(VoiceError):  # one bad take says little of the next
        say_text("This takes 2 seconds.", synthesizer, null_output())


class _Waiter:
    def __init__(self, reply: Draft) -> None:
        self._reply = reply
        self._done = threading.Event()
        self._error: Exception | None = None

    def hear_out(self, speaker: AudioOutput, asked_at: float) -> SpokenReply:
        try:
            self._reply.deliver(speaker, self)
            while not self._done.wait(0.2):  # Windows lets Ctrl+C through only between waits
                pass
        finally:
            self._reply.stop()
        reply = self._reply
        if self._error and not (reply.cut == "error" and reply.text):
            raise self._error
        return SpokenReply(
            reply.text, reply.spoken, reply.timings(asked_at), reply.skill, reply.cut, self._error
        )

    def wrote(self, text: str) -> None:
        pass

    def wrote_all(self) -> None:
        pass

    def sounded(self) -> None:
        pass

    def finished(self, error: Exception | None) -> None:
        self._error = error
        self._done.set()
