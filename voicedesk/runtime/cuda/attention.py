"""Causal attention over a cache that stays on the card."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voicedesk.runtime.cuda.device import Buffer, Device, RecurrentState, require
from voicedesk.runtime.cuda.products import RmsNorm
from voicedesk.runtime.cuda.program import (
    NO_FLOATS,
    THREADS,
    WARP,
    Argument,
    Program,
    ceil_divide,
    power_of_two,
)
from voicedesk.runtime.kv_cache import AttentionShape

_MAX_HEAD_SIZE = 256
_THREADS_FOR_ONE_ROW = 1024  # there are only as many blocks as heads


@dataclass(frozen=True)
class Rotary:
    """Rotary positions for the first pairs of each head's channels."""

    frequencies: NDArray[np.floating]
    interleaved: bool = False
    """Whether a pair is two neighbours, and not one channel from each half."""
    coarse: bool = False
    """Whether sines are rounded to bfloat16."""


@dataclass(frozen=True)
class Window:
    """A sliding window of `size` positions, the query's included. Its cache is a ring, kept in `state`."""

    size: int
    state: RecurrentState


class Attention:
    """One layer's attention and KV cache. It is rewound by running from an earlier position.

    `capacity` is the most positions in all, or with a `window` the most in one run. `norms` are for each
    head of the queries and of the keys.
    """

    def __init__(
        self,
        device: Device,
        shape: AttentionShape,
        capacity: int,
        rotary: Rotary | None,
        norms: tuple[RmsNorm, RmsNorm] | None = None,
        window: Window | None = None,
    ) -> None:
        size = shape.head_size
        require(size % 8 == 0 and size <= _MAX_HEAD_SIZE, f"heads of a multiple of 8 up to {_MAX_HEAD_SIZE}")
        self._shape = shape
        if window:
            capacity = power_of_two(capacity + window.size)
        owner = window.state if window else device
        self._cache: Argument = (
            *(owner.zeros(shape.kv_heads * capacity, size, np.float16) for _ in ("keys", "values")),
            *(shape.heads, shape.kv_heads, size, capacity),
            *((capacity - 1, window.size) if window else (-1, capacity)),
        )
        self._norms: Argument = (
            (norms[0].gain, norms[1].gain, norms[0].epsilon) if norms else (None, None, 0.0)
        )
        self._rotary: Argument = (None, 0, 0, 0)
        if rotary:
            frequencies = device.upload(rotary.frequencies, np.float32)
            self._rotary = frequencies, frequencies.width, rotary.interleaved, rotary.coarse

    def __call__(
        self, program: Program, queries: Buffer, keys: Buffer, values: Buffer, gates: Buffer | None = None
    ) -> Buffer:
        """Returns the heads' results, times the sigmoid of `gates`. It overwrites the queries."""
        shape, rows = self._shape, program.rows_of(queries)
        program.launch(
            "append",
            (shape.heads + shape.kv_heads, queries.rows),
            ceil_divide(shape.head_size, WARP) * WARP,
            *(queries.floats, keys.floats, values.floats, self._norms, self._rotary, rows, self._cache),
        )
        out = program.temporary(queries.rows, queries.width)
        threads = _THREADS_FOR_ONE_ROW if queries.rows == 1 else THREADS
        program.launch(
            "attend",
            (shape.heads, queries.rows),
            threads,
            *(queries.floats, gates.floats if gates else NO_FLOATS, rows, self._cache),
            *(power_of_two(shape.head_size // 8), out.floats),
            shared_bytes=threads * 8 * 4,
        )
        return out
