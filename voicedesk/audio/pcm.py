"""Audio as PCM and WAV bytes, for other programs."""

import io
import wave

import numpy as np

from voicedesk.audio import Samples
from voicedesk.audio.levels import clipped


def pcm_bytes(samples: Samples) -> bytes:
    """Returns the samples as 16-bit little-endian PCM."""
    return np.rint(clipped(samples) * 32767).astype("<i2").tobytes()


def wav_bytes(samples: Samples, rate_hz: int) -> bytes:
    with wave.open(file := io.BytesIO(), "wb") as wav:
        wav.setparams((1, 2, rate_hz, 0, "NONE", ""))
        wav.writeframes(pcm_bytes(samples))
    return file.getvalue()
