"""Running CUDA layers by themselves, and what they should give in float64."""

import numpy as np

from voicedesk.runtime.cuda.program import Program
from voicedesk.runtime.weights import Weights, WeightWriter

HALF_ERROR = 1.5e-3
"""As a `typical_error`, where operands are rounded to halves."""


class Runner:
    """A program of one layer, `layer(program, x)`, which takes up to `positions` rows at a time."""

    def __init__(self, device, positions, width, layer):
        self._program, self._x = Program(device, positions), device.zeros(positions, width)
        self._y = layer(self._program, self._x)
        self._program.finish()

    def __call__(self, rows, start=0):
        """Returns the result for all the rows. Those that a run leaves unused are poisoned."""
        results, positions = [], self._program.positions
        for first in range(0, len(rows), positions):
            part = rows[first : first + positions]
            self._x.write(np.pad(part, [(0, positions - len(part)), (0, 0)], constant_values=np.nan))
            self._program.run(start + first, len(part))
            results.append(self._y.read(len(part) * self._y.rows // positions))
        return np.vstack(results)


def stored(folder, tensors=(), write=lambda writer: None):
    with WeightWriter(folder) as writer:
        for name, tensor in dict(tensors).items():
            writer.add(name, tensor.astype(np.float32) if tensor.dtype == np.float64 else tensor)
        write(writer)
    return Weights(folder)


def from_blocks(codes, scales, bits):
    """Returns the float64 values of codes in blocks, [..., outputs, inputs]."""
    if bits == 4:
        codes = np.stack([codes & 15, codes >> 4], axis=-1)
    centred = codes.reshape(*scales.shape, -1).astype(np.float64) - 2 ** (bits - 1)
    return (centred * scales[..., None]).reshape(*scales.shape[:-1], -1)


def installed_values(weights, name):
    """Returns an installed matrix in float64, [outputs, inputs]."""
    form, codes = weights.matrices[name], weights.mapped(f"{name}.weight")
    if form.bits == 32:
        return codes.T.astype(np.float64)
    scales = weights.mapped(f"{name}.scales")
    return from_blocks(codes, scales, form.bits) if form.block else (codes * scales.astype(np.float64)).T


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def silu(x):
    return x * sigmoid(x)


def softmax(x):
    weights = np.exp(x - x.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def rms_norm(x, gain, epsilon):
    return x / np.sqrt(np.mean(x**2, axis=-1, keepdims=True) + epsilon) * gain
