"""Rounding a matrix so that its products stay near, by GPTQ (Frantar and others, 2022).

Each input channel is rounded in turn, and the channels still to come make up for its error as far as their
activations are correlated with it. This is the LDLQ form (Chee and others, 2023), which inverts no matrix.
"""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.convert.quantise import Precision, packed, peak_scales, reciprocal, rotated

_MAX_SEGMENT = 2048  # the cost grows with the cube of it
# A few thousand tokens estimate correlations poorly. These shares of each channel's own variance, and of the
# mean variance, are added to the diagonal, which keeps the result good on text unlike the calibration's.
_OWN_DAMPING, _MEAN_DAMPING = 0.5, 0.2
_SCALE_FACTORS = np.array([0.86, 0.92, 0.96, 1.0, 1.04], np.float32)


class Hessian:
    """The second moments of a matrix's inputs. Those between distant channels are left out."""

    def __init__(self, inputs: int, precision: Precision) -> None:
        edges = np.linspace(0, inputs // precision.block, math.ceil(inputs / _MAX_SEGMENT) + 1).round()
        self.segments = [
            (slice(start, end), np.zeros((end - start, end - start), np.float32))
            for start, end in pairwise(edges.astype(int) * precision.block)
        ]

    def add(self, activations: Floats) -> None:
        """Counts rows of inputs. All weigh the same, or a prompt's huge first one would drown the rest."""
        rows = activations * reciprocal(np.linalg.norm(activations, axis=1, keepdims=True))
        for channels, moments in self.segments:
            moments += rows[:, channels].T @ rows[:, channels]


def in_blocks(matrix: Floats, precision: Precision, hessian: Hessian) -> tuple[NDArray[np.uint8], Floats]:
    """Returns packed codes and scales, as `quantise.in_blocks` does."""
    parts = [
        _round_segment(np.ascontiguousarray(matrix[:, channels].T), _feedback(moments, precision), precision)
        for channels, moments in hessian.segments
    ]
    codes, scales = (np.vstack(each).T for each in zip(*parts, strict=True))
    return packed(codes.reshape(len(matrix), -1, precision.block), precision.bits), scales


def _feedback(moments: Floats, precision: Precision) -> Floats:
    """Returns, in row k, how much of each later channel's error channel k is to make up for."""
    variances = moments.diagonal()
    damped = moments + np.diag(_OWN_DAMPING * variances + (_MEAN_DAMPING * variances.mean() or 1))
    factor = np.linalg.cholesky(rotated(rotated(damped, precision.rotation).T, precision.rotation))
    return np.ascontiguousarray((factor / factor.diagonal()).T, np.float32)


def _round_segment(
    weights: Floats, feedback: Floats, precision: Precision
) -> tuple[NDArray[np.int8], Floats]:
    """Rounds [inputs, outputs] from the last input to the first. Returns signed codes, and blocks' scales."""
    block, limit = precision.block, 1 << (precision.bits - 1)
    codes, errors = np.empty(weights.shape, np.int8), np.empty_like(weights)
    scales = np.empty((len(weights) // block, weights.shape[1]), np.float32)
    for start in reversed(range(0, len(weights), block)):
        end = start + block
        wanted = weights[start:end] + feedback[start:end, end:] @ errors[end:]
        scale = scales[start // block] = _best_scales(wanted, limit)
        inverse = reciprocal(scale)
        for row in reversed(range(start, end)):
            value = wanted[row - start] + feedback[row, row + 1 : end] @ errors[row + 1 : end]
            codes[row] = code = np.rint(value * inverse).clip(-limit, limit - 1)
            errors[row] = weights[row] - code * scale
    return codes, scales


def _best_scales(values: Floats, limit: int) -> Floats:
    """Returns for each column the scale, of a few near its peak's, that rounds it with the least error."""
    candidates = _SCALE_FACTORS[:, None] * peak_scales(values, limit, axis=0)
    losses = []
    for scale in candidates:
        steps = values * reciprocal(scale)
        steps -= np.rint(steps).clip(-limit, limit - 1)
        losses.append(np.einsum("ij,ij->j", steps, steps) * scale**2)
    best: Floats = np.choose(np.argmin(losses, axis=0), candidates)
    return best
