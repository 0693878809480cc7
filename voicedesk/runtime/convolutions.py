"""Convolutions along time, for codecs and vocoders.

Causal ones take and give [1, time, channels], like `linear` and the norms. With `streaming` each keeps the
end of its input for the next run, so that any cutting of a signal gives the same result; without, each run
starts from silence. Centred ones take and give [1, channels, time], like `blocks.convolution`.
"""

import numpy as np

from voicedesk.runtime import blocks
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.convert.quantise import FLOAT, Precision
from voicedesk.runtime.graph import ABSENT, Graph, Value
from voicedesk.runtime.weights import WeightWriter

_END = np.iinfo(np.int32).max


def fold_weight_norm(gain: Floats, direction: Floats) -> Floats:
    """Returns the plain weight. Norms are per first axis: in a transposed convolution, the input channel."""
    norms = np.linalg.norm(direction.reshape(len(direction), -1), axis=1)
    folded: Floats = direction * (gain / norms.reshape(gain.shape))
    return folded


def add_kernel(writer: WeightWriter, name: str, weight: Floats, bias: Floats) -> None:
    """Installs a depthwise or centred convolution, in the checkpoint's own layout."""
    writer.add(f"{name}.weight", weight)
    writer.add(f"{name}.bias", bias)


def add_causal(
    writer: WeightWriter,
    name: str,
    weight: Floats,
    bias: Floats,
    *,
    stride: int = 1,
    precision: Precision = FLOAT,
) -> None:
    """Installs a causal convolution. `weight` is [outputs, inputs, kernel], the kernel whole strides."""
    outputs, _, kernel = weight.shape
    if stride == 1 and kernel > 1 and precision == FLOAT:
        add_kernel(writer, name, weight, bias)
    else:
        writer.add_matrix(name, weight.transpose(0, 2, 1).reshape(outputs, -1), precision, bias)


def add_causal_transposed(
    writer: WeightWriter,
    name: str,
    weight: Floats,
    bias: Floats,
    *,
    stride: int,
    precision: Precision = FLOAT,
) -> None:
    """Installs a causal transposed convolution.

    `weight` is [inputs, outputs, kernel], and the kernel a multiple of the stride. It becomes one matrix,
    from the latest inputs, oldest first, to the next `stride` outputs.
    """
    inputs, outputs, _ = weight.shape
    taps = weight.reshape(inputs, outputs, -1, stride)[:, :, ::-1]
    matrix = taps.transpose(3, 1, 2, 0).reshape(stride * outputs, -1)
    writer.add_matrix(name, matrix, precision, np.tile(bias, stride))


def causal(
    graph: Graph, x: Value, name: str, *, kernel: int, stride: int = 1, dilation: int = 1, streaming: bool
) -> Value:
    """A causal convolution, strided or dilated. The length of `x` must be a multiple of the stride."""
    if name not in graph.weights.matrices:
        channels = graph.weights.tensors[f"{name}.weight"].shape[1]
        x = graph.transpose(with_history(graph, x, (kernel - 1) * dilation, channels, streaming), 0, 2, 1)
        return graph.transpose(blocks.convolution(graph, x, name, dilation=dilation, padded=False), 0, 2, 1)
    taps = kernel // stride
    if stride > 1:
        x = graph.reshape(x, 1, -1, graph.weights.matrices[name].inputs // taps)
    return _product_of_taps(graph, x, name, taps, dilation, streaming)


def causal_transposed(
    graph: Graph, x: Value, name: str, *, kernel: int, stride: int, streaming: bool
) -> Value:
    """Gives `stride` outputs for each input. Those that later inputs would add to are left for later."""
    grouped = _product_of_taps(graph, x, name, kernel // stride, 1, streaming)
    return graph.reshape(grouped, 1, -1, graph.weights.matrices[name].outputs // stride)


def causal_depthwise(graph: Graph, x: Value, name: str, *, streaming: bool) -> Value:
    channels, _, kernel = graph.weights.tensors[f"{name}.weight"].shape
    history = graph.recurrent((1, kernel - 1, channels)) if streaming else ABSENT
    weight, bias = graph.weight(f"{name}.weight"), graph.weight(f"{name}.bias")
    y, latest = graph.op_with_outputs(2, "ms.CausalConvWithState", x, weight, bias, history, channels_last=1)
    if streaming:
        graph.update_state(history, latest)
    return y


def centred_transposed(graph: Graph, x: Value, name: str, *, stride: int) -> Value:
    """A transposed convolution, trimmed equally at both ends to `stride` outputs for each input."""
    margin = (graph.weights.tensors[f"{name}.weight"].shape[2] - stride) // 2
    weight, bias = graph.weight(f"{name}.weight"), graph.weight(f"{name}.bias")
    return graph.op("ConvTranspose", x, weight, bias, strides=[stride], pads=[margin, margin])


def with_history(graph: Graph, x: Value, rows: int, channels: int, streaming: bool) -> Value:
    """Returns `x` after the `rows` that came before it, which are zeros unless `streaming`."""
    if not streaming:
        return graph.op("Pad", x, graph.integers(0, rows, 0, 0, 0, 0))
    history = graph.recurrent((1, rows, channels))
    whole = graph.op("Concat", history, x, axis=1)
    graph.update_state(history, _rows(graph, whole, -rows, _END))
    return whole


def _product_of_taps(graph: Graph, x: Value, name: str, taps: int, dilation: int, streaming: bool) -> Value:
    """Puts each row after those that it depends on, so that the convolution is one matrix product."""
    if taps > 1:
        reach = (taps - 1) * dilation
        whole = with_history(graph, x, reach, graph.weights.matrices[name].inputs // taps, streaming)
        earlier = [_rows(graph, whole, start, start - reach) for start in range(0, reach, dilation)]
        x = graph.op("Concat", *earlier, x, axis=2)
    return blocks.linear(graph, x, name)


def _rows(graph: Graph, x: Value, start: int, end: int) -> Value:
    return graph.op("Slice", x, graph.integers(start), graph.integers(end), graph.integers(1))
