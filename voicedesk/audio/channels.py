"""Downmixing to mono. A plain average would weaken a lone channel and cancel channels of opposite phase."""

import numpy as np
from numpy.typing import NDArray

from voicedesk.audio import Samples

Frames = NDArray[np.float32]
"""Audio shaped (frames, channels)."""

_CROSSFADE_FRAMES = 128
_OPPOSED_CORRELATION = -0.3
_ENERGY_TIME_CONSTANT_S = 1.0
_SWITCH_POWER_RATIO = 3.0


class Downmix:
    """Mixes all channels to mono, at the level of the loudest. A file may have a talker on each."""

    def __init__(self) -> None:
        self._weights: Samples | None = None

    def __call__(self, frames: Frames) -> Samples:
        weights = _mixing_weights(frames)
        before = weights if self._weights is None else self._weights
        # Either polarity sounds the same, but changing it would click.
        self._weights = weights if weights @ before >= 0 else -weights
        return _crossfade(frames, before, self._weights)


class LiveChannel:
    """Selects the one channel that carries sound, as an interface's other inputs carry only hum."""

    def __init__(self, channels: int, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self._energy = np.zeros(channels)
        self._solo = np.eye(channels, dtype=np.float32)
        self._live = 0

    def __call__(self, frames: Frames) -> Samples:
        # The block is measured before the choice, so a word's onset already comes from its own channel.
        self._energy *= np.exp(-len(frames) / self._rate_hz / _ENERGY_TIME_CONSTANT_S)
        channels = np.ascontiguousarray(frames.T)  # numpy is much slower along interleaved ones
        self._energy += channels.var(axis=1) * len(frames)
        before, loudest = self._live, int(self._energy.argmax())
        if self._energy[loudest] > _SWITCH_POWER_RATIO * self._energy[before]:
            self._live = loudest
        if self._live == before:
            return np.asarray(channels[before])
        return _crossfade(frames, self._solo[before], self._solo[self._live])


def _mixing_weights(frames: Frames) -> Samples:
    centred = frames - frames.mean(axis=0, dtype=np.float64)
    covariance = np.einsum("fa,fb->ab", centred, centred)  # einsum, unlike @, wakes no BLAS threads
    power = covariance.diagonal()
    loudest = power.argmax()
    opposed = covariance[loudest] < _OPPOSED_CORRELATION * np.sqrt(power * power[loudest])
    signs = np.where(opposed, -1.0, 1.0)
    mixed_power = signs @ covariance @ signs
    gain = np.sqrt(power[loudest] / mixed_power) if mixed_power > power[loudest] else 1.0
    return np.asarray(gain * signs, np.float32)


def _crossfade(frames: Frames, before: Samples, after: Samples) -> Samples:
    mono: Samples = np.einsum("fc,c->f", frames, after)
    if not np.array_equal(before, after):
        head = frames[:_CROSSFADE_FRAMES]
        mono[: len(head)] += np.linspace(1, 0, len(head)) * (head @ (before - after))
    return mono
