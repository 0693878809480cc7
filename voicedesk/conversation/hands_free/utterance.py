"""One stretch of speech, which may turn out to be a request."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from voicedesk.audio import Samples
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.conversation.gate import Gate
from voicedesk.conversation.hands_free.endpointing import MIN_PAUSE_S, EndOfTurnModel, required_pause_s
from voicedesk.conversation.hands_free.wording import after_wake_phrase, is_stop_command, joined
from voicedesk.conversation.state_machine import Ending
from voicedesk.conversation.transcriber import TextObserver, Transcriber
from voicedesk.engines.protocols import RecognitionStream, Transcript
from voicedesk.runtime.worker import Priority, Worker

_REQUEST_TIMEOUT_S = 5.0  # for a request to begin, as after the wake phrase


class UtteranceObserver(TextObserver, Protocol):
    """Receives an accepted utterance's progress."""

    def recorded(self, ending: Ending) -> None: ...

    def on_transcript(self, transcript: Transcript) -> None:
        """Receives the final transcript. `Utterance.request_in` extracts the request from its text."""


@dataclass(frozen=True)
class Part:
    """A request that was treated as finished, although the user may yet continue it."""

    text: str
    speech: Samples


class Utterance:
    """Speech that is being recognised. The turn detector feeds it, and a turn may cancel it.

    Its events are queued until `report_to` gives it an observer.
    """

    def __init__(
        self, stream: RecognitionStream, worker: Worker, end_of_turn: EndOfTurnModel, wake_phrase: str
    ) -> None:
        self.cancel = CancelToken()
        self.text = ""
        """All that has been recognised so far."""
        self.error: Exception | None = None
        self.ended_at = 0.0
        """The `time.monotonic` time at which the voice stopped, and so the user's wait began."""
        self.earlier: Part | None = None
        """The first part of the request that this utterance continues, if any."""
        self.interrupts = self.is_accepted = self.is_closed = False
        self.follows_closely = False
        """Whether it began only a pause after the last request."""
        self._worker, self._end_of_turn, self._wake_phrase = worker, end_of_turn, wake_phrase
        self.transcriber = Transcriber(stream, worker, self, self.cancel)
        self.transcriber.priority = Priority.HANDS_FREE  # ahead of a reply that it may interrupt
        self._feed_lock = threading.Lock()
        self._observer: Gate[UtteranceObserver] = Gate()
        self._scoring, self._scored_end_s = CancelToken(), 0.0
        self._end_probabilities: dict[float, float] = {}  # by the time at which the voice had ended

    @property
    def audio_s(self) -> float:
        return self.transcriber.stream.audio_s

    @property
    def recognised_s(self) -> float:
        """The seconds of audio that have been recognised. On a slow machine this lags far behind."""
        return self.audio_s if self.is_settled else self.transcriber.recognised_s

    @property
    def quiet_s(self) -> float:
        return self.transcriber.quiet_s

    @property
    def is_settled(self) -> bool:
        """Whether the speaker has paused, and `text` covers all that came before."""
        voiceless = not self.transcriber.stream.voice_end_s
        return self.quiet_s >= MIN_PAUSE_S and (voiceless or self.transcriber.is_settled)

    @property
    def request(self) -> str:
        return self.request_in(self.text)

    @property
    def is_stop_command(self) -> bool:
        return self._is_stop_command(self.text)

    @property
    def speech(self) -> Samples:
        speech = self.transcriber.speech
        return np.concatenate([self.earlier.speech, speech]) if self.earlier else speech

    @property
    def is_finished(self) -> bool:
        """Whether the pause has lasted long enough to end the request."""
        if not self.is_settled:
            return False
        if not self.request:
            return self.is_stop_command or self.quiet_s >= _REQUEST_TIMEOUT_S
        probability = self._end_probabilities.get(self.transcriber.stream.voice_end_s)
        return probability is not None and self.quiet_s >= required_pause_s(self.request, probability)

    def feed(self, samples: Samples) -> None:
        with self._feed_lock:
            if self.is_closed:
                return
            self.transcriber.feed(samples)
        if (voice_end_s := self.transcriber.stream.voice_end_s) == self._scored_end_s:
            return
        self._scoring.cancel()
        if self.is_accepted and self.quiet_s >= MIN_PAUSE_S:
            self._scoring, self._scored_end_s = CancelToken(self.cancel), voice_end_s
            steps = self._score_ending(self.transcriber.audio, voice_end_s, self._scoring)
            self._worker.submit(Priority.HANDS_FREE, steps, self._scoring, self.failed)

    def accept(self) -> None:
        """Marks the utterance as a request."""
        self.is_accepted, self.transcriber.priority = True, Priority.RECOGNITION

    def report_to(self, observer: UtteranceObserver) -> None:
        self._observer.open(observer)

    def finish(self, ending: Ending = Ending.FINISHED) -> None:
        """Stops taking audio, and reports the transcript as soon as it is complete."""
        with self._feed_lock:
            if self.is_closed:
                return
            self.is_closed, self.ended_at = True, time.monotonic() - self.quiet_s
        self._observer.send(lambda observer: observer.recorded(ending))
        if self.transcriber.is_settled:
            self._report_words()
        else:
            threading.Thread(target=self._report_words, name="listening", daemon=True).start()

    def end_recording(self) -> None:
        self.finish(Ending.FINISHED if self.is_finished else Ending.CUT)

    def release(self) -> None:
        """Cancels the utterance's work, and drops its observer to break the reference cycle with the turn."""
        self.cancel.cancel()
        self._observer = Gate()

    def voice_stopped(self) -> None:
        self._observer.send(lambda observer: observer.voice_stopped())

    def on_partial(self, text: str, while_current: CancelToken) -> None:
        self.text = text
        self._observer.send(lambda observer: observer.on_partial(text, while_current))

    def failed(self, error: Exception) -> None:
        self.error = error
        self._observer.send(lambda observer: observer.failed(error))

    def request_in(self, text: str) -> str:
        """Returns the whole request, given this utterance's text. Empty if there is nothing to answer."""
        if self._is_stop_command(text):
            return ""
        return joined(self.earlier.text if self.earlier else "", self._without_wake_phrase(text))

    def _report_words(self) -> None:
        with suppress(Cancelled):
            transcript = self.transcriber.final()
            self._observer.send(lambda observer: observer.on_transcript(transcript))

    def _is_stop_command(self, text: str) -> bool:
        return self.interrupts and is_stop_command(self._without_wake_phrase(text))

    def _without_wake_phrase(self, text: str) -> str:
        rest = after_wake_phrase(text, self._wake_phrase) if self._wake_phrase else None
        return text if rest is None else rest

    def _score_ending(self, audio: Samples, voice_end_s: float, cancel: CancelToken) -> Iterator[None]:
        self._end_probabilities[voice_end_s] = self._end_of_turn(audio, cancel)
        yield
