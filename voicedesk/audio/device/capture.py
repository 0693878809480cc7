"""Recording from a microphone."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.channels import Frames, LiveChannel
from voicedesk.audio.device.discovery import AudioDeviceError, Stream
from voicedesk.audio.device.managed import ManagedDevice
from voicedesk.audio.levels import clipped
from voicedesk.audio.resampling import Resampler

_PRE_ROLL_SAMPLES = SPEECH_RATE_HZ * 300 // 1000
_STANDBY_BLOCKS = 8
_LINGER_S = 0.2  # a held key can repeat this late, and a device takes a word or two to open again
_OVERFLOW_LOG_INTERVAL_S = 5.0
_LEVEL_SAMPLES = SPEECH_RATE_HZ // 25
_EMPTY: Samples = np.zeros(0, np.float32)

_log = logging.getLogger(__name__)


class Recording:
    """Mono audio from a microphone, buffered until it is read."""

    def __init__(self, on_closed: Callable[["Recording"], None], rate_hz: int) -> None:
        self.batch_blocks = 1
        """How many of the device's 10 ms blocks are delivered together. Larger batches cost less CPU."""
        self._on_closed, self._rate_hz = on_closed, rate_hz
        self._resample: Resampler | None = None
        self._changed = threading.Condition()
        self._unread: list[Samples] = []
        self._error: AudioDeviceError | None = None
        self._may_move = True  # to another device, once, and only while it has had no audio

    def read(self, timeout_s: float) -> Samples:
        """Returns all audio since the last read. A failure is raised once the audio before it is read."""
        with self._changed:
            self._changed.wait_for(lambda: self._unread or self._error, timeout_s)
            if self._error and not self._unread:
                raise self._error
            unread, self._unread = self._unread, []
        return np.concatenate([_EMPTY, *unread])

    def close(self) -> None:
        self._on_closed(self)

    def _on_audio(self, captured: Samples, device_hz: int, speech: Samples) -> None:
        if self._rate_hz == SPEECH_RATE_HZ:  # the microphone's own resampler runs on from the pre-roll
            self._add(speech)
            return
        if self._resample is None or self._resample.from_hz != device_hz:
            self._resample = Resampler(device_hz, self._rate_hz)
        self._add(self._resample(captured))

    def _add(self, samples: Samples) -> None:
        if samples.size:
            self._may_move = False
            with self._changed:
                self._unread.append(samples)
                self._changed.notify_all()

    def _fail(self, error: AudioDeviceError) -> None:
        with self._changed:
            self._error = error
            self._changed.notify_all()


class Microphone(ManagedDevice):
    """An input device that serves any number of recordings. An empty `device` is the system's default.
    Channels count from 1, and 0 selects whichever carries sound.

    `on_level` gets the RMS 25 times a second during a recording, at least 4 times a second while the device
    is open for another reason, and 0 when it is released.
    """

    def __init__(
        self,
        device: str = "",
        channel: int = 0,
        on_level: Callable[[float], None] = lambda level: None,
        on_notice: Callable[[str], None] = lambda notice: None,
    ) -> None:
        self._channel = channel
        self._on_level = on_level
        self._recordings: list[Recording] = []
        self._hands_free: Recording | None = None
        self._overflows, self._overflows_logged_at = 0, -math.inf
        self._captured: deque[tuple[Stream, bytes]] = deque()
        self._pre_roll = self._unmetered = _EMPTY
        super().__init__("microphone", device, on_notice, linger_s=_LINGER_S)

    def record(self, *, pre_roll: bool, rate_hz: int = SPEECH_RATE_HZ) -> Recording:
        """Starts a recording and returns at once.

        `pre_roll` prepends the last 300 ms, at 16 kHz only and if the device was open for them.
        """
        return self._start(
            Recording(self._remove_recording, rate_hz), pre_roll=pre_roll and rate_hz == SPEECH_RATE_HZ
        )

    def listen_hands_free(self) -> Recording:
        """Starts the hands-free recording, of which there is one at a time.

        It may last all day, and does not count towards `is_recording`.
        """
        self._hands_free = Recording(self._remove_recording, SPEECH_RATE_HZ)
        return self._start(self._hands_free, pre_roll=False)

    @property
    def is_recording(self) -> bool:
        """Whether a recording other than the hands-free one is open."""
        return any(recording is not self._hands_free for recording in self._recordings)

    def _start(self, recording: Recording, *, pre_roll: bool) -> Recording:
        with self._lock:
            if self._closed:
                recording._fail(self._closed_error())
            else:
                recording._add(self._pre_roll if pre_roll else _EMPTY)
                self._recordings.append(recording)
        self._request()
        return recording

    def select(self, device: str, channel: int = 0) -> None:
        """Switches to another device or channel at once, for recordings under way too."""
        if (device, channel) != (self._name, self._channel):
            self._channel = channel
            self._select(device)

    def _remove_recording(self, recording: Recording) -> None:
        with self._lock:
            self._recordings = [other for other in self._recordings if other is not recording]
            if recording is not self._hands_free:  # the next one's pre-roll must not repeat this one's end
                self._pre_roll = _EMPTY
        self._wake.set()

    def _in_use(self) -> bool:
        return bool(self._recordings)

    def _in_turn(self) -> bool:
        return self.is_recording

    def _audio_callback(self, stream: Stream, block: Frames) -> None:
        self._captured.append((stream, block.tobytes()))
        self._overflows += stream.overflowed
        # On standby nothing is urgent, and each wake-up interrupts the models.
        batch_blocks = min(
            [recording.batch_blocks for recording in self._recordings], default=_STANDBY_BLOCKS
        )
        if len(self._captured) >= batch_blocks:
            self._wake.set()

    def _on_opened(self, stream: Stream) -> None:
        self._to_mono = self._choose_channel(stream)
        self._resample = Resampler(stream.device.rate_hz, SPEECH_RATE_HZ)

    def _choose_channel(self, stream: Stream) -> Callable[[Frames], Samples]:
        device, channel = stream.device, self._channel
        # The number was chosen for one device, and means nothing on another that stands in for it.
        if channel and self._name in ("", device.name):
            if 1 <= channel <= device.channels:
                return lambda frames: frames[:, channel - 1]
            self._notify(f"The microphone “{device.name}” has no channel {channel}, so its live one is used.")
        return LiveChannel(device.channels, device.rate_hz)

    def _process(self, stream: Stream) -> None:
        # All waiting blocks go through together, so that a thread which has fallen behind catches up.
        blocks = [self._captured.popleft() for _ in range(len(self._captured))]
        if data := b"".join(block for source, block in blocks if source is stream):
            frames = np.frombuffer(data, np.float32).reshape(-1, stream.device.channels)
            captured = self._to_mono(clipped(frames))
            samples = self._resample(captured)
            self._deliver(captured, stream.device.rate_hz, samples)
            self._meter(samples)
        if time.monotonic() - self._overflows_logged_at >= _OVERFLOW_LOG_INTERVAL_S:
            self._log_overflows()

    def _log_overflows(self) -> None:
        if count := self._overflows:
            self._overflows, self._overflows_logged_at = self._overflows - count, time.monotonic()
            _log.warning("The microphone overflowed %d times, so some audio was lost", count)

    def _deliver(self, captured: Samples, device_hz: int, samples: Samples) -> None:
        with self._lock:
            self._pre_roll = np.concatenate([self._pre_roll, samples])[-_PRE_ROLL_SAMPLES:]
            for recording in self._recordings:
                recording._on_audio(captured, device_hz, samples)

    def _meter(self, samples: Samples) -> None:
        self._unmetered = np.concatenate([self._unmetered, samples])
        whole = len(self._unmetered) // _LEVEL_SAMPLES * _LEVEL_SAMPLES
        windows, self._unmetered = (
            self._unmetered[:whole].reshape(-1, _LEVEL_SAMPLES),
            self._unmetered[whole:],
        )
        levels = [min(1.0, math.sqrt(np.dot(window, window) / _LEVEL_SAMPLES)) for window in windows]
        for level in levels if self.is_recording else sorted(levels)[-1:]:  # each one wakes the window
            self._on_level(level)

    def _on_released(self) -> None:
        self._log_overflows()
        with self._lock:
            self._pre_roll = self._unmetered = _EMPTY
        del self._resample  # soxr prints a warning for each of its objects that outlives the program
        self._on_level(0.0)

    def _fail_clients(self, error: AudioDeviceError) -> None:
        # A recording that began just after its device went away has lost nothing, and gets the next one.
        will_reopen = not self._closed and bool(self._lost and self._lost.blocks)
        with self._lock:
            failed = [each for each in self._recordings if not (will_reopen and each._may_move)]
            self._recordings = [each for each in self._recordings if each not in failed]
            for recording in self._recordings:
                recording._may_move = False
        for recording in failed:
            recording._fail(error)
        self._wake.set()
