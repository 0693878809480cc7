"""The two graphs before the generator: phonemes to durations, and timed phonemes to pitch and features."""

import math

import numpy as np

from voicedesk.engines.kokoro import layers
from voicedesk.engines.kokoro.layers import convolution, leaky_relu
from voicedesk.runtime import blocks
from voicedesk.runtime.executor import Session, Workload
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.weights import Weights

WIDTH = 512
HALF_STYLE = 128
"""A style's first half sets the timbre, and its second half the prosody."""
_ALBERT_REPEATS = _ALBERT_HEADS = 12
_ALBERT_EPSILON = 1e-12


def phoneme_session(weights: Weights) -> Session:
    """Gives each phoneme's duration in pairs of frames, and its `context` and `content` for the decoder."""
    graph = Graph(weights)
    ids = graph.input("ids", np.int64, [1, "phonemes"])
    prosody = graph.input("prosody", np.float32, [1, HALF_STYLE])
    repeated = graph.op(
        "Expand", prosody, graph.op("Concat", graph.op("Shape", ids), graph.integers(1), axis=0)
    )
    x = graph.op("Concat", blocks.linear(graph, _albert(graph, ids), "bert_encoder"), repeated, axis=2)
    for index in (0, 2, 4):
        gain, bias = layers.style_affine(graph, prosody, f"text_encoder.lstms.{index + 1}")
        x = _lstm(graph, x, f"text_encoder.lstms.{index}")
        x = graph.op("LayerNormalization", x, graph.reshape(gain, -1), graph.reshape(bias, -1))
        x = graph.op("Concat", x, repeated, axis=2)
    steps = graph.op("Sigmoid", blocks.linear(graph, _lstm(graph, x, "lstm"), "duration_proj.linear_layer"))
    graph.output("durations", graph.op("ReduceSum", steps, graph.integers(0, 2), keepdims=0))
    graph.output("context", x)
    graph.output("content", _text_encoder(graph, ids))
    return graph.session(Workload.CLIPS)


def decoder_session(weights: Weights) -> Session:
    """Takes `context` and `content` repeated by duration, and gives each frame's `features` and `pitch`."""
    graph = Graph(weights)
    context = graph.input("context", np.float32, [1, "pairs", WIDTH + HALF_STYLE])
    content = graph.input("content", np.float32, [1, "pairs", WIDTH])
    timbre, prosody = (graph.input(name, np.float32, [1, HALF_STYLE]) for name in ("timbre", "prosody"))
    shared = _lstm(graph, context, "shared")
    curves = {name: _curve(graph, shared, prosody, name) for name in ("F0", "N")}  # pitch and energy
    halved = [convolution(graph, curve, f"{name}_conv", 3, stride=2) for name, curve in curves.items()]
    x = _residual_block(graph, graph.op("Concat", content, *halved, axis=2), timbre, "encode")
    skipped = blocks.linear(graph, content, "asr_res.asr_res.0"), *halved
    for index in range(4):
        x = _residual_block(graph, graph.op("Concat", x, *skipped, axis=2), timbre, f"decode.{index}")
    graph.output("features", x)
    graph.output("pitch", graph.reshape(curves["F0"], -1))
    return graph.session(Workload.CLIPS)


def _albert(graph: Graph, ids: Value) -> Value:
    words, positions, types = (
        graph.weight(f"embeddings.{kind}_embeddings.weight") for kind in ("word", "position", "token_type")
    )
    positions = graph.op("Slice", positions, graph.integers(0), graph.op("Shape", ids, start=1))
    x = graph.op(
        "Sum", graph.op("Gather", words, ids), positions, graph.op("Gather", types, graph.integers(0))
    )
    x = blocks.layer_norm(graph, x, "embeddings.LayerNorm", _ALBERT_EPSILON)
    x = blocks.linear(graph, x, "embedding_hidden_mapping_in")
    for _ in range(_ALBERT_REPEATS):
        query, key, value = (blocks.linear(graph, x, f"albert.{part}") for part in ("query", "key", "value"))
        y = blocks.linear(
            graph, blocks.full_attention(graph, query, key, value, _ALBERT_HEADS), "albert.dense"
        )
        x = blocks.layer_norm(graph, graph.op("Add", x, y), "albert.LayerNorm", _ALBERT_EPSILON)
        y = blocks.linear(
            graph, graph.op("ms.FastGelu", blocks.linear(graph, x, "albert.ffn")), "albert.ffn_output"
        )
        x = blocks.layer_norm(graph, graph.op("Add", x, y), "albert.full_layer_layer_norm", _ALBERT_EPSILON)
    return x


def _text_encoder(graph: Graph, ids: Value) -> Value:
    x = graph.op("Gather", graph.weight("text_encoder.embedding.weight"), ids)
    for index in range(3):
        x = convolution(graph, x, f"text_encoder.cnn.{index}.cnn.{index}.0", 5)
        x = leaky_relu(graph, blocks.layer_norm(graph, x, f"text_encoder.cnn.{index}.1"))
    return _lstm(graph, x, "text_encoder.lstm")


def _lstm(graph: Graph, x: Value, name: str) -> Value:
    weights = (graph.weight(f"{name}.{part}") for part in "WRB")
    y = graph.op(
        "LSTM", graph.transpose(x, 1, 0, 2), *weights, direction="bidirectional", hidden_size=WIDTH // 2
    )
    return graph.reshape(y, 1, -1, WIDTH)


def _curve(graph: Graph, x: Value, style: Value, name: str) -> Value:
    for index in range(3):
        x = _residual_block(graph, x, style, f"{name}.{index}")
    return blocks.linear(graph, x, f"{name}_proj")


def _residual_block(graph: Graph, x: Value, style: Value, name: str) -> Value:
    """Doubles the length if it has a `pool`, which is a transposed convolution."""
    y = leaky_relu(graph, layers.adaptive_norm(graph, x, style, f"{name}.norm1"))
    if shortcut := graph.weights.matrices.get(f"{name}.conv1x1"):
        x = blocks.linear(graph, x, f"{name}.conv1x1")
    if shortcut and f"{name}.pool.weight" in graph.weights.tensors:
        x = graph.reshape(graph.op("Concat", x, x, axis=2), 1, -1, shortcut.outputs)
        pool = (
            graph.transpose(y, 0, 2, 1),
            graph.weight(f"{name}.pool.weight"),
            graph.weight(f"{name}.pool.bias"),
        )
        y = graph.op(
            "ConvTranspose", *pool, group=shortcut.inputs, strides=[2], pads=[1, 1], output_padding=[1]
        )
        y = graph.transpose(y, 0, 2, 1)
    y = convolution(graph, y, f"{name}.conv1", 3)
    y = leaky_relu(graph, layers.adaptive_norm(graph, y, style, f"{name}.norm2"))
    y = convolution(graph, y, f"{name}.conv2", 3)
    return graph.op("Mul", graph.op("Add", x, y), layers.scalar(graph, math.sqrt(0.5)))
