"""Detecting residual echo by cross-correlation with the reference signal, at whatever delay it has.

The canceller needs a steady delay. An underrun changes it, and for a second the echo gets through.
"""

from collections.abc import Sequence

import numpy as np

from voicedesk.audio import Samples
from voicedesk.audio.echo.canceller import ECHO_SAMPLES, Frame
from voicedesk.audio.voice_activity import FRAME_SAMPLES

_COMPARED_FRAMES = 2
_FRAMES_OF_CONTEXT = _COMPARED_FRAMES + ECHO_SAMPLES // FRAME_SAMPLES
_ENERGY_FLOOR = 1e-3  # of the loudest stretch's energy


def squared_correlations(captured: Samples, reference: Samples) -> Samples:
    """Returns, for each delay in samples, the share of the energy of `captured` that copies `reference`.

    The two signals end at the same moment.
    """
    captured, reference = (
        np.diff(captured),
        np.diff(reference),
    )  # the low harmonics of any two voices are alike
    reference = np.pad(reference, (ECHO_SAMPLES, 0))[-len(captured) - ECHO_SAMPLES :]
    size = 1 << len(reference).bit_length()
    products = np.fft.irfft(np.fft.rfft(reference, size) * np.fft.rfft(captured, size).conj())[
        : ECHO_SAMPLES + 1
    ]
    totals = np.cumsum(np.pad(reference, (1, 0)) ** 2, dtype=np.float64)
    energies = totals[len(captured) :] - totals[: -len(captured)]
    scales = np.maximum(energies, _ENERGY_FLOOR * energies.max()) * np.dot(captured, captured)
    return np.asarray(products**2 / np.maximum(scales, 1e-18), np.float32)[::-1]


class EchoCorrelation:
    """Accumulates how much of one stretch of the canceller's output is residual echo."""

    def __init__(self) -> None:
        self._echo_energy = self._energy = 0.0

    @property
    def share(self) -> float:
        """The share of the energy so far that came straight from the speaker, from 0 to 1."""
        return self._echo_energy / self._energy if self._energy else 0.0

    def add(self, frames: Sequence[Frame]) -> float:
        """Adds the last of `frames`, and returns that frame's own share. The others are its context."""
        frames = [*frames][-_FRAMES_OF_CONTEXT:]
        captured = np.concatenate([frame.samples for frame in frames[-_COMPARED_FRAMES:]])
        share = float(
            squared_correlations(captured, np.concatenate([frame.reference for frame in frames])).max()
        )
        energy = float(captured.var())
        self._echo_energy, self._energy = self._echo_energy + share * energy, self._energy + energy
        return share
