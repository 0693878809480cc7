"""Whisper's front end: 16 kHz audio to a fixed number of log-mel frames, one every 10 ms."""

import numpy as np
from numpy.typing import NDArray

from voicedesk.audio import Samples
from voicedesk.engines.common.mel import HOP, mel_power

_WINDOW = np.hanning(401)[:-1].astype(np.float32)
_RANGE = 8  # powers of ten below the loudest value


def features(samples: Samples, bins: int, frames: int) -> NDArray[np.float32]:
    """Returns [bins, frames]. A shorter clip is followed by silence; a longer one is the caller's mistake."""
    if len(samples) > frames * HOP:
        raise ValueError(f"{len(samples)} samples do not fit {frames} frames")
    # Frames that hold nothing but the added silence all come out the same, so they are not worked out.
    sounding = np.pad(samples, (0, len(_WINDOW)))[: frames * HOP]
    power = mel_power(np.pad(sounding, len(_WINDOW) // 2, "reflect"), _WINDOW, bins).T
    mel = np.log10(np.pad(power, ((0, 0), (0, frames - power.shape[1]))).clip(1e-10))
    scaled: NDArray[np.float32] = (mel.clip(mel.max() - _RANGE) + 4) / 4
    return scaled
