"""Streaming causal convolutions, from the weights that `runtime.convolutions` installs.

Each keeps its latest inputs in a ring, so any cutting of a signal gives the same result.
"""

import numpy as np

from voicedesk.runtime.cuda.device import Buffer, Device, RecurrentState
from voicedesk.runtime.cuda.packing import STEP, Installed
from voicedesk.runtime.cuda.products import Activation, PackedMatrix, output_to
from voicedesk.runtime.cuda.program import THREADS, Argument, Program, ceil_divide, power_of_two
from voicedesk.runtime.executor import Array
from voicedesk.runtime.weights import Matrix, Weights


class Convolutions:
    """Adds convolutions to one program. Each call loads the layer that it names."""

    def __init__(self, program: Program, weights: Weights, state: RecurrentState) -> None:
        self._program, self._weights, self._state = program, weights, state
        self._device: Device = program.device

    def causal(
        self,
        x: Buffer,
        name: str,
        *,
        dilation: int = 1,
        snake: bool = False,
        activation: Activation = Activation.NONE,
        add_to: Buffer | None = None,
    ) -> Buffer:
        """A float convolution. A transposed one gives each input's outputs side by side, in one row.

        With `snake`, x first becomes u + sin²(u), where u is x times NAME.alpha, or if there is none, x.
        """
        kernel, alpha, gain = self._kernel(name, x.width), None, np.ones(x.width, np.float32)
        # Alphas of any size are folded into the weights, beyond the range of halves. The gain undoes that.
        if f"{name}.alpha" in self._weights.tensors:
            gain = 1 / (alpha := self._weights.mapped(f"{name}.alpha"))
        elif snake:
            alpha, gain = gain, np.abs(kernel).max(axis=(0, 2)).clip(np.finfo(np.float32).tiny)
        operand = self._stage(x, len(kernel), dilation, alpha, gain)
        padded = np.pad(kernel / gain[:, None], [(0, 0), (0, -x.width % STEP), (0, 0)])
        values = padded.reshape(-1, kernel.shape[2])
        form = Matrix(outputs=values.shape[1], inputs=len(values), bits=32, block=0)
        matrix = PackedMatrix.load(
            self._device, Installed(form, values, bias=self._weights.mapped(f"{name}.bias"))
        )
        y = add_to or self._program.temporary(x.rows, form.outputs)
        matrix.times_many(self._program, operand, y, output_to(y, activation, adds=bool(add_to)))
        return y

    def depthwise_and_norm(self, x: Buffer, name: str, norm: str, epsilon: float) -> Buffer:
        """A depthwise convolution, and then a layer norm."""
        names = f"{name}.weight", f"{name}.bias", f"{norm}.weight", f"{norm}.bias"
        taps, *others = (self._device.upload(self._weights.mapped(each)) for each in names)
        operand, out = self._stage(x, taps.width, 1, None, None), self._program.temporary(x.rows, x.width)
        arguments = operand, taps, *others, epsilon, self._program.rows_of(x), out.floats
        self._program.launch("depthwise_and_norm", (x.rows,), THREADS, *arguments)
        return out

    def _kernel(self, name: str, channels: int) -> Array:
        """Returns the weights as [taps, inputs, outputs], the oldest tap first."""
        weight = self._weights.mapped(f"{name}.weight")
        return weight.reshape(-1, channels, weight.shape[1]) if name in self._weights.matrices else weight.T

    def _stage(
        self, x: Buffer, taps: int, dilation: int, alpha: Array | None, gain: Array | None
    ) -> Argument:
        """Returns the kernels' structure `Operand`."""
        width, ring_rows = ceil_divide(x.width, STEP) * STEP, power_of_two(x.rows + (taps - 1) * dilation)
        if taps > 1:
            values = self._state.zeros(ring_rows, width, np.float16)
        else:
            values = self._program.temporary(x.rows, width, np.float16)
        operand = values, None, width, ring_rows - 1, taps, dilation
        by_channel = (
            each if each is None else self._device.upload(each, np.float32) for each in (alpha, gain)
        )
        arguments = x.floats, *by_channel, self._program.rows_of(x), operand
        self._program.launch("stage_signal", (ceil_divide(x.rows * width, THREADS),), THREADS, *arguments)
        return operand
