"""Linear layers and RMS norms. A norm before a product, and a gate or a sum after it, are part of it."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np

from voicedesk.runtime.cuda.device import Buffer, Device, require
from voicedesk.runtime.cuda.packing import STEP, Installed, Layout
from voicedesk.runtime.cuda.program import THREADS, WARP, Argument, Program, ceil_divide
from voicedesk.runtime.weights import Weights

# As in kernels/products.cu.
_ONE_WARPS = 8
_MANY_TILES, _MANY_ROWS, _MANY_THREADS = 4, 32, 512
_WARPS_A_MULTIPROCESSOR = 16
_MAX_STAGED_INPUTS = 23_000  # what fits in a block's 48 KB of shared memory
_NO_GROUPS = (None, None, 0, 1)


class Activation(IntEnum):
    NONE = 0
    GELU = 1
    TANH = 2


@dataclass(frozen=True)
class RmsNorm:
    gain: Buffer
    epsilon: float

    @classmethod
    def load(cls, device: Device, weights: Weights, name: str, epsilon: float) -> Self:
        return cls(device.upload(weights.mapped(f"{name}.weight"), np.float32), float(epsilon))

    def __call__(self, program: Program, x: Buffer, into: Buffer | None = None) -> Buffer:
        out = into or program.temporary(x.rows, x.width)
        threads = min(ceil_divide(x.width, WARP) * WARP, 1024)
        program.launch(
            "rms_norm", (x.rows,), threads, x.floats, self.gain, self.epsilon, program.rows_of(x), out.floats
        )
        return out


@dataclass(frozen=True)
class PackedMatrix:
    """A matrix on the card, or with `experts` a table of the addresses of several."""

    layout: Layout
    data: Buffer | None = None
    experts: Buffer | None = None
    bias: Buffer | None = None

    @classmethod
    def load(cls, device: Device, source: Installed, gated: int = 0) -> Self:
        layout = Layout(source.form, gated, offsets=source.offsets is not None)
        data = device.empty(1, layout.size_bytes, np.uint8)
        layout.pack(device, source, np.array([data.address]))
        bias = None if source.bias is None else device.upload(layout.packed_bias(source.bias), np.float32)
        return cls(layout, data, bias=bias)

    def times_one(
        self,
        program: Program,
        x: Buffer,
        norm: RmsNorm | None,
        output: Argument,
        chosen: Buffer | None = None,
    ) -> None:
        """Multiplies one row. With `chosen` experts, each takes its own row of `x`, or they share the one."""
        layout, choices = self.layout, chosen.width if chosen else 1
        # Tiles are split among warps until they fill the card, since a step is bound by memory's latency.
        warps = program.device.card.multiprocessors * _WARPS_A_MULTIPROCESSOR
        slices = next(
            (n for n in (8, 4, 2) if n * layout.tiles * choices <= warps and 2 * n <= layout.steps), 1
        )
        program.launch(
            f"multiply_one_{layout.bits}",
            (ceil_divide(layout.tiles * slices, _ONE_WARPS), choices),
            _ONE_WARPS * WARP,
            *(
                self._argument,
                self._input(replace(x, stride=0) if x.rows == 1 else x, norm),
                output,
                chosen,
                slices,
            ),
            shared_bytes=2 * layout.steps * STEP,
        )

    def stage(self, program: Program, x: Buffer, norm: RmsNorm | None) -> Argument:
        """Returns the kernels' structure `Operand`, for `times_many`."""
        width = self.layout.steps * STEP
        operand = program.temporary(x.rows, width, np.float16), program.temporary(x.rows, 1), width, 0, 1, 1
        program.launch("stage", (x.rows,), THREADS, self._input(x, norm), program.rows_of(x), operand)
        return operand

    def times_many(
        self, program: Program, operand: Argument, y: Buffer, output: Argument, groups: Argument = _NO_GROUPS
    ) -> None:
        """Multiplies as many rows as `y` has. Experts need the kernels' structure `Groups`."""
        rest = (1, self.experts.width) if self.experts else (ceil_divide(y.rows, _MANY_ROWS),)
        program.launch(
            f"multiply_many_{self.layout.bits}",
            (ceil_divide(self.layout.tiles, _MANY_TILES), *rest),
            _MANY_THREADS,
            *(self._argument, operand, output, program.rows_of(y), groups),
        )

    @property
    def _argument(self) -> Argument:
        return self.data, self.experts, self.bias, self.layout.argument, self.layout.gated_tiles

    def _input(self, x: Buffer, norm: RmsNorm | None) -> Argument:
        assert x.width == self.layout.form.inputs
        require(x.width % 4 == 0 and x.stride % 4 == 0, "a multiple of 4 channels")
        return (
            x.floats,
            *((norm.gain, norm.epsilon) if norm else (None, 0.0)),
            bool(self.layout.form.rotation),
        )


def output_to(y: Buffer, activation: Activation = Activation.NONE, *, adds: bool = False) -> Argument:
    """Returns the kernels' structure `Output`."""
    return y.floats, activation, adds


class Linear:
    """An installed matrix and its bias. For `gated`, see `Layout`."""

    def __init__(self, device: Device, weights: Weights, name: str, gated: int = 0) -> None:
        self.matrix = PackedMatrix.load(device, Installed.read(weights, name), gated)

    def __call__(
        self,
        program: Program,
        x: Buffer,
        norm: RmsNorm | None = None,
        *,
        activation: Activation = Activation.NONE,
        into: Buffer | None = None,
        add_to: Buffer | None = None,
    ) -> Buffer:
        y = into or add_to or program.temporary(x.rows, self.matrix.layout.results)
        output = output_to(y, activation, adds=bool(add_to))
        if x.rows == 1 and x.width <= _MAX_STAGED_INPUTS:
            self.matrix.times_one(program, x, norm, output)
        else:
            self.matrix.times_many(program, self.matrix.stage(program, x, norm), y, output)
        return y


class GatedMlp:
    """The matrices NAME.gate_up and NAME.down, after a norm. It adds its result to its input."""

    def __init__(self, device: Device, weights: Weights, name: str, norm: RmsNorm) -> None:
        self._norm, self._down = norm, Linear(device, weights, f"{name}.down")
        self._gate_up = Linear(device, weights, f"{name}.gate_up", weights.matrices[f"{name}.down"].inputs)

    def __call__(self, program: Program, x: Buffer) -> None:
        self._down(program, self._gate_up(program, x, self._norm), add_to=x)
