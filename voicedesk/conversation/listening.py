"""One recording: feeding the recogniser, asking for text at the right moments, and knowing when to stop."""

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.conversation.ports import Recording
from voicedesk.engines.protocols import RecognitionStream
from voicedesk.runtime.worker import Priority, Worker

LONGEST_RECORDING_S = 300

VOICE_STOPPED_S = 0.04  # after this much quiet it is worth recognising, in case that was the last word
_VOICE_ENDED_S = 0.1  # longer than the silence inside a word
_KEY_REPEAT_S = 0.06  # a press this soon after a release is the same hold
LONGEST_TAIL_S = 0.5  # for a key that comes up in mid-word
_PARTIAL_REST_S = 0.2
_LONGEST_WITHOUT_TEXT_S = 1.0
POLL_S = 0.01


class ListeningObserver(Protocol):
    """Called on the listening thread and on the worker."""

    def audio_flowing(self) -> None: ...

    def heard_so_far(self, text: str, while_last: CancelToken) -> None:
        """`while_last` is cancelled as soon as there is speech that `text` does not cover."""

    def recorded(self, *, at_limit: bool) -> None: ...

    def understood(self, text: str, heard_s: float) -> None: ...

    def failed(self, error: Exception) -> None: ...


@dataclass
class _Pass:
    """One request for the text so far."""

    heard_s: float
    cancel: CancelToken
    while_last: CancelToken
    text: str = ""
    done: threading.Event = field(default_factory=threading.Event)


class Listening:
    def __init__(
        self,
        recording: Recording,
        stream: RecognitionStream,
        worker: Worker,
        observer: ListeningObserver,
        cancel: CancelToken,
    ) -> None:
        self.released_at: float | None = None
        """Set while the key is up."""
        self.ended_at = 0.0
        """When the user's wait began."""
        self._recording, self._stream, self._worker = recording, stream, worker
        self._observer, self._cancel = observer, cancel
        self._pass: _Pass | None = None
        self._blocks: list[Samples] = [np.zeros(0, np.float32)]
        self._text_at = time.monotonic()
        threading.Thread(target=self._run, name="listening", daemon=True).start()

    @property
    def speech(self) -> Samples:
        """The audio that the latest text was asked for."""
        return np.concatenate(self._blocks[:])[
            : round(self._pass.heard_s * SPEECH_RATE_HZ) if self._pass else 0
        ]

    def _run(self) -> None:
        try:
            try:
                self._record()
            finally:
                self._recording.close()
            self.ended_at = self.released_at or time.monotonic()
            self._observer.recorded(at_limit=self._stream.heard_s >= LONGEST_RECORDING_S)
            self._observer.understood(self._final_text(), self._stream.heard_s)
        except Cancelled:
            pass
        except Exception as error:
            self._observer.failed(error)

    def _record(self) -> None:
        while True:
            samples = self._recording.read(POLL_S)
            self._cancel.check()
            if len(samples):
                if not self._stream.heard_s:
                    self._observer.audio_flowing()
                self._blocks.append(samples)
                self._stream.feed(samples)
                self._recognise_if_due()
            if self._is_over():
                return

    def _is_over(self) -> bool:
        if self._stream.heard_s >= LONGEST_RECORDING_S:
            return True
        if (released_at := self.released_at) is None:
            return False
        voice_ended = self._stream.voice_end_s > 0 and self._quiet_s >= _VOICE_ENDED_S
        return time.monotonic() - released_at >= (_KEY_REPEAT_S if voice_ended else LONGEST_TAIL_S)

    @property
    def _quiet_s(self) -> float:
        return self._stream.heard_s - self._stream.voice_end_s

    def _covers_all_speech(self, latest: _Pass) -> bool:
        return latest.heard_s >= self._stream.voice_end_s + VOICE_STOPPED_S

    def _recognise_if_due(self) -> None:
        latest = self._pass
        if not self._stream.voice_end_s or (latest and self._covers_all_speech(latest)):
            return
        stopped = self._quiet_s >= VOICE_STOPPED_S
        since_text_s = time.monotonic() - self._text_at
        if latest:
            latest.while_last.cancel()
        if latest is None or latest.done.is_set():
            due = stopped or (since_text_s >= _PARTIAL_REST_S and self.released_at is None)
        else:  # a slow machine that always began again would never show a word
            due = stopped and (since_text_s < _LONGEST_WITHOUT_TEXT_S or self.released_at is not None)
        if due:
            self._start_pass(may_be_last=stopped)

    def _final_text(self) -> str:
        if not self._stream.voice_end_s:
            return ""
        final = self._pass
        if not (final and self._covers_all_speech(final)):
            final = self._start_pass(may_be_last=True)
        with self._cancel.calling(final.done.set):
            final.done.wait()
        self._cancel.check()
        return final.text

    def _start_pass(self, *, may_be_last: bool) -> _Pass:
        if self._pass:
            self._pass.cancel.cancel()
        cancel = CancelToken(self._cancel)
        self._pass = _Pass(self._stream.heard_s, cancel, CancelToken(cancel))
        if not may_be_last:
            self._pass.while_last.cancel()
        self._worker.submit(Priority.RECOGNITION, self._recognise(self._pass), cancel, self._observer.failed)
        return self._pass

    def _recognise(self, request: _Pass) -> Iterator[None]:
        self._stream.commit(self._cancel)  # outlives this pass, since every later one needs it too
        yield
        request.text = self._stream.transcribe(request.cancel).text
        self._text_at = time.monotonic()
        self._observer.heard_so_far(request.text, request.while_last)
        request.done.set()
