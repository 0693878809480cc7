"""Audio input and output: devices, files, echo cancellation and voice activity detection."""

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
"""Mono audio, nominally within [-1, 1]."""

SPEECH_RATE_HZ = 16_000
"""The rate at which microphones and files hand audio to a recogniser."""
