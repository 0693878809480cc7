"""Resampling live audio."""

import numpy as np
import soxr

from voicedesk.audio import Samples


class Resampler:
    """A streaming resampler. It delays the audio by a steady 10 to 15 ms, which `flush` returns."""

    def __init__(self, from_hz: int, to_hz: int) -> None:
        self.from_hz = from_hz
        # soxr's fixed-rate engine emits bursts, up to 40 ms late. At low quality that is 20 ms, but
        # 7 kHz loses 13 dB. Its variable-rate engine has neither fault.
        self._stream = soxr.ResampleStream(from_hz, to_hz, 1, vr=True) if from_hz != to_hz else None

    def __call__(self, samples: Samples, *, last: bool = False) -> Samples:
        return self._stream.resample_chunk(samples, last=last) if self._stream else samples

    def flush(self) -> Samples:
        """Returns the audio that is still buffered. The resampler cannot be used afterwards."""
        return self(np.zeros(0, np.float32), last=True)
