"""Rounding float matrices, stored [outputs, inputs], to small integers and their scales."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

_VALUES_AT_ONCE = 1 << 20  # bounds the temporaries, and keeps them in the processor's cache
# Without VNNI, x86 sums pairs of byte products in 16 bits, and larger codes would saturate them.
_MAX_CODE = 64
_USUAL_BLOCK = 64


@dataclass(frozen=True)
class Precision:
    """A matrix's quantisation. 32 bits is float. A `block` of 0 is per channel, and needs 8 bits."""

    bits: int
    block: int = 0
    rotation: int = 0
    """If not 0, each so many input channels are multiplied by a Hadamard matrix, and the weights to match.

    That spreads outliers over the channels, so that one scale can serve a whole row of activations.
    """

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        return cls(options["bits"], options.get("block", 0), options.get("rotation", 0))

    @property
    def fine(self) -> "Precision":
        """The precision of the same model's most sensitive matrices, and of tables that are read by row."""
        return FLOAT if self == FLOAT else Precision(8, self.block or _USUAL_BLOCK)


FLOAT = Precision(32)


@dataclass(frozen=True)
class FourBitBlocks:
    """A matrix that came quantised. A weight is its block's scale × (code − 8), plus its block's offset."""

    codes: NDArray[np.uint8]
    """Packed, as `in_blocks` gives them."""
    scales: NDArray[np.float32]
    offsets: NDArray[np.float32]


@cache
def hadamard(size: int) -> NDArray[np.float32]:
    """Returns Sylvester's matrix for a power of two, scaled to be its own inverse."""
    index = np.arange(size)
    signs = np.where(np.bitwise_count(index[:, None] & index) % 2, -1, 1)
    matrix: NDArray[np.float32] = (signs / np.sqrt(size)).astype(np.float32)
    return matrix


def rotated(matrix: NDArray[np.float32], size: int) -> NDArray[np.float32]:
    """Multiplies each `size` columns by the Hadamard matrix. A size of 0 changes nothing."""
    return (matrix.reshape(-1, size) @ hadamard(size)).reshape(matrix.shape) if size else matrix


def per_channel(matrix: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Returns codes [inputs, outputs] and scales [outputs]."""
    scales = np.maximum(matrix.max(axis=1), -matrix.min(axis=1)) / _MAX_CODE
    codes = np.empty(matrix.shape, np.int8)
    for rows in _row_groups(matrix):
        codes[rows] = np.rint(matrix[rows] * reciprocal(scales[rows, None]))
    return codes.T, scales


def in_blocks(
    matrix: NDArray[np.float32], precision: Precision
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Returns packed codes [outputs, blocks, bytes] and scales [outputs, blocks], as MatMulNBits takes."""
    outputs, inputs = matrix.shape
    blocks = inputs // precision.block
    codes = np.empty((outputs, blocks, precision.block * precision.bits // 8), np.uint8)
    scales = np.empty((outputs, blocks), np.float32)
    for rows in _row_groups(matrix):
        values = matrix[rows].reshape(-1, blocks, precision.block)
        codes[rows], scales[rows] = _round_blocks(values, precision.bits)
    return codes, scales


def _round_blocks(values: NDArray[np.float32], bits: int) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    limit = 1 << (bits - 1)
    scales = peak_scales(values, limit, axis=2)
    codes = np.rint(values * reciprocal(scales[..., None])).clip(-limit, limit - 1)
    return packed(codes.astype(np.int8), bits), scales


def peak_scales(values: NDArray[np.float32], limit: int, axis: int) -> NDArray[np.float32]:
    """Returns the scales that give the value of largest size the code -`limit`, which has no opposite."""
    highest, lowest = values.max(axis), values.min(axis)
    scales: NDArray[np.float32] = np.where(highest > -lowest, highest, lowest) / -limit
    return scales


def packed(signed: NDArray[np.int8], bits: int) -> NDArray[np.uint8]:
    """Makes codes unsigned, and at 4 bits puts each two in a byte."""
    codes = signed.view(np.uint8) + np.uint8(1 << (bits - 1))
    return (codes[..., 0::2] | codes[..., 1::2] << 4).astype(np.uint8) if bits == 4 else codes


def reciprocal(scales: NDArray[np.float32]) -> NDArray[np.float32]:
    usable = np.abs(scales) > np.finfo(np.float32).tiny
    result: NDArray[np.float32] = np.divide(1, scales, out=np.zeros_like(scales), where=usable)
    return result


def _row_groups(matrix: NDArray[np.float32]) -> list[slice]:
    step = max(1, _VALUES_AT_ONCE // matrix.shape[1])
    return [slice(start, start + step) for start in range(0, len(matrix), step)]
