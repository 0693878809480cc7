"""The sound of the speaker test."""

import numpy as np

from voicedesk.audio import Samples

_RATE_HZ = 24_000
_LENGTH_S = 0.9
_NOTES_HZ = (523.25, 659.26, 783.99)  # C major, rising
_NOTE_SPACING_S = 0.11


def chime() -> tuple[Samples, int]:
    """Returns the samples of three soft bell notes, and their sample rate in Hz."""
    time_s = np.linspace(0, _LENGTH_S, round(_LENGTH_S * _RATE_HZ))
    sound = np.zeros_like(time_s)
    for position, pitch_hz in enumerate(_NOTES_HZ):
        age_s = np.maximum(time_s - position * _NOTE_SPACING_S, 0)
        envelope = np.minimum(age_s / 0.005, 1) * np.exp(-age_s / 0.2)
        phase = 2 * np.pi * pitch_hz * age_s
        sound += envelope * (np.sin(phase) + 0.2 * np.sin(2 * phase))
    fade_out = np.minimum((_LENGTH_S - time_s) / 0.1, 1)
    return (0.2 * sound * fade_out).astype(np.float32), _RATE_HZ
