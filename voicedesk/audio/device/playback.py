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
    """One reply's sound. Its callbacks should return quickly: `stop` waits for one that is running."""

    def __init__(
        self,
        on_started: Callable[[], None],
        on_ended: Callable[[VoicedeskError | None], None],
        wake_speaker: Callable[[], None],
    ) -> None:
        self._on_started = on_started
        self._on_ended = on_ended
        self._wake_speaker = wake_speaker
        self._outbox = PlaybackBuffer()
        self._lock = threading.RLock()
        self._empty = True
        self._started = False
        self.dropouts = 0
        """How often the device ran dry although there was sound, since the callback came late."""
        self._final_s: float | None = None

    @property
    def played_s(self) -> float:
        """How much of the written audio has left the speaker."""
        return self._outbox.played_s if self._final_s is None else self._final_s

    @property
    def underruns(self) -> int:
        """How often the sound ran dry inside a sentence."""
        return self._outbox.underruns

    @property
    def pauses(self) -> int:
        """How often it ran dry between two sentences."""
        return self._outbox.pauses

    def write(self, samples: Samples, rate_hz: int) -> None:
        if samples.size and not self._over:
            self._empty = False
            self._outbox.put(samples, rate_hz)
            self._wake_speaker()

    def mark_sentence_end(self) -> None:
        """What has been written so far ends a sentence."""
        self._outbox.mark_sentence_end()

    def finish(self) -> None:
        self._outbox.finished = True
        if self._empty:
            self._end(None)
        self._wake_speaker()

    def stop(self) -> None:
        with self._lock:
            self._outbox.finished = True
            self._final_s = self.played_s

    @property
    def _over(self) -> bool:
        return self._final_s is not None

    def _add_to(self, block: Frames, latency_s: float) -> None:
        if self._over:
            self._outbox.fade_out(block)
        else:
            self._outbox.pour(block, latency_s)

    def _report_progress(self) -> None:
        drained = self._outbox.drained
        with self._lock:
            if not self._started and not self._over and self.played_s > 0:
                self._started = True
                self._on_started()
        if drained:
            self._end(None)

    def _end(self, error: AudioDeviceError | None) -> None:
        with self._lock:
            if not self._over:
                self.stop()
                self._on_ended(error)


class Speaker(ManagedDevice):
    """An empty `device` is the system's default."""

    def __init__(self, device: str = "", on_notice: Callable[[str], None] = lambda notice: None) -> None:
        self._playbacks: list[Playback] = []  # the current one, after any that are fading out
        self._openers: list[Future[None]] = []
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
            self._openers.append(opened)
        self._request()
        opened.result()

    def play(
        self, on_started: Callable[[], None], on_ended: Callable[[VoicedeskError | None], None]
    ) -> Playback:
        """Stops whatever is playing, and returns at once."""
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
        """Holds for whatever is played, until it is changed."""
        self._wanted_gain = how.value

    def monitor(self) -> Monitor:
        """One at a time. It does not keep the device open."""
        self._monitor = Monitor(lambda: setattr(self, "_monitor", None))
        return self._monitor

    def select(self, device: str) -> None:
        """Takes effect at once, for a playback under way too."""
        if device != self._name:
            self._select(device)

    def _in_use(self) -> bool:
        return bool(self._openers) or not all(playback._over for playback in self._playbacks)

    def _exchange(self, stream: Stream, block: Frames) -> None:
        prepared_for, playbacks = self._audible
        before, self._gain = self._gain, self._wanted_gain
        if prepared_for is stream:
            for playback in reversed(playbacks):  # fades are added on top of the current one
                if before or self._gain or playback._over:
                    playback.dropouts += stream.starved and playback._outbox.flowing
                    playback._add_to(block, stream.latency_s)
        if min(before, self._gain) < 1:
            block *= np.linspace(before, self._gain, len(block), dtype=np.float32)[:, np.newaxis]
        if monitor := self._monitor:
            monitor.copy(block, stream.device.rate_hz)
        if playbacks or self._openers:
            self._wake.set()

    def _on_opened(self, stream: Stream) -> None:
        self._drop(lambda playback: playback._over)  # there is nothing to fade out on a new stream

    def _serve(self, stream: Stream) -> None:
        self._drop(lambda playback: playback._over and not playback._outbox.flowing)
        with self._lock:
            playbacks = self._playbacks
            while stream.blocks and self._openers:
                self._openers.pop().set_result(None)
        for playback in playbacks:
            playback._outbox.prepare(stream.device.rate_hz)
        self._audible = (stream, playbacks)
        for playback in playbacks:
            playback._report_progress()

    def _on_released(self) -> None:
        self._audible = (None, [])

    def _fail_users(self, error: AudioDeviceError) -> None:
        failed = self._drop(lambda playback: True)
        with self._lock:
            while self._openers:
                self._openers.pop().set_exception(error)
        for playback in failed:
            playback._end(error)

    def _drop(self, is_done: Callable[[Playback], bool]) -> list[Playback]:
        with self._lock:
            done = list(filter(is_done, self._playbacks))
            self._playbacks = [playback for playback in self._playbacks if playback not in done]
        for playback in done:
            playback._outbox.abandon()
        return done
