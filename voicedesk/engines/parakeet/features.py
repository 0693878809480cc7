"""Parakeet's front end: 16 kHz audio to normalised log-mel frames, one every 10 ms."""

import numpy as np
from numpy.typing import NDArray

from voicedesk.audio import Samples
from voicedesk.engines.common.mel import HOP, mel_power

_WINDOW = np.pad(np.hanning(400), 56).astype(np.float32)

MIN_SAMPLES = 2 * HOP
"""The shortest clip: two frames, since one has no variance to normalise by."""


def features(samples: Samples, bins: int) -> NDArray[np.float32]:
    """Returns the normalised log-mel features, [frames, bins]."""
    mel = log_mel(samples, bins)
    normalised: NDArray[np.float32] = (mel - mel.mean(axis=0)) / (mel.std(axis=0, ddof=1) + 1e-5)
    return normalised


def log_mel(samples: Samples, bins: int) -> NDArray[np.float32]:
    emphasised = np.append(samples[:1], samples[1:] - 0.97 * samples[:-1])
    power = mel_power(np.pad(emphasised, len(_WINDOW) // 2), _WINDOW, bins)
    logarithms: NDArray[np.float32] = np.log(power + 2**-24)
    return logarithms
