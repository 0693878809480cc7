"""Causal attention in which each position sees a fixed number of those before it."""

import numpy as np
from numpy.typing import DTypeLike, NDArray

from voicedesk.runtime import blocks
from voicedesk.runtime.convolutions import with_history
from voicedesk.runtime.executor import Array
from voicedesk.runtime.graph import Graph, Value

_UNSEEN = np.float32(-1e9)


class SlidingWindow:
    """Sliding-window attention over recurrent state. Unlike a KV cache, it never fills, and cannot rewind.

    `size` counts the position itself. `frequencies` rotate each pair of neighbouring channels, by a table of
    sines in `table_type`. Windows that share a graph need a `name` each.
    """

    def __init__(
        self,
        graph: Graph,
        name: str,
        heads: int,
        size: int,
        frequencies: NDArray[np.floating],
        table_type: DTypeLike = np.float32,
    ) -> None:
        self._heads, self._size, self._table_type = heads, size, table_type
        self._frequencies = frequencies.astype(np.float32)
        self._rotation = [
            graph.input(f"{name}.{turn}", np.float32, [f"{name}.rows", len(frequencies)])
            for turn in ("cos", "sin")
        ]
        self._mask = graph.input(f"{name}.mask", np.float32, [1, 1, f"{name}.rows", f"{name}.keys"])

    def attend(self, graph: Graph, qkv: Value) -> Value:
        """Adds one layer. `qkv` holds its queries, keys and values side by side."""
        width = self._heads * 2 * len(self._frequencies)
        query, key, value = blocks.split(graph, qkv, width, width, width)
        query, key = (
            graph.op("ms.RotaryEmbedding", part, graph.integers(0), *self._rotation, interleaved=1)
            for part in (query, key)
        )
        keys, values = (
            with_history(graph, part, self._size - 1, width, streaming=True) for part in (key, value)
        )
        return blocks.full_attention(graph, query, keys, values, self._heads, self._mask)

    def inputs(self, start: int, end: int) -> dict[str, Array]:
        """Returns the inputs for a run over the positions from `start` up to `end`."""
        queries, keys = np.arange(start, end)[:, None], np.arange(start - self._size + 1, end)
        unseen = (keys < 0) | (keys > queries) | (keys <= queries - self._size)
        angles = queries.astype(np.float32) * self._frequencies
        turns = [turn(angles).astype(self._table_type).astype(np.float32) for turn in (np.cos, np.sin)]
        return dict(zip(self._rotation, turns, strict=True)) | {self._mask: unseen[None, None] * _UNSEEN}
