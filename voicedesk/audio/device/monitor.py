"""The echo canceller's reference signal, which is all that a speaker has played, and ducking."""

import itertools
from collections import deque
from collections.abc import Callable
from enum import Enum

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.channels import Frames
from voicedesk.audio.resampling import Resampler

_MAX_BLOCKS = 1_000


class Ducking(Enum):
    """How far playback is turned down while somebody may be speaking. Each value is a gain."""

    NONE = 1.0
    DUCKED = 0.2
    HELD = 0.0
    """Playback is paused, and resumes from the same place."""


class Monitor:
    """A copy of a speaker's output, silence included."""

    def __init__(self, on_closed: Callable[[], None]) -> None:
        self._on_closed = on_closed
        self._blocks: deque[tuple[int, int, bytes]] = deque(maxlen=_MAX_BLOCKS)
        self._resample: Resampler | None = None
        self._was_silent = True
        self._fractional_samples = 0.0

    def read(self) -> Samples:
        """Returns all that was sent to the device since the last read, at 16 kHz."""
        blocks = [self._blocks.popleft() for _ in range(len(self._blocks))]
        pieces = [np.zeros(0, np.float32)]
        for (rate_hz, channels), same_format in itertools.groupby(blocks, lambda block: block[:2]):
            data = b"".join(block for *_, block in same_format)
            pieces.append(self._resampled(data, rate_hz, channels))
        return np.concatenate(pieces)

    def close(self) -> None:
        self._on_closed()
        self._resample = None  # soxr prints a warning for each of its objects that outlives the program

    def copy(self, block: Frames, rate_hz: int) -> None:
        """Stores a block of output. The audio callback calls this."""
        self._blocks.append((rate_hz, block.shape[1], block.tobytes()))

    def _resampled(self, data: bytes, rate_hz: int, channels: int) -> Samples:
        samples = np.frombuffer(data, np.float32)[::channels]
        was_silent, self._was_silent = self._was_silent, data == bytes(len(data))
        if self._resample is None or self._resample.from_hz != rate_hz:
            self._resample = Resampler(rate_hz, SPEECH_RATE_HZ)
        elif was_silent and self._was_silent:  # most of the day, and only its length matters
            length, self._fractional_samples = divmod(
                self._fractional_samples + len(samples) * SPEECH_RATE_HZ / rate_hz, 1
            )
            return np.zeros(int(length), np.float32)
        return self._resample(samples.copy())
