"""The codec's transformer, in which each position sees a fixed number of those before it."""

import itertools

import ml_dtypes
import numpy as np

from voicedesk.engines.drama3.codec.layout import HEAD_SIZE
from voicedesk.runtime import blocks
from voicedesk.runtime.convolutions import with_history
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.session import Array

_EPSILON = 1e-5
_FREQUENCIES = 1 / (10_000 ** (np.arange(0, HEAD_SIZE, 2) / HEAD_SIZE)).astype(np.float32)
_UNSEEN = np.float32(-1e9)


class WindowedTransformer:
    """Its keys and values slide through recurrent state. Unlike a cache, that never fills up."""

    def __init__(self, graph: Graph, name: str, window: int) -> None:
        self._name, self._window = name, window
        (self._width,) = graph.weights.tensors[f"{name}.norm.weight"].shape
        self._rotation = [
            graph.input(f"{name}.{turn}", np.float32, [f"{name}.rows", HEAD_SIZE // 2])
            for turn in ("cos", "sin")
        ]
        self._mask = graph.input(f"{name}.mask", np.float32, [1, 1, f"{name}.rows", f"{name}.keys"])

    def apply(self, graph: Graph, x: Value) -> Value:
        names = (f"{self._name}.{index}" for index in itertools.count())
        for layer in itertools.takewhile(lambda name: f"{name}.qkv" in graph.weights.matrices, names):
            normed = blocks.rms_norm(graph, x, f"{layer}.attention_norm", _EPSILON)
            x = graph.op("Add", x, self._attend(graph, normed, layer))
            normed = blocks.rms_norm(graph, x, f"{layer}.ffn_norm", _EPSILON)
            x = graph.op("Add", x, blocks.gated_mlp(graph, normed, layer))
        return blocks.rms_norm(graph, x, f"{self._name}.norm", _EPSILON)

    def inputs(self, start: int, end: int) -> dict[str, Array]:
        """For a run over the positions from `start` up to `end`."""
        queries, keys = np.arange(start, end)[:, None], np.arange(start - self._window + 1, end)
        seen = (keys >= 0) & (keys <= queries) & (keys > queries - self._window)
        angles = queries.astype(np.float32) * _FREQUENCIES
        # The model was trained with a table that is rounded like this.
        turns = [turn(angles).astype(ml_dtypes.bfloat16).astype(np.float32) for turn in (np.cos, np.sin)]
        return dict(zip(self._rotation, turns, strict=True)) | {self._mask: ~seen[None, None] * _UNSEEN}

    def _attend(self, graph: Graph, x: Value, layer: str) -> Value:
        query, key, value = blocks.split(graph, blocks.linear(graph, x, f"{layer}.qkv"), *[self._width] * 3)
        query, key = (
            graph.op("ms.RotaryEmbedding", part, graph.integers(0), *self._rotation, interleaved=1)
            for part in (query, key)
        )
        keys, values = (
            with_history(graph, part, self._window - 1, self._width, streaming=True) for part in (key, value)
        )
        attended = blocks.full_attention(graph, query, keys, values, self._width // HEAD_SIZE, self._mask)
        return blocks.linear(graph, attended, f"{layer}.out")
