"""The generator's graph, an iSTFTNet: features and a harmonic source to a short-time spectrum.

Its norms span all of its input, so the sound of a clause cannot be made in chunks.
"""

from functools import partial, reduce

import numpy as np

from voicedesk.engines.kokoro import layers
from voicedesk.engines.kokoro.front import HALF_STYLE, WIDTH
from voicedesk.engines.kokoro.layers import convolution, leaky_relu
from voicedesk.runtime import blocks, convolutions
from voicedesk.runtime.backends import Backend
from voicedesk.runtime.executor import Session, Workload
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.weights import Weights

_KERNELS = 3, 7, 11
_DILATIONS = 1, 3, 5
_SPECTRUM_WIDTH = 22


def generator_session(weights: Weights, backend: Backend) -> Session:
    """Gives the log magnitudes and the phases of each hop of the `source`, which has 60 for each frame."""
    graph = Graph(weights, backend)
    x = graph.input("features", np.float32, [1, "frames", WIDTH])
    source = graph.input("source", np.float32, [1, "hops", _SPECTRUM_WIDTH])
    style = graph.input("timbre", np.float32, [1, HALF_STYLE])

    x = _upsample(graph, x, "generator.ups.0", 10)
    coarse = convolution(graph, source, "generator.noise_convs.0", 12, stride=6)
    x = graph.op("Add", x, _residual_block(graph, coarse, style, "generator.noise_res.0", 7))
    x = _mean_of_blocks(graph, x, style, first=0)

    x = _upsample(graph, x, "generator.ups.1", 6)
    x = graph.op("Concat", _rows(graph, x, 1, 2), x, axis=1)  # a reflected row
    fine = blocks.linear(graph, source, "generator.noise_convs.1")
    x = graph.op("Add", x, _residual_block(graph, fine, style, "generator.noise_res.1", 11))
    x = _mean_of_blocks(graph, x, style, first=len(_KERNELS))

    graph.output("spectrum", convolution(graph, leaky_relu(graph, x, 0.01), "generator.conv_post", 7))
    # Without an arena, its many large buffers fragment the heap into gigabytes. But it cannot be captured.
    return graph.session(Workload.CLIPS if backend.graph_capture else Workload.STEPS)


def _upsample(graph: Graph, x: Value, name: str, stride: int) -> Value:
    """A centred transposed convolution, cut from a causal one."""
    x = graph.op("Pad", leaky_relu(graph, x, 0.1), graph.integers(0, 0, 0, 0, 1, 0))
    x = convolutions.causal_transposed(graph, x, name, kernel=2 * stride, stride=stride, streaming=False)
    return _rows(graph, x, stride // 2, -stride // 2)


def _mean_of_blocks(graph: Graph, x: Value, style: Value, first: int) -> Value:
    results = [
        _residual_block(graph, x, style, f"generator.resblocks.{index}", kernel)
        for index, kernel in enumerate(_KERNELS, start=first)
    ]
    return graph.op("Mul", reduce(partial(graph.op, "Add"), results), layers.scalar(graph, 1 / len(results)))


def _residual_block(graph: Graph, x: Value, style: Value, name: str, kernel: int) -> Value:
    for index, dilation in enumerate(_DILATIONS):
        y = x
        for half, spacing in ((1, dilation), (2, 1)):
            y = layers.adaptive_norm(graph, y, style, f"{name}.adain{half}.{index}")
            y = _snake(graph, y, graph.weight(f"{name}.alpha{half}.{index}"))
            y = convolution(graph, y, f"{name}.convs{half}.{index}", kernel, dilation=spacing)
        x = graph.op("Add", x, y)
    return x


def _snake(graph: Graph, x: Value, alpha: Value) -> Value:
    sine = graph.op("Sin", graph.op("Mul", x, alpha))
    return graph.op("Add", x, graph.op("Mul", graph.op("Mul", sine, sine), graph.op("Reciprocal", alpha)))


def _rows(graph: Graph, x: Value, start: int, end: int) -> Value:
    return graph.op("Slice", x, graph.integers(start), graph.integers(end), graph.integers(1))
