"""Bringing installed matrices onto the card, in the layout that kernels/matrix.cuh describes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from voicedesk.runtime.cuda.device import Buffer, Device, require
from voicedesk.runtime.cuda.program import NO_FLOATS, THREADS, Argument, Program, ceil_divide
from voicedesk.runtime.executor import Array
from voicedesk.runtime.weights import Matrix, Weights

TILE, STEP = 16, 64
_CACHE_LINE = 128
_ONE_BLOCK = 30  # as a shift, which takes any input to block 0


@dataclass(frozen=True)
class Installed:
    """A matrix as `WeightWriter` stores it. The codes of a float matrix are its values."""

    form: Matrix
    codes: Array
    scales: Array | None = None
    offsets: Array | None = None
    bias: Array | None = None

    @classmethod
    def read(cls, weights: Weights, name: str) -> Self:
        parts = (f"{name}.{part}" for part in ("scales", "offsets.weight", "bias"))
        optional = (weights.mapped(part) if part in weights.tensors else None for part in parts)
        return cls(weights.matrices[name], weights.mapped(f"{name}.weight"), *optional)

    def upload(self, device: Device) -> Argument:
        """Returns the kernels' structure `Installed`."""
        arrays = (
            each if each is None else device.upload(each) for each in (self.codes, self.scales, self.offsets)
        )
        return *arrays, self.form.outputs, self.form.inputs, self.form.bits, self.form.block


class Layout:
    """The shape of a packed matrix.

    Its first `gated` results are silu(gate) * up. The gates are the installed matrix's first outputs, with
    the ups after them, or if `alternating` each before its up.
    """

    def __init__(
        self, form: Matrix, gated: int = 0, *, alternating: bool = False, offsets: bool = False
    ) -> None:
        require(gated % 8 == 0, "a multiple of 8 channels in a gated layer")
        require(form.block in (0, 16, 32, 64, 128, 256), "blocks of a power of two from 16 to 256")
        require(form.rotation in (0, STEP), f"any rotation to be of {STEP} channels")
        self.form, self.bits = form, min(form.bits, 16)
        self.tiles, self.steps = ceil_divide(form.outputs, TILE), ceil_divide(form.inputs, STEP)
        self.gated_tiles, self.results = gated // 8, form.outputs - gated
        self._blocks = ceil_divide(self.steps * STEP, form.block) if form.block else int(self.bits < 16)
        self._terms = 2 if offsets else 1
        outputs = np.arange(form.outputs, dtype=np.int32)
        pairs = outputs[: 2 * gated].reshape(-1, 2).T if alternating else outputs[: 2 * gated]
        in_tiles = pairs.reshape(2, self.gated_tiles, 8).swapaxes(0, 1).ravel()
        self.order: NDArray[np.int32] = np.full(self.tiles * TILE, -1, np.int32)
        """For each packed output, the installed one, or -1 for padding."""
        self.order[: form.outputs] = np.concatenate([in_tiles, outputs[2 * gated :]])

    @property
    def size_bytes(self) -> int:
        tile = self.steps * STEP * TILE * self.bits // 8 + self._blocks * self._terms * TILE * 2 + TILE * 4
        return ceil_divide(self.tiles * tile, _CACHE_LINE) * _CACHE_LINE

    @property
    def argument(self) -> Argument:
        """The kernels' structure `Layout`."""
        shift = self.form.block.bit_length() - 1 if self.form.block else _ONE_BLOCK
        return self.bits, self.tiles, self.steps, self._blocks, shift, self._terms

    def pack(self, device: Device, source: Installed, addresses: Array) -> None:
        """Writes a packed matrix at each address. The source holds as many, one below the other."""
        program, targets = Program(device, 1), device.upload(addresses, np.uint64)
        arguments = source.upload(device), device.upload(self.order), self.argument, targets
        program.launch("pack", (self.tiles, len(addresses)), THREADS, *arguments)
        program.finish()
        program.run()
        device.wait()

    def packed_bias(self, bias: Array) -> Array:
        """Returns the bias in the order of the peaks."""
        return bias[self.order].reshape(self.tiles, 2, 8).swapaxes(1, 2)


class Embedding:
    """A table whose rows are looked up on the card. It stays as it was installed."""

    def __init__(self, device: Device, table: Installed) -> None:
        self._table, self._width = table.upload(device), table.form.inputs

    def __call__(self, program: Program, ids: Buffer, addend: Buffer | None = None) -> Buffer:
        """Returns the row for the first id in each row of `ids`, plus `addend`. A negative id gives zeros."""
        out = program.temporary(ids.rows, self._width)
        arguments = ids, ids.stride, addend.floats if addend else NO_FLOATS, program.rows_of(out), out.floats
        program.launch("embed", (ceil_divide(out.width, THREADS), out.rows), THREADS, self._table, *arguments)
        return out
