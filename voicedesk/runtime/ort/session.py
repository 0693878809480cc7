"""The one place where ONNX Runtime sessions are made and run."""

import itertools
import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np
import onnxruntime
import psutil
from onnx import parser

from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.runtime.backends import CPU, Backend, BackendError
from voicedesk.runtime.crash_marker import call_marked
from voicedesk.runtime.ort.providers import attach, cause_of
from voicedesk.runtime.ort.state import Array as Array
from voicedesk.runtime.ort.state import Device, Slot, State

_MOST_THREADS = 16  # the most that have been measured to help
_FATAL_ONLY = 4  # failures reach us as exceptions, and a cancelled run is no failure
_DEVICE_LOCK = threading.RLock()  # two threads in WebGPU at once crash the process
_hoarding: set[Backend] = set()
_accelerated: "WeakSet[Session]" = WeakSet()


class InferenceError(VoicedeskError):
    pass


class Workload(Enum):
    CLIPS = auto()
    """Inputs of widely varying length. An arena would keep the memory of the longest for ever."""
    STEPS = auto()
    """Many runs of about one size."""
    TINY = auto()
    """Too small to share between threads."""


@dataclass(frozen=True)
class _Recording:
    """The fixed device buffers that a recorded run reads and writes."""

    number: str
    binding: Any
    inputs: dict[str, Any]
    outputs: list[Any]
    like: list[Array]
    """Results of the outputs' shapes and types."""


class Session:
    """A graph, ready to run. `graph` is a file, or a serialised model whose weights lie in `folder`."""

    def __init__(
        self,
        graph: Path | bytes,
        workload: Workload,
        backend: Backend = CPU,
        folder: Path | None = None,
        slots: Sequence[Slot] = (),
        share_state_with: "Session | None" = None,
    ) -> None:
        self._backend = backend
        self._lock: AbstractContextManager[object] = (
            nullcontext() if backend.provider == CPU.provider else _DEVICE_LOCK
        )
        self._graph_capture = backend.graph_capture and workload is Workload.STEPS
        self._slots = slots
        self._was_invalid = False
        self._recording_numbers = itertools.count()
        options = _options(workload, backend, folder)
        provider_options = {
            **backend.provider_options,
            **({"enableGraphCapture": "1"} if self._graph_capture else {}),
        }
        with self._lock:
            if backend.leaks_weights:
                free_dropped_weights()
            arguments = attach(backend, options, provider_options)
            try:
                self._session = call_marked(
                    lambda: onnxruntime.InferenceSession(graph, options, enable_fallback=0, **arguments),
                    is_accelerated=backend != CPU,
                )
            except Exception as error:  # the runtime's exceptions share no base class
                raise self._failure(error) from error
        if backend.provider not in self._session.get_providers():  # otherwise it says so only in a warning
            raise BackendError(backend, "its libraries do not load")
        updates = {slot.output for slot in slots}
        self._results = [output.name for output in self._session.get_outputs() if output.name not in updates]
        self._device = Device(self._session, backend.memory, self._lock)
        self.state: State = State(self._device, slots, share_state_with.state if share_state_with else None)
        """What runs use unless they are given another."""
        if backend != CPU:
            _accelerated.add(self)

    def __del__(self) -> None:
        with self._lock:  # letting go of device memory is device work too
            if self._backend.leaks_weights:
                _hoarding.add(self._backend)
            call_marked(self.__dict__.clear, is_accelerated=self._backend != CPU)

    @property
    def nodes_elsewhere(self) -> list[str]:
        """The operators that the backend left to the CPU."""
        parts = self._session.get_provider_graph_assignment_info()
        return [
            node.op_type
            for part in parts
            if part.ep_name != self._backend.provider
            for node in part.get_nodes()
        ]

    def new_state(self) -> State:
        return State(self._device, self._slots)

    def run(
        self,
        inputs: Mapping[str, Array],
        cancel: CancelToken | None = None,
        *,
        static_shapes: bool = False,
        state: State | None = None,
    ) -> list[Array]:
        """A `static_shapes` run has shapes that come again and again, so it can be replayed."""
        state = state or self.state
        cancel = cancel or CancelToken()
        cancel.check()
        options = onnxruntime.RunOptions()
        options.log_severity_level = _FATAL_ONLY
        with self._lock, cancel.calling(lambda: self._interrupt(options)):
            try:
                results = call_marked(
                    lambda: self._run(inputs, state, options, static_shapes),
                    is_accelerated=self._backend != CPU,
                )
            except Exception as error:
                cancel.check()  # a terminated run raises the same types as a failed one
                raise self._failure(error) from error
        if self._backend != CPU:
            self._require_numbers(results)
        return results

    def _run(
        self, inputs: Mapping[str, Array], state: State, options: Any, static_shapes: bool
    ) -> list[Array]:
        if static_shapes and self._graph_capture:
            return self._replay(inputs, state, options)
        if self._slots or self._graph_capture:
            return self._run_with_state(inputs, state, options)
        return list(self._session.run(self._results, inputs, options))

    def _require_numbers(self, results: list[Array]) -> None:
        """Once may be the model's fault. Twice running is the device's."""
        again, self._was_invalid = self._was_invalid, any(np.isnan(result).any() for result in results)
        if self._was_invalid and again:
            raise BackendError(self._backend, "it computed invalid numbers")
        if self._was_invalid:
            raise InferenceError(
                f"A model computed invalid numbers on {self._backend.id}. Try again, or change the backend."
            )

    def _interrupt(self, options: Any) -> None:
        if not self._graph_capture:  # half a recording would be replayed as if it were whole
            options.terminate = True

    def _run_with_state(self, inputs: Mapping[str, Array], state: State, options: Any) -> list[Array]:
        for name, array in inputs.items():
            state.binding.bind_cpu_input(name, array)
        for name in self._results:
            state.binding.bind_output(name)  # afresh, as its shape may differ from the last run's
        options.add_run_config_entry("gpu_graph_id", "-1")  # not to be recorded
        self._session.run_with_iobinding(state.binding, options)
        outputs = state.binding.get_outputs_as_ortvaluevector()
        first = len(outputs) - len(self._results)
        return [outputs[index].numpy().copy() for index in range(first, len(outputs))]

    def _replay(self, inputs: Mapping[str, Array], state: State, options: Any) -> list[Array]:
        shapes = frozenset((name, array.shape) for name, array in inputs.items())
        if shapes not in state.recordings:
            state.recordings[shapes] = self._record(inputs, state)
        recording: _Recording = state.recordings[shapes]
        for name, array in inputs.items():
            recording.inputs[name].update_inplace(np.ascontiguousarray(array))
        options.add_run_config_entry("gpu_graph_id", recording.number)
        self._session.run_with_iobinding(recording.binding, options)
        results = [np.empty_like(result) for result in recording.like]
        self._device.copy(recording.outputs, [onnxruntime.OrtValue.ortvalue_from_numpy(r) for r in results])
        return results

    def _record(self, inputs: Mapping[str, Array], state: State) -> _Recording:
        before = state.save()  # recording runs the graph several times
        results = self._run_with_state(inputs, state, onnxruntime.RunOptions())  # tells the outputs' shapes
        recording = _Recording(
            str(next(self._recording_numbers)),
            state.bind(),
            {name: self._device.upload(np.ascontiguousarray(array)) for name, array in inputs.items()},
            [self._device.upload(result) for result in results],
            results,
        )
        for name, value in recording.inputs.items():
            recording.binding.bind_ortvalue_input(name, value)
        for name, value in zip(self._results, recording.outputs, strict=True):
            recording.binding.bind_ortvalue_output(name, value)
        options = onnxruntime.RunOptions()
        options.add_run_config_entry("gpu_graph_id", recording.number)
        self._session.run_with_iobinding(recording.binding, options)
        state.restore(before)
        return recording

    def _failure(self, error: Exception) -> VoicedeskError:
        if self._backend == CPU:
            return InferenceError(f"ONNX Runtime failed ({cause_of(error)}). Free some memory and try again.")
        return BackendError(self._backend, cause_of(error))


def _options(workload: Workload, backend: Backend, folder: Path | None) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = 1 if workload is Workload.TINY else _threads()
    options.enable_cpu_mem_arena = workload is not Workload.CLIPS
    options.enable_mem_pattern = False  # one plan is kept per input shape, without bound
    # Threads that spin after a run would take the cores from the next stage.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    if folder:
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder))
    return options


def save_simplified(graph: bytes, target: Path) -> None:
    """Does once what every load would do again: only the rewrites that hold on any hardware."""
    options = _options(Workload.TINY, CPU, None)
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(graph, options, providers=[CPU.provider])


def nodes_left_to_cpu() -> int:
    """In all the sessions that are open on other backends. The runtime leaves them there without a word."""
    return sum(len(session.nodes_elsewhere) for session in _accelerated)


def free_dropped_weights() -> None:
    """Or each change of model would leave the last one's weights on the card."""
    model = parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 21]>
        convolve (float[1, 1, 4, 4] x) => (float[1, 1, 3, 3] y) <float[1, 1, 2, 2] w = {1, 1, 1, 1}> {
            y = Conv(x, w)
        }
    """)
    while _hoarding:
        session = Session(
            model.SerializeToString(), Workload.TINY, replace(_hoarding.pop(), leaks_weights=False)
        )
        session.run({"x": np.zeros((1, 1, 4, 4), np.float32)})


def _threads() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else _MOST_THREADS
    return min(psutil.cpu_count(logical=False) or 1, allowed, _MOST_THREADS)
