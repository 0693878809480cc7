"""Writing an ONNX graph as ordinary Python calls. A value is its name."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.executor import BufferKind, Session, StateBuffer, Workload, executor_of
from voicedesk.runtime.weights import DATA_FILE, Weights

Value = str
ABSENT: Value = ""
"""Stands for an optional input that is left out."""

_CONTRIB = "com.microsoft"
_OPSETS = {"": 21, _CONTRIB: 1}
_IR_VERSION = 10


class Graph:
    """A graph under construction, over installed weights and for one backend."""

    def __init__(self, weights: Weights, backend: Backend = CPU, *, precise: bool = False) -> None:
        """`precise` keeps more than 8 bits of the activations that meet matrices in blocks."""
        self.weights, self.backend, self.precise = weights, backend.for_graphs, precise
        self.matrix_inputs: dict[str, Value] = {}
        """What each linear layer was given, by its name."""
        self._nodes: list[NodeProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []
        self._initializers: dict[Value, TensorProto] = {}
        self._constants: dict[object, Value] = {}
        self._renamed: dict[Value, Value] = {}
        self._buffers: dict[Value, StateBuffer] = {}

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[int | str]) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, _onnx_type(dtype), shape))
        return name

    def output(self, name: str, value: Value, dtype: DTypeLike = np.float32) -> None:
        # Renamed, not copied: state must stay in the buffer that its node wrote.
        for node in reversed(self._nodes):
            node.input[:] = [name if each == value else each for each in node.input]
            if value in node.output:
                node.output[:] = [name if each == value else each for each in node.output]
                break
        self._renamed[value] = name
        self._outputs.append(helper.make_tensor_value_info(name, _onnx_type(dtype), None))

    def cache(self, shape: tuple[int, ...]) -> Value:
        """A buffer of keys or values that lasts between runs. `update_state` says what overwrites it."""
        return self._add_buffer(StateBuffer(f"state{len(self._buffers)}", shape, "float32", BufferKind.CACHE))

    def recurrent(self, shape: tuple[int, ...]) -> Value:
        """A buffer that lasts between runs, starts at zero, and can be reset, saved and restored.

        Its update must depend on every node that reads it, since the two share one buffer.
        """
        return self._add_buffer(
            StateBuffer(f"state{len(self._buffers)}", shape, "float32", BufferKind.RECURRENT)
        )

    def held(self, name: str, shape: tuple[int, ...], first: NDArray[Any] | None = None) -> Value:
        """An input that stays on the device, as `first` or zeros, until `State.write` replaces it."""
        dtype = "float32" if first is None else first.dtype.name
        return (
            name
            if name in self._buffers
            else self._add_buffer(StateBuffer(name, shape, dtype, BufferKind.HELD, first))
        )

    def update_state(self, state: Value, value: Value) -> None:
        self.output(self._buffers[state].output, value, self._buffers[state].dtype)

    def weight(self, name: str, shape: Sequence[int] | None = None, dtype: DTypeLike | None = None) -> Value:
        """An installed tensor. `shape` and `dtype` view the same bytes another way."""
        stored = self.weights.tensors[name]
        value = f"{name}{list(shape)}" if shape else name
        tensor = TensorProto(
            name=value, data_type=_onnx_type(dtype or stored.dtype), dims=shape or stored.shape
        )
        tensor.data_location = TensorProto.EXTERNAL
        for key, entry in {"location": DATA_FILE, "offset": stored.offset, "length": stored.length}.items():
            tensor.external_data.add(key=key, value=str(entry))
        self._initializers[value] = tensor
        return value

    def constant(self, array: NDArray[Any]) -> Value:
        """A value that is stored in the graph, once however often it is asked for."""
        content = array.dtype.str, array.shape, array.tobytes()
        if content not in self._constants:
            name = self._constants[content] = f"constant{len(self._constants)}"
            self._initializers[name] = numpy_helper.from_array(array, name)
        return self._constants[content]

    def integers(self, *values: int) -> Value:
        return self.constant(np.array(values, np.int64))

    def op(self, kind: str, *inputs: Value, **attributes: Any) -> Value:
        """Adds a node. A kind that begins with "ms." is one of ONNX Runtime's own operators."""
        return self.op_with_outputs(1, kind, *inputs, **attributes)[0]

    def op_with_outputs(self, count: int, kind: str, *inputs: Value, **attributes: Any) -> list[Value]:
        name = f"{kind}{len(self._nodes)}"
        outputs = [f"{name}:{index}" for index in range(count)]
        domain = _CONTRIB if kind.startswith("ms.") else ""
        named = [self._renamed.get(value, value) for value in inputs]
        self._nodes.append(
            helper.make_node(kind.removeprefix("ms."), named, outputs, name, domain=domain, **attributes)
        )
        return outputs

    def cast(self, value: Value, dtype: DTypeLike) -> Value:
        return self.op("Cast", value, to=_onnx_type(dtype))

    def reshape(self, value: Value, *shape: int) -> Value:
        return self.op("Reshape", value, self.integers(*shape))

    def transpose(self, value: Value, *order: int) -> Value:
        return self.op("Transpose", value, perm=order)

    def session(self, workload: Workload, share_state_with: Session | None = None) -> Session:
        """Opens the graph on the backend's executor. `share_state_with` must have the same buffers."""
        graph = helper.make_graph(
            self._nodes, "voicedesk", self._inputs, self._outputs, list(self._initializers.values())
        )
        opsets = [helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        buffers = list(self._buffers.values())
        return executor_of(self.backend).open_session(
            model.SerializeToString(), workload, self.backend, self.weights.folder, buffers, share_state_with
        )

    def _add_buffer(self, buffer: StateBuffer) -> Value:
        self._buffers[buffer.name] = buffer
        return self.input(buffer.name, buffer.dtype, buffer.shape)


def _onnx_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
