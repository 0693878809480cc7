"""A second executor, which runs graphs on the processor with the onnx package's reference evaluator."""

import onnx
from onnx.external_data_helper import load_external_data_for_model
from onnx.reference import ReferenceEvaluator

from voicedesk.runtime.backends import Backend
from voicedesk.runtime.executor import BufferKind

TOY_BACKEND = Backend("toy", device="cpu", executor=__name__)


def describe_device(backend):
    return "It is written in numpy."


def open_session(graph, workload, backend, folder, buffers, share_state_with):
    model = onnx.load_from_string(graph)
    load_external_data_for_model(model, str(folder))
    return ToySession(ReferenceEvaluator(model), buffers)


class ToyState:
    def __init__(self, buffers):
        self.values = {buffer.name: buffer.initial() for buffer in buffers}
        self._recurrent = [buffer for buffer in buffers if buffer.kind is BufferKind.RECURRENT]

    def write(self, name, array):
        self.values[name] = array

    def reset(self):
        self.restore({buffer.name: buffer.initial() for buffer in self._recurrent})

    def save(self):
        return {buffer.name: self.values[buffer.name] for buffer in self._recurrent}

    def restore(self, snapshot):
        self.values |= snapshot


class ToySession:
    def __init__(self, evaluator, buffers):
        self._evaluator, self._buffers = evaluator, buffers
        self.state, self.nodes_elsewhere = self.new_state(), []

    def new_state(self):
        return ToyState(self._buffers)

    def run(self, inputs, cancel=None, *, static_shapes=False, state=None):
        state = state or self.state
        results = self._evaluator.run(None, {**inputs, **state.values})
        outputs = dict(zip(self._evaluator.output_names, results, strict=True))
        for buffer in self._buffers:
            if buffer.output in outputs:
                state.write(buffer.name, outputs.pop(buffer.output))
        return list(outputs.values())
