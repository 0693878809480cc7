"""One recording under a key: feeding the recogniser, and knowing when to stop."""

import threading
import time
from typing import Protocol

from voicedesk.audio import Samples
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.conversation.ports import Recording
from voicedesk.conversation.transcriber import TextObserver, Transcriber
from voicedesk.engines.protocols import RecognitionStream
from voicedesk.runtime.worker import Worker

LONGEST_RECORDING_S = 300
LONGEST_TAIL_S = 0.5  # for a key that comes up in mid-word
POLL_S = 0.01

_VOICE_ENDED_S = 0.1  # longer than the silence inside a word
_KEY_REPEAT_S = 0.06  # a press this soon after a release is the same hold


class ListeningObserver(TextObserver, Protocol):
    """Called on the listening thread and on the worker."""

    def audio_flowing(self) -> None: ...

    def recorded(self, *, at_limit: bool) -> None: ...

    def understood(self, text: str, heard_s: float) -> None: ...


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
        self._recording, self._stream = recording, stream
        self._observer, self._cancel = observer, cancel
        self._transcriber = Transcriber(stream, worker, observer, cancel)
        threading.Thread(target=self._run, name="listening", daemon=True).start()

    @property
    def speech(self) -> Samples:
        """The audio that the latest text was asked for."""
        return self._transcriber.speech

    def _run(self) -> None:
        try:
            try:
                self._record()
            finally:
                self._recording.close()
            self.ended_at = self.released_at or time.monotonic()
            self._observer.recorded(at_limit=self._stream.heard_s >= LONGEST_RECORDING_S)
            self._observer.understood(self._transcriber.final_text(), self._stream.heard_s)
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
                self._transcriber.feed(samples, ending=self.released_at is not None)
            if self._is_over():
                if len(rest := self._recording.read(0)):  # it came while a slow machine was feeding
                    self._transcriber.feed(rest, ending=True)
                return

    def _is_over(self) -> bool:
        if self._stream.heard_s >= LONGEST_RECORDING_S:
            return True
        if (released_at := self.released_at) is None:
            return False
        voice_ended = self._stream.voice_end_s > 0 and self._transcriber.quiet_s >= _VOICE_ENDED_S
        return time.monotonic() - released_at >= (_KEY_REPEAT_S if voice_ended else LONGEST_TAIL_S)
