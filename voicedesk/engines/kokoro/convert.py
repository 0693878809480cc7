"""Takes the weights out of the published graph, and installs each convolution as a matrix."""

import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from voicedesk.runtime import convolutions
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.convert.quantise import FLOAT, Precision
from voicedesk.runtime.weights import WeightWriter

STYLE_WIDTH = 256
VOCABULARY_FILE = "tokenizer.json"
# The rest is small, or reads the pitch in hertz beside values near 1, which one scale cannot span.
_QUANTISED = re.compile(
    r"(encode|decode\.\d)\.conv[12]|.*convs[12]\.\d|albert\.(query|key|value|dense|ffn.*)"
)
_MODULE_PATHS = re.compile(
    r"^(decoder\.decoder|encoder)\.(predictor\.|bert\.(encoder\.)?)?"
    r"|(?<=albert)_layer_groups\.0\.albert_layers\.0"
)
_TABLES_AND_GAINS = re.compile(r"_embeddings\.|embedding\.|LayerNorm\.|layer_norm\.|\.(alpha\d|gamma|beta)")
_LAYERS = ("Conv", "ConvTranspose", "Gemm", "MatMul", "LSTM")


def install_weights(source: Path, target: Path, speakers: Sequence[str], precision: Precision) -> None:
    """Installs the model and its speakers' styles. Only the largest matrices take the `precision`."""
    graph = onnx.load(source / "model.onnx").graph
    tensors = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    with WeightWriter(target) as writer:
        for name, node in _layers(graph, tensors):
            weight, *others = (tensors[each] for each in node.input if each in tensors)
            if node.op_type == "LSTM":
                for part, tensor in zip("WRB", (weight, *others), strict=False):
                    writer.add(f"{name}.{part}", tensor)
            else:
                bias = others[0] if others else _bias_after(node, graph, tensors)
                _add_layer(
                    writer, name, node, weight, bias, precision if _QUANTISED.fullmatch(name) else FLOAT
                )
        for name, tensor in tensors.items():
            if _TABLES_AND_GAINS.search(name):
                short = _short(name).replace(".gamma", ".weight").replace(".beta", ".bias")
                writer.add(short, tensor.squeeze())
        for speaker in speakers:
            writer.add(speaker, np.fromfile(source / f"{speaker}.bin", "<f4").reshape(-1, STYLE_WIDTH))
    shutil.copyfile(source / VOCABULARY_FILE, target / VOCABULARY_FILE)


def _layers(graph: onnx.GraphProto, tensors: dict[str, Floats]) -> Iterator[tuple[str, onnx.NodeProto]]:
    """Yields each node that has weights, with its module's name. ALBERT's repeats are left out."""
    seen = set()
    for node in graph.node:
        if node.op_type in _LAYERS and node.input[1] in tensors and node.input[1] not in seen:
            seen.add(node.input[1])
            yield _short(node.name.strip("/").rpartition("/")[0].replace("/", ".")), node


def _short(name: str) -> str:
    """Drops the prefixes in which a node's name and its tensors' names differ."""
    return _MODULE_PATHS.sub("", name).replace("attention.", "")


def _bias_after(node: onnx.NodeProto, graph: onnx.GraphProto, tensors: dict[str, Floats]) -> Floats | None:
    """Returns the bias of a matrix product, which the export leaves to the next node."""
    inputs = next(each.input for each in graph.node if node.output[0] in each.input)
    return (
        next((tensors[each] for each in inputs if each in tensors), None)
        if node.op_type == "MatMul"
        else None
    )


def _add_layer(
    writer: WeightWriter,
    name: str,
    node: onnx.NodeProto,
    weight: Floats,
    bias: Floats | None,
    precision: Precision,
) -> None:
    if node.op_type == "MatMul":
        writer.add_matrix(name, weight.T, precision, bias)
    elif node.op_type == "Gemm":
        writer.add_matrix(name, weight, precision, bias)
    elif node.op_type == "Conv":
        writer.add_matrix(name, weight.transpose(0, 2, 1).reshape(len(weight), -1), precision, bias)
    elif bias is None:  # the inverse Fourier transform, which numpy does
        return
    elif name.endswith(".pool"):
        convolutions.add_kernel(writer, name, weight, bias)
    else:
        convolutions.add_causal_transposed(writer, name, weight, bias, stride=weight.shape[2] // 2)
