"""Reads the weights of an exported ONNX graph. Most have no name, so they are identified by use and order."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, external_data_helper, numpy_helper

from voicedesk.runtime.convert.checkpoint import CheckpointError, Floats

ANY = -1
"""A wildcard in a shape, for a size that no metadata states."""


class UnrecognisedError(CheckpointError):
    """A published graph differs from what the rebuilt one would compute, although it may well run."""


@dataclass(frozen=True)
class Layer:
    """The weights of one layer. `source` names its node, for error messages."""

    source: str
    weight: Floats
    """For a linear layer, [outputs, inputs]."""
    bias: Floats | None = None

    @property
    def offset(self) -> Floats:
        """The bias, or zeros."""
        return np.zeros(len(self.weight), np.float32) if self.bias is None else self.bias


class ExportedGraph:
    """A published ONNX file, opened for its signature and its weights."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._graph = onnx.load(path, load_external_data=False).graph
        except Exception as error:  # protobuf's and onnx's exceptions share no base class
            raise CheckpointError(f"{path.name} is not an ONNX graph. Download it again.") from error
        self._mapped: dict[Path, NDArray[np.uint8]] = {}
        floats = (tensor for tensor in self._graph.initializer if tensor.data_type == TensorProto.FLOAT)
        self._arrays = {tensor.name: self._array(tensor) for tensor in floats}
        self._unread: dict[str, deque[Layer]] = {kind: deque() for kind in ("table", "norm", "linear")}

    def require_signature(self, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        """Raises unless the inputs and outputs match.

        Others have published different graphs under these names.
        """
        found = [each.name for each in self._graph.input], [each.name for each in self._graph.output]
        odd = sorted({*found[0], *found[1]} ^ {*inputs, *outputs})
        if odd or found[1] != list(outputs):
            what = odd[0] if odd else "the order of its outputs"
            raise CheckpointError(
                f"{self._path.name} differs from its description in {what}. Use the makers' own files."
            )

    def find_layers(self) -> "ExportedGraph":
        """Collects the graph's layers for `next_layer`, in the order in which they run."""
        found: dict[str, tuple[str, Layer]] = {}  # by output name, in the order in which they run
        for node, weights in self._weighted_nodes():
            name, weight = node.name or node.output[0], weights[0]
            bias = weights[1] if len(weights) > 1 else None
            after = next((each for each in node.input if found.get(each, ("",))[0] == "linear"), "")
            match node.op_type, weight.shape:
                case "Gather", (_, _):
                    found[node.output[0]] = "table", Layer(name, weight)
                case "LayerNormalization", _ if bias is not None:
                    found[node.output[0]] = "norm", Layer(name, weight, bias)
                case "MatMul", (_, _):
                    found[node.output[0]] = "linear", Layer(name, weight.T)
                case "Conv", (_, _, 1):
                    found[node.output[0]] = "linear", Layer(name, weight[..., 0], bias)
                case "Add" | "Mul", _ if after and weight.shape == found[after][1].weight.shape[:1]:
                    found[node.output[0]] = "linear", _folded(found.pop(after)[1], node.op_type, weight)
        for kind, layer in found.values():
            self._unread[kind].append(layer)
        return self

    def next_layer(self, kind: str, *shape: int) -> Layer:
        """Returns the next "table", "norm" or "linear" layer, which must have this shape."""
        if not self._unread[kind]:
            raise UnrecognisedError(f"{self._path.name} has too few {kind} layers")
        layer = self._unread[kind].popleft()
        if any(wanted not in (ANY, size) for wanted, size in zip(shape, layer.weight.shape, strict=True)):
            raise UnrecognisedError(
                f"{layer.source} in {self._path.name} has shape {layer.weight.shape} where {shape} was due"
            )
        return layer

    def require_all_read(self) -> None:
        if left := [layer for layers in self._unread.values() for layer in layers]:
            raise UnrecognisedError(f"{left[0].source} in {self._path.name} has no known use")

    def _weighted_nodes(self) -> Iterator[tuple[NodeProto, list[Floats]]]:
        arrays = dict(self._arrays)
        for node in self._graph.node:
            weights = [arrays[name] for name in node.input if name in arrays]
            # Equal tensors are stored once, and passed on.
            if weights and node.op_type in ("Identity", "Cast"):
                arrays[node.output[0]] = weights[0]
            elif weights:
                yield node, weights

    def _array(self, tensor: TensorProto) -> Floats:
        if not external_data_helper.uses_external_data(tensor):
            return numpy_helper.to_array(tensor)
        place = {entry.key: entry.value for entry in tensor.external_data}
        file = self._path.with_name(Path(place["location"]).name)
        try:
            if file not in self._mapped:
                self._mapped[file] = np.memmap(file, mode="r")
            return np.ndarray(tuple(tensor.dims), np.float32, self._mapped[file], int(place.get("offset", 0)))
        except (OSError, TypeError, ValueError) as error:
            raise CheckpointError(
                f"{file.name} lacks the tensor {tensor.name}. Download it again."
            ) from error


def _folded(layer: Layer, operation: str, vector: Floats) -> Layer:
    """Returns the layer with a following bias ("Add") or scale ("Mul") folded in."""
    if operation == "Add":
        return replace(layer, bias=layer.offset + vector)
    return Layer(
        layer.source, layer.weight * vector[:, None], None if layer.bias is None else layer.bias * vector
    )
