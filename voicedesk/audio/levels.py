"""Clipping samples, and finding quiet places in them."""

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ, Samples


def clipped(samples: Samples, peak: float = 1.0) -> Samples:
    """Returns a copy that is clipped to ±`peak`, with zeros in place of NaN and infinity."""
    return np.where(np.isfinite(samples), samples, 0).clip(-peak, peak).astype(np.float32, copy=False)


def quietest_point(audio: Samples) -> int:
    """Returns the index of the sample in the middle of the quietest 200 ms of 16 kHz audio."""
    window = SPEECH_RATE_HZ // 5
    energy = np.cumsum(audio**2, dtype=np.float64)
    return int((energy[window:] - energy[:-window]).argmin()) + window // 2
