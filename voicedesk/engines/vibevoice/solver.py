"""DPM-Solver++ of second order, in midpoint form, on the cosine schedule. Each step is linear."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_SCHEDULE_OFFSET = 0.008
_MAX_BETA = 0.999


@dataclass(frozen=True)
class Step:
    """One solver step, at the diffusion timestep `time`."""

    time: int
    update: NDArray[np.float64]
    """The matrix from (latent, last estimate of the clean latent, velocity) to the next (latent, estimate).
    """


def schedule(steps: int, training_steps: int) -> list[Step]:
    times = np.linspace(training_steps - 1, 0, steps + 1).round().astype(int)[:-1]
    power = _signal_power(training_steps)[times]
    signal, noise = np.sqrt(power), np.sqrt(1 - power)
    strides = np.diff(np.log(signal / noise))
    latent, last_estimate, velocity = np.eye(3)
    result = []
    for i, time in enumerate(times):
        estimate = following = signal[i] * latent - noise[i] * velocity
        if i < steps - 1:  # the last ends at the estimate itself
            trend = (estimate - last_estimate) * strides[i] / strides[i - 1] if i else 0
            pull = -signal[i + 1] * np.expm1(-strides[i])
            following = noise[i + 1] / noise[i] * latent + pull * (estimate + trend / 2)
        result.append(Step(int(time), np.stack([following, estimate])))
    return result


def _signal_power(training_steps: int) -> NDArray[np.float64]:
    progress = np.arange(training_steps + 1) / training_steps
    curve = np.cos((progress + _SCHEDULE_OFFSET) / (1 + _SCHEDULE_OFFSET) * np.pi / 2) ** 2
    return np.cumprod(np.maximum(curve[1:] / curve[:-1], 1 - _MAX_BETA))
