"""Causal attention over a key/value cache that lasts between runs and can be rewound."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voicedesk.runtime.executor import Array
from voicedesk.runtime.graph import ABSENT, Graph, Value


@dataclass(frozen=True)
class AttentionShape:
    heads: int
    kv_heads: int
    head_size: int


class KVCache:
    """Adds attention layers to a graph, whose keys and values stay on the device.

    Each run says how long the sequence is once its new positions are in. Rewinding is saying a smaller
    number: whatever lies beyond is overwritten, so nothing needs clearing.

    `frequencies` rotate the first pairs of each head's channels, or none if it is None. A pair is two
    neighbours if `interleaved`, and otherwise one from each half. Caches that share a graph need a
    `name` each. There is no sliding window, since WebGPU ignores that setting without a word.

    A graph that works out the `length` itself needs no `inputs`, and must keep it within the capacity.
    """

    def __init__(
        self,
        graph: Graph,
        shape: AttentionShape,
        capacity: int,
        frequencies: NDArray[np.float64] | None,
        *,
        interleaved: bool = False,
        name: str = "",
        length: Value = ABSENT,
    ) -> None:
        self.capacity = capacity
        self._shape = shape
        if length:
            self._lengths = [graph.op("Sub", length, graph.constant(np.ones(1, np.int32))), length]
        else:
            self._lengths = [
                graph.input(f"{name}{each}", np.int32, [1]) for each in ("last_position", "length")
            ]
        self._rotation: list[Value] = []
        self._settings: dict[str, int] = {}
        if frequencies is not None:
            angles = np.outer(np.arange(capacity), frequencies)
            self._rotation = [graph.constant(turn(angles).astype(np.float32)) for turn in (np.cos, np.sin)]
            self._settings = {"do_rotary": 1, "rotary_interleaved": int(interleaved)}

    def attend(
        self, graph: Graph, query: Value, key: Value = ABSENT, value: Value = ABSENT, *, rope: bool = True
    ) -> Value:
        """Adds one layer. Without `key` and `value`, `query` holds all three side by side.

        A layer without `rope` leaves out the rotary positions.
        """
        size = (1, self._shape.kv_heads, self.capacity, self._shape.head_size)
        past = graph.cache(size), graph.cache(size)
        attended, *present = graph.op_with_outputs(
            3,
            "ms.GroupQueryAttention",
            *(query, key, value, *past, *self._lengths, *(self._rotation if rope else ())),
            num_heads=self._shape.heads,
            kv_num_heads=self._shape.kv_heads,
            **(self._settings if rope else {}),
        )
        for state, updated in zip(past, present, strict=True):
            graph.update_state(state, updated)
        return attended

    def inputs(self, length: int) -> dict[str, Array]:
        """Returns the inputs for a run after which the sequence has `length` positions."""
        if length > self.capacity:
            raise ValueError(f"{length} positions do not fit a cache of {self.capacity}")
        last_position, total = self._lengths
        return {last_position: np.array([length - 1], np.int32), total: np.array([length], np.int32)}
