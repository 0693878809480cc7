"""An output with no device, for replies that go to a file."""

import threading
from collections.abc import Callable

from voicedesk.audio import Samples
from voicedesk.errors import VoicedeskError


class RecordedPlayback:
    """A playback that passes its audio straight to `on_audio`. Callbacks run on the caller's thread."""

    def __init__(
        self,
        on_audio: Callable[[Samples, int], None],
        on_started: Callable[[], None],
        on_ended: Callable[[VoicedeskError | None], None],
    ) -> None:
        self.played_s = 0.0
        self.underruns = self.pauses = 0
        self._on_audio = on_audio
        self._on_started = on_started
        self._on_ended = on_ended
        self._lock = threading.RLock()
        self._has_ended = False

    def write(self, samples: Samples, rate_hz: int) -> None:
        with self._lock:
            if self._has_ended or not samples.size:
                return
            try:
                self._on_audio(samples, rate_hz)
            except VoicedeskError as error:  # a full disk ends a playback as a lost device would
                self._end(error)
                return
            first = not self.played_s
            self.played_s += len(samples) / rate_hz
            if first:
                self._on_started()

    def mark_sentence_end(self) -> None:
        """Does nothing, since a file has no underruns to tell from pauses."""

    def finish(self) -> None:
        self._end(None)

    def stop(self) -> None:
        with self._lock:
            self._has_ended = True

    def _end(self, error: VoicedeskError | None) -> None:
        with self._lock:
            if not self._has_ended:
                self._has_ended = True
                self._on_ended(error)


class RecordedOutput:
    """Hands audio to `on_audio` as soon as it is written, and counts it as played."""

    def __init__(self, on_audio: Callable[[Samples, int], None]) -> None:
        self._on_audio = on_audio
        self._current: RecordedPlayback | None = None

    def play(
        self, on_started: Callable[[], None], on_ended: Callable[[VoicedeskError | None], None]
    ) -> RecordedPlayback:
        if self._current:
            self._current.stop()
        self._current = RecordedPlayback(self._on_audio, on_started, on_ended)
        return self._current
