"""The layers that models share. Each takes the name under which its weights were installed."""

import math

import numpy as np

from voicedesk.runtime.convert.quantise import hadamard
from voicedesk.runtime.graph import ABSENT, Graph, Value

# MatMulNBits' accuracy levels. On the CPU, floats are many times slower.
_FLOAT_ACTIVATIONS, _INT8_ACTIVATIONS = 0, 4
_MAX_BLOCK = 128


def linear(graph: Graph, x: Value, name: str) -> Value:
    """Returns x times the matrix, plus its bias, in whatever precision it was installed.

    For a rotated matrix, x must be [batch, rows, channels].
    """
    matrix = graph.weights.matrices[name]
    bias, graph.matrix_inputs[name] = optional(graph, f"{name}.bias"), x
    if matrix.rotation:
        by_group = graph.op(
            "MatMul", graph.reshape(x, 0, -1, matrix.rotation), graph.constant(hadamard(matrix.rotation))
        )
        x = graph.reshape(by_group, 0, -1, matrix.inputs)
    if matrix.bits == 32:
        product = graph.op("MatMul", x, graph.weight(f"{name}.weight"))
    elif matrix.block or not graph.backend.integer_matmul:
        return _block_product(graph, x, name, bias)
    elif matrix.rotation:
        product = _integer_product_by_row(graph, x, name)
    else:
        return graph.op("ms.DynamicQuantizeMatMul", x, *_codes_and_scales(graph, name), ABSENT, bias)
    return graph.op("Add", product, bias) if bias else product


def _codes_and_scales(graph: Graph, name: str) -> tuple[Value, Value]:
    return graph.weight(f"{name}.weight"), graph.weight(f"{name}.scales")


def _integer_product_by_row(graph: Graph, x: Value, name: str) -> Value:
    """Rounds each row of x with a scale of its own, so that its result does not depend on the other rows."""
    step, zero = graph.constant(np.array(1 / 127, np.float32)), graph.constant(np.array(128, np.uint8))
    peaks = graph.op("ReduceMax", graph.op("Abs", x), graph.integers(-1))
    rounded = graph.op("QuantizeLinear", graph.op("Div", x, peaks), step, zero)
    codes, scales = _codes_and_scales(graph, name)
    return graph.op("Mul", peaks, graph.op("ms.MatMulIntegerToFloat", rounded, codes, step, scales, zero))


def _block_product(graph: Graph, x: Value, name: str, bias: Value) -> Value:
    matrix = graph.weights.matrices[name]
    block = matrix.block or math.gcd(matrix.inputs, _MAX_BLOCK)
    stored = _codes_and_scales(graph, name) if matrix.block else _channels_as_blocks(graph, name, block)
    in_two_parts = graph.precise and not graph.backend.is_accelerator
    product = graph.op(
        "ms.MatMulNBits",
        _rounded_and_remainder(graph, x, matrix.inputs, block) if in_two_parts else x,
        *(*stored, *((ABSENT, ABSENT, bias) if bias else ())),
        K=matrix.inputs,
        N=matrix.outputs,
        bits=matrix.bits,
        block_size=block,
        accuracy_level=_FLOAT_ACTIVATIONS if graph.precise and not in_two_parts else _INT8_ACTIVATIONS,
    )
    if in_two_parts:
        assert not bias, "it would be added to both parts"
        product = graph.op("ReduceSum", product, graph.integers(0))
    if f"{name}.offsets" not in graph.weights.matrices:
        return product
    # MatMulNBits is fast only with whole zero points, so a block's offset multiplies its inputs' sum here.
    sums = graph.op("ReduceSum", graph.reshape(x, 0, 0, -1, block), graph.integers(-1), keepdims=0)
    return graph.op("Add", product, linear(graph, sums, f"{name}.offsets"))


def _rounded_and_remainder(graph: Graph, x: Value, width: int, block: int) -> Value:
    """Returns [2, rows, width]: x as MatMulNBits would round it, and what that loses.

    Their products add up to x's with about 15 bits, so an outlier no longer wipes out the rest of its block.
    """
    by_block = graph.reshape(x, 1, -1, block)
    peaks = graph.op("ReduceMax", graph.op("Abs", by_block), graph.integers(-1))
    steps = graph.op("Div", peaks, graph.constant(np.array(127, np.float32)))
    steps = graph.op("Max", steps, graph.constant(np.array(np.finfo(np.float32).tiny)))
    rounded = graph.op("Mul", graph.op("Round", graph.op("Div", by_block, steps)), steps)
    return graph.reshape(
        graph.op("Concat", rounded, graph.op("Sub", by_block, rounded), axis=0), 2, -1, width
    )


def _channels_as_blocks(graph: Graph, name: str, block: int) -> tuple[Value, Value]:
    """Repacks per-channel weights in MatMulNBits' layout.

    The runtime folds this into constants at load, and meanwhile holds a copy of the weights for each node.
    """
    matrix = graph.weights.matrices[name]
    blocks = matrix.inputs // block
    unsigned = graph.weight(f"{name}.weight", [blocks, block, matrix.outputs], np.uint8)
    offset = graph.constant(np.array(128, np.uint8))
    scales = graph.op("Tile", graph.weight(f"{name}.scales", [matrix.outputs, 1]), graph.integers(1, blocks))
    return graph.op("BitwiseXor", graph.transpose(unsigned, 2, 0, 1), offset), scales


def embedding(graph: Graph, ids: Value, name: str) -> Value:
    """Looks up rows of a matrix. A tied output head reads the same bytes through `linear`."""
    matrix = graph.weights.matrices[name]
    if not matrix.block:
        return graph.op("Gather", graph.transpose(graph.weight(f"{name}.weight"), 1, 0), ids)
    codes = graph.weight(f"{name}.weight", [matrix.outputs, matrix.inputs * matrix.bits // 8])
    return graph.op(
        "ms.GatherBlockQuantized",
        *(codes, ids, graph.weight(f"{name}.scales")),
        bits=matrix.bits,
        block_size=matrix.block,
        gather_axis=0,
        quantize_axis=1,
    )


def convolution(
    graph: Graph,
    x: Value,
    name: str,
    *,
    stride: int = 1,
    dilation: int = 1,
    groups: int = 1,
    padded: bool = True,
) -> Value:
    """A convolution. If `padded`, it adds so many zeros that at stride 1 the size stays the same."""
    kernel = graph.weights.tensors[f"{name}.weight"].shape[2:]
    margins = [size // 2 * dilation if padded else 0 for size in kernel]
    return graph.op(
        "Conv",
        *(x, graph.weight(f"{name}.weight"), optional(graph, f"{name}.bias")),
        pads=margins * 2,
        strides=[stride] * len(margins),
        dilations=[dilation] * len(margins),
        group=groups,
    )


def layer_norm(graph: Graph, x: Value, name: str, epsilon: float = 1e-5) -> Value:
    scale, bias = graph.weight(f"{name}.weight"), graph.weight(f"{name}.bias")
    return graph.op("LayerNormalization", x, scale, bias, epsilon=epsilon)


def rms_norm(graph: Graph, x: Value, name: str, epsilon: float) -> Value:
    return graph.op("SimplifiedLayerNormalization", x, graph.weight(f"{name}.weight"), epsilon=epsilon)


def silu(graph: Graph, x: Value) -> Value:
    return graph.op("ms.QuickGelu", x, alpha=1.0)  # x·σ(αx)


def gelu(graph: Graph, x: Value) -> Value:
    """GELU in its exact form, not the tanh approximation."""
    return graph.op("Gelu", x)


def split(graph: Graph, x: Value, *sizes: int) -> list[Value]:
    """Takes apart the result of projections that were installed as one matrix."""
    return graph.op_with_outputs(len(sizes), "Split", x, graph.integers(*sizes), axis=-1)


def gated_mlp(graph: Graph, x: Value, name: str) -> Value:
    width = graph.weights.matrices[f"{name}.down"].inputs
    gate, up = split(graph, linear(graph, x, f"{name}.gate_up"), width, width)
    return linear(graph, graph.op("Mul", silu(graph, gate), up), f"{name}.down")


def full_attention(
    graph: Graph, query: Value, key: Value, value: Value, heads: int, bias: Value = ABSENT
) -> Value:
    """Attention with no causal mask. `bias` is added to the scaled scores."""
    return graph.op("ms.MultiHeadAttention", query, key, value, ABSENT, ABSENT, bias, num_heads=heads)


def optional(graph: Graph, name: str) -> Value:
    """Returns the installed tensor, or `ABSENT` if there is none."""
    return graph.weight(name) if name in graph.weights.tensors else ABSENT
