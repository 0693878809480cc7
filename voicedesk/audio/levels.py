"""Keeping samples within bounds."""

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ, Samples


def limited(samples: Samples, peak: float = 1.0) -> Samples:
    """A copy, clipped to the peak, with silence in place of whatever is not a finite number."""
    return np.where(np.isfinite(samples), samples, 0).clip(-peak, peak).astype(np.float32, copy=False)


def quietest_point(audio: Samples) -> int:
    """The middle of the quietest 200 ms of 16 kHz audio."""
    window = SPEECH_RATE_HZ // 5
    energy = np.cumsum(audio**2, dtype=np.float64)
    return int((energy[window:] - energy[:-window]).argmin()) + window // 2
