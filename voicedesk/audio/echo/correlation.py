"""Knowing the speaker's sound by its waveform, at whatever delay it has just now.

The canceller needs a steady delay. A device that runs dry changes it, and for a second the echo gets through.
"""

from collections.abc import Sequence

import numpy as np

from voicedesk.audio import Samples
from voicedesk.audio.echo.canceller import ECHO_SAMPLES, Frame
from voicedesk.audio.voice_activity import FRAME_SAMPLES

_COMPARED_FRAMES = 2
_FRAMES_OF_CONTEXT = _COMPARED_FRAMES + ECHO_SAMPLES // FRAME_SAMPLES
_FAINT = 1e-3  # of the loudest stretch's energy


def copied_shares(heard: Samples, played: Samples) -> Samples:
    """For each delay, how much of the energy of `heard` is a copy of `played`. They end together."""
    heard, played = np.diff(heard), np.diff(played)  # the low harmonics of any two voices are alike
    played = np.pad(played, (ECHO_SAMPLES, 0))[-len(heard) - ECHO_SAMPLES :]
    size = 1 << len(played).bit_length()
    products = np.fft.irfft(np.fft.rfft(played, size) * np.fft.rfft(heard, size).conj())[: ECHO_SAMPLES + 1]
    totals = np.cumsum(np.pad(played, (1, 0)) ** 2, dtype=np.float64)
    energies = totals[len(heard) :] - totals[: -len(heard)]
    scales = np.maximum(energies, _FAINT * energies.max()) * np.dot(heard, heard)
    return np.asarray(products**2 / np.maximum(scales, 1e-18), np.float32)[::-1]


class EchoCorrelation:
    """Of one stretch of what the canceller let through."""

    def __init__(self) -> None:
        self._copied = self._energy = 0.0

    @property
    def share(self) -> float:
        """How much of its energy came straight from the speaker."""
        return self._copied / self._energy if self._energy else 0.0

    def add(self, frames: Sequence[Frame]) -> float:
        """Takes in the last of `frames`, and gives that one's own share."""
        frames = [*frames][-_FRAMES_OF_CONTEXT:]
        heard = np.concatenate([frame.samples for frame in frames[-_COMPARED_FRAMES:]])
        share = float(copied_shares(heard, np.concatenate([frame.played for frame in frames])).max())
        energy = float(heard.var())
        self._copied, self._energy = self._copied + share * energy, self._energy + energy
        return share
