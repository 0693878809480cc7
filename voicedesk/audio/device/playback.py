"""Playing through a speaker."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np

from voicedesk.audio import Samples
from voicedesk.audio.channels import Frames
from voicedesk.audio.device.discovery import AudioDeviceError, Stream
from voicedesk.audio.device.managed import ManagedDevice
from voicedesk.audio.device.monitor import Ducking, Monitor
from voicedesk.audio.device.playback_buffer import PlaybackBuffer
from voicedesk.errors import VoicedeskError

LINGER_S = 3.0


class Playback:
    """One reply's audio. Its callbacks should return quickly: `stop` waits for one that is running."""

    def __init__(
        self,
        on_started: Callable[[], None],
        on_ended: Callable[[VoicedeskError | None], None],
        wake_speaker: Callable[[], None],
    ) -> None:
        self._on_started = on_started
        self._on_ended = on_ended
        self._wake_speaker = wake_speaker
        self._buffer = PlaybackBuffer()
        self._lock = threading.RLock()
        self._empty = True
        self._started = False
        self.dropouts = 0
        """How often the device underflowed although audio was ready, since the callback came late."""
        self._final_s: float | None = None

    @property
    def played_s(self) -> float:
        """How much of the written audio has left the speaker."""
        return self._buffer.played_s if self._final_s is None else self._final_s

    @property
    def underruns(self) -> int:
        """How often the buffer ran empty inside a sentence."""
        return self._buffer.underruns

    @property
    def pauses(self) -> int:
        """How often the buffer ran empty between two sentences."""
        return self._buffer.pauses

    def write(self, samples: Samples, rate_hz: int) -> None:
        if samples.size and not self._has_ended:
            self._empty = False
            self._buffer.put(samples, rate_hz)
            self._wake_speaker()

    def mark_sentence_end(self) -> None:
        """Marks the end of what has been written so far as the end of a sentence."""
        self._buffer.mark_sentence_end()

    def finish(self) -> None:
        self._buffer.finished = True
        if self._empty:
            self._end(None)
        self._wake_speaker()

    def stop(self) -> None:
        with self._lock:
            self._buffer.finished = True
            self._final_s = self.played_s

    @property
    def _has_ended(self) -> bool:
        return self._final_s is not None

    def _add_to(self, block: Frames, latency_s: float) -> None:
        if self._has_ended:
            self._buffer.fade_out(block)
        else:
            self._buffer.fill(block, latency_s)

    def _report_progress(self) -> None:
        drained = self._buffer.drained
        with self._lock:
            if not self._started and not self._has_ended and self.played_s > 0:
                self._started = True
                self._on_started()
        if drained:
            self._end(None)

    def _end(self, error: AudioDeviceError | None) -> None:
        with self._lock:
            if not self._has_ended:
                self.stop()
                self._on_ended(error)


class Speaker(ManagedDevice):
    """An output device that plays one `Playback` at a time. An empty `device` is the system's default."""

    def __init__(self, device: str = "", on_notice: Callable[[str], None] = lambda notice: None) -> None:
        self._playbacks: list[Playback] = []  # the current one, after any that are fading out
        self._open_waiters: list[Future[None]] = []
        self._audible: tuple[Stream | None, list[Playback]] = (None, [])
        self._monitor: Monitor | None = None
        self._wanted_gain = self._gain = Ducking.NONE.value
        super().__init__("speaker", device, on_notice, LINGER_S)

    def open(self) -> None:
        """Waits until the device takes audio, or raises `AudioDeviceError`."""
        opened: Future[None] = Future()
        with self._lock:
            if self._closed:
                raise self._closed_error()
            self._open_waiters.append(opened)
        self._request()
        opened.result()

    def play(
        self, on_started: Callable[[], None], on_ended: Callable[[VoicedeskError | None], None]
    ) -> Playback:
        """Stops whatever is playing, and returns a new playback at once."""
        playback = Playback(on_started, on_ended, self._wake.set)
        with self._lock:
            closed, replaced = self._closed, self._playbacks
            self._playbacks = replaced if closed else [*replaced, playback]
        for old in replaced:
            old.stop()
        if closed:
            playback._end(self._closed_error())
        self._request()
        return playback

    def duck(self, how: Ducking) -> None:
        """Sets the ducking of this and every later playback, until it is set again."""
        self._wanted_gain = how.value

    def monitor(self) -> Monitor:
        """Starts copying the output, in place of any earlier monitor. This does not keep the device open."""
        self._monitor = Monitor(lambda: setattr(self, "_monitor", None))
        return self._monitor

    def select(self, device: str) -> None:
        """Switches to another device at once, for a playback under way too."""
        if device != self._name:
            self._select(device)

    def _in_use(self) -> bool:
        return bool(self._open_waiters) or not all(playback._has_ended for playback in self._playbacks)

    def _audio_callback(self, stream: Stream, block: Frames) -> None:
        prepared_for, playbacks = self._audible
        before, self._gain = self._gain, self._wanted_gain
        if prepared_for is stream:
            for playback in reversed(playbacks):  # fades are added on top of the current one
                if before or self._gain or playback._has_ended:
                    playback.dropouts += stream.underflowed and playback._buffer.is_playing
                    playback._add_to(block, stream.latency_s)
        if min(before, self._gain) < 1:
            block *= np.linspace(before, self._gain, len(block), dtype=np.float32)[:, np.newaxis]
        if monitor := self._monitor:
            monitor.copy(block, stream.device.rate_hz)
        if playbacks or self._open_waiters:
            self._wake.set()

    def _on_opened(self, stream: Stream) -> None:
        self._drop(lambda playback: playback._has_ended)  # there is nothing to fade out on a new stream

    def _process(self, stream: Stream) -> None:
        self._drop(lambda playback: playback._has_ended and not playback._buffer.is_playing)
        with self._lock:
            playbacks = self._playbacks
            while stream.blocks and self._open_waiters:
                self._open_waiters.pop().set_result(None)
        for playback in playbacks:
            playback._buffer.prepare(stream.device.rate_hz)
        self._audible = (stream, playbacks)
        for playback in playbacks:
            playback._report_progress()

    def _on_released(self) -> None:
        self._audible = (None, [])

    def _fail_clients(self, error: AudioDeviceError) -> None:
        failed = self._drop(lambda playback: True)
        with self._lock:
            while self._open_waiters:
                self._open_waiters.pop().set_exception(error)
        for playback in failed:
            playback._end(error)

    def _drop(self, is_done: Callable[[Playback], bool]) -> list[Playback]:
        with self._lock:
            done = list(filter(is_done, self._playbacks))
            self._playbacks = [playback for playback in self._playbacks if playback not in done]
        for playback in done:
            playback._buffer.abandon()
        return done
