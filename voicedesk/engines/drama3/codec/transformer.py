"""The codec's transformer, in which each position sees a fixed number of those before it."""

import itertools

import ml_dtypes
import numpy as np

from voicedesk.engines.drama3.codec.layout import HEAD_SIZE
from voicedesk.runtime import blocks
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.sliding_window import SlidingWindow
from voicedesk.runtime.weights import Weights

EPSILON = 1e-5
FREQUENCIES = 1 / (10_000 ** (np.arange(0, HEAD_SIZE, 2) / HEAD_SIZE)).astype(np.float32)
_ROTATION_TYPE = ml_dtypes.bfloat16  # the model was trained with a table that is rounded to it


def transformer(graph: Graph, x: Value, name: str, span: int) -> tuple[Value, SlidingWindow]:
    """Adds the layers. Returns their output, and the window whose `inputs` each run needs."""
    (width,) = graph.weights.tensors[f"{name}.norm.weight"].shape
    window = SlidingWindow(graph, name, width // HEAD_SIZE, span, FREQUENCIES, _ROTATION_TYPE)
    for layer in layer_names(graph.weights, name):
        normed = blocks.rms_norm(graph, x, f"{layer}.attention_norm", EPSILON)
        attended = window.attend(graph, blocks.linear(graph, normed, f"{layer}.qkv"))
        x = graph.op("Add", x, blocks.linear(graph, attended, f"{layer}.out"))
        normed = blocks.rms_norm(graph, x, f"{layer}.ffn_norm", EPSILON)
        x = graph.op("Add", x, blocks.gated_mlp(graph, normed, layer))
    return blocks.rms_norm(graph, x, f"{name}.norm", EPSILON), window


def layer_names(weights: Weights, name: str) -> list[str]:
    names = (f"{name}.{index}" for index in itertools.count())
    return list(itertools.takewhile(lambda layer: f"{layer}.qkv" in weights.matrices, names))
