"""Scheduling the partial and final passes of a recognition stream. Time is measured in audio."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.cancel import CancelToken
from voicedesk.engines.protocols import RecognitionStream, Remote, Transcript
from voicedesk.runtime.worker import Priority, Worker

VOICE_STOPPED_S = 0.04  # after this much quiet it is worth recognising, in case that was the last word
_PARTIAL_INTERVAL_S = 0.2
# Words that decide whose turn it is are needed sooner than words that are only shown.
_MAX_WITHOUT_TEXT_S = {Priority.HANDS_FREE: 1.0, Priority.RECOGNITION: 2.5}


class TextObserver(Protocol):
    """Receives partial transcripts, on the worker and on the thread that feeds the audio."""

    def voice_stopped(self) -> None:
        """Reports the start of a pass that may be the last, so that nothing should hold it up."""

    def on_partial(self, text: str, while_current: CancelToken) -> None:
        """Receives a partial transcript. `while_current` is cancelled once there is speech beyond `text`."""

    def failed(self, error: Exception) -> None: ...


@dataclass
class _Pass:
    """One run of the recogniser over the audio so far."""

    audio_s: float
    cancel: CancelToken
    while_current: CancelToken
    transcript: Transcript | None = None
    done: threading.Event = field(default_factory=threading.Event)


class Transcriber:
    """Feeds a recognition stream, and runs passes on the worker: at intervals, and when the voice stops."""

    def __init__(
        self, stream: RecognitionStream, worker: Worker, observer: TextObserver, cancel: CancelToken
    ) -> None:
        self.stream = stream
        self.priority = Priority.RECOGNITION
        self.recognised_s = 0.0
        """The seconds of audio that the latest text covers."""
        self._worker, self._observer, self._cancel = worker, observer, cancel
        self._is_remote = isinstance(stream, Remote)
        self._pass: _Pass | None = None
        self._blocks: list[Samples] = [np.zeros(0, np.float32)]
        self._text_at_s = 0.0

    def continued(self, observer: TextObserver, cancel: CancelToken) -> "Transcriber":
        """Returns a transcriber for the same stream, which takes over once this one is fed no more."""
        successor = Transcriber(self.stream, self._worker, observer, cancel)
        successor._blocks = self._blocks
        return successor

    @property
    def quiet_s(self) -> float:
        """The seconds of audio since the voice was last detected."""
        return self.stream.audio_s - self.stream.voice_end_s

    @property
    def audio(self) -> Samples:
        return np.concatenate(self._blocks[:])

    @property
    def speech(self) -> Samples:
        """The audio that the latest recognition pass covers."""
        return self.audio[: round(self._pass.audio_s * SPEECH_RATE_HZ)] if self._pass else self.audio

    @property
    def is_settled(self) -> bool:
        """Whether the latest text covers all the speech."""
        return bool(self._pass and self._pass.done.is_set() and self._covers_all_speech(self._pass))

    def feed(self, samples: Samples, *, ending: bool = False) -> None:
        """Adds audio, and starts a pass if one is due. While `ending`, only one that may be the last."""
        self._blocks.append(samples)
        self.stream.feed(samples)
        latest = self._pass
        if self._is_remote or not self.stream.voice_end_s or (latest and self._covers_all_speech(latest)):
            return
        stopped = self.quiet_s >= VOICE_STOPPED_S
        since_text_s = self.stream.audio_s - self._text_at_s
        if latest:
            latest.while_current.cancel()
        if latest is None or latest.done.is_set():
            due = stopped or (since_text_s >= _PARTIAL_INTERVAL_S and not ending)
        else:  # a slow machine that always began again would never show a word
            due = stopped and (since_text_s < _MAX_WITHOUT_TEXT_S[self.priority] or ending)
        if due:
            self._start_pass(may_be_last=stopped)

    def final(self) -> Transcript:
        """Waits for the transcript of all that was fed."""
        if self._is_remote:  # it waits for the network, which the worker must not
            return self.stream.transcribe(self._cancel)
        final = self._pass
        if not (final and self._covers_all_speech(final)):
            final = self._start_pass(may_be_last=True)
        with self._cancel.calling(final.done.set):
            final.done.wait()
        self._cancel.check()
        assert final.transcript
        return replace(final.transcript, audio_s=self.stream.audio_s)

    def _covers_all_speech(self, latest: _Pass) -> bool:
        return latest.audio_s >= self.stream.voice_end_s + VOICE_STOPPED_S

    def _start_pass(self, *, may_be_last: bool) -> _Pass:
        if self._pass:
            self._pass.cancel.cancel()
        cancel = CancelToken(self._cancel)
        self._pass = _Pass(self.stream.audio_s, cancel, CancelToken(cancel))
        if not may_be_last:
            self._pass.while_current.cancel()
        self._worker.submit(self.priority, self._recognise(self._pass), cancel, self._observer.failed)
        if may_be_last:
            self._observer.voice_stopped()
        return self._pass

    def _recognise(self, request: _Pass) -> Iterator[None]:
        self.stream.commit(self._cancel)  # outlives this pass, since every later one needs it too
        yield
        request.transcript = self.stream.transcribe(request.cancel)
        self._text_at_s = self.stream.audio_s
        self._observer.on_partial(request.transcript.text, request.while_current)
        self.recognised_s = request.audio_s
        request.done.set()
