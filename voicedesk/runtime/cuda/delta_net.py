"""The recurrence of a Gated DeltaNet, between its two matrices."""

import numpy as np

from voicedesk.runtime.cuda.device import Buffer, Device, RecurrentState, require
from voicedesk.runtime.cuda.program import Program
from voicedesk.runtime.weights import Weights

_MAX_SIZE, _TAPS, _THREADS = 128, 4, 512  # as in kernels/delta_net.cu


class DeltaRule:
    """The convolution, the recurrence and the gated norm of the layer NAME."""

    def __init__(
        self,
        device: Device,
        weights: Weights,
        name: str,
        key_heads: int,
        epsilon: float,
        state: RecurrentState,
    ) -> None:
        parts = ("convolution", "decay_bias", "decay_scale", "gain")
        taps, bias, scale, gain = (
            device.upload(weights.mapped(f"{name}.{part}"), np.float32) for part in parts
        )
        self._heads, value_size = bias.width, gain.width
        self._width = self._heads * value_size
        key_size = (taps.rows - self._width) // (2 * key_heads)
        require(max(key_size, value_size) <= _MAX_SIZE, f"delta nets with heads of up to {_MAX_SIZE}")
        require(taps.width == _TAPS, f"delta nets with {_TAPS} taps")
        memory, recent = state.zeros(self._heads, _MAX_SIZE**2), state.zeros(self._heads, _THREADS * _TAPS)
        sizes = key_heads, key_size, self._heads, value_size
        self._net = taps, bias, scale, gain, memory, recent, *sizes, float(epsilon)

    def __call__(self, program: Program, x: Buffer) -> Buffer:
        """`x` is the queries, keys, values, gates, decays and betas, side by side."""
        out = program.temporary(x.rows, self._width)
        program.launch(
            "delta_net", (self._heads,), _THREADS, self._net, x.floats, program.rows_of(x), out.floats
        )
        return out
