"""The layers that Kokoro's graphs share. Signals are [1, time, channels]."""

import numpy as np
from numpy.typing import NDArray

from voicedesk.runtime import blocks
from voicedesk.runtime.graph import ABSENT, Graph, Value

_EPSILON = 1e-5


def scalar(graph: Graph, value: float) -> Value:
    return graph.constant(np.array(value, np.float32))


def convolution(
    graph: Graph, x: Value, name: str, kernel: int, *, dilation: int = 1, stride: int = 1
) -> Value:
    """A centred convolution, whose weights were installed as a matrix from all its taps to its outputs."""
    matrix, weight = graph.weights.matrices[name], graph.weight(f"{name}.weight")
    margin = (kernel - stride + 1) // 2 * dilation
    if matrix.bits == 8:
        if graph.backend.integer_matmul and stride == 1:
            return _integer_convolution(graph, x, name, np.arange(kernel) * dilation)
        weight = graph.op("Mul", graph.cast(weight, np.float32), graph.weight(f"{name}.scales"))
    weight = graph.transpose(graph.reshape(weight, kernel, -1, matrix.outputs), 2, 1, 0)  # folded at load
    inputs = graph.transpose(x, 0, 2, 1), weight, graph.weight(f"{name}.bias")
    y = graph.op("Conv", *inputs, pads=[margin, margin], strides=[stride], dilations=[dilation])
    return graph.transpose(y, 0, 2, 1)


def _integer_convolution(graph: Graph, x: Value, name: str, taps: NDArray[np.int64]) -> Value:
    """Rounds x to bytes, puts each row's `taps` side by side, and takes one matrix product."""
    margin = int(taps[-1]) // 2
    codes, scale, offset = graph.op_with_outputs(3, "DynamicQuantizeLinear", x)
    codes = graph.op("Pad", codes, graph.integers(0, margin, 0, 0, margin, 0), offset)
    zero, one = (graph.constant(np.array(each, np.int64)) for each in (0, 1))
    starts = graph.op("Range", zero, graph.op("Gather", graph.op("Shape", x), one), one)
    rows = graph.op("Add", graph.reshape(starts, -1, 1), graph.constant(taps))
    windows = graph.reshape(graph.op("Gather", codes, rows, axis=1), 0, 0, -1)
    weight, scales, bias = (graph.weight(f"{name}.{part}") for part in ("weight", "scales", "bias"))
    return graph.op("ms.MatMulIntegerToFloat", windows, weight, scale, scales, offset, ABSENT, bias)


def style_affine(graph: Graph, style: Value, name: str) -> tuple[Value, Value]:
    """Returns the gain and the bias that a speaker's style gives an adaptive norm."""
    channels = graph.weights.matrices[f"{name}.fc"].outputs // 2
    gain, bias = blocks.split(graph, blocks.linear(graph, style, f"{name}.fc"), channels, channels)
    return graph.op("Add", gain, scalar(graph, 1)), bias


def adaptive_norm(graph: Graph, x: Value, style: Value, name: str) -> Value:
    """AdaIN: normalises each channel over all of time, and gives it the style's gain and bias."""
    length = graph.op("Shape", x, start=1, end=2)
    share = graph.op("Reciprocal", graph.cast(length, np.float32))
    # On the CPU, a product with this is much faster than ReduceMean along time.
    averaging = graph.op("Expand", share, graph.op("Concat", graph.integers(1), length, axis=0))
    centred = graph.op("Sub", x, graph.op("MatMul", averaging, x))
    variance = graph.op("MatMul", averaging, graph.op("Mul", centred, centred))
    deviation = graph.op("Sqrt", graph.op("Add", variance, scalar(graph, _EPSILON)))
    gain, bias = style_affine(graph, style, name)
    return graph.op("Add", graph.op("Mul", centred, graph.op("Div", gain, deviation)), bias)


def leaky_relu(graph: Graph, x: Value, slope: float = 0.2) -> Value:
    return graph.op("LeakyRelu", x, alpha=slope)
