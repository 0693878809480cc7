"""The one place where ONNX Runtime sessions are made and run."""

import itertools
import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np
import onnxruntime
import psutil
from onnx import parser

from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.runtime.backends import CPU, OUT_OF_MEMORY_FIX, Backend, BackendError
from voicedesk.runtime.crash_marker import call_marked
from voicedesk.runtime.executor import Array, InferenceError, StateBuffer, Workload
from voicedesk.runtime.ort.providers import attach, cause_of
from voicedesk.runtime.ort.state import Device, OrtState

_MAX_THREADS = 16  # the most that have been measured to help
_FATAL_ONLY = 4  # failures reach us as exceptions, and a cancelled run is no failure
_DEVICE_LOCK = threading.RLock()  # two threads in WebGPU at once crash the process
_leaking: set[Backend] = set()
_on_other_providers: "WeakSet[OrtSession]" = WeakSet()


@dataclass(frozen=True)
class _CapturedGraph:
    """The fixed device buffers that a captured graph reads and writes."""

    number: str
    binding: Any
    inputs: dict[str, Any]
    outputs: list[Any]
    like: list[Array]
    """Arrays with the outputs' shapes and types."""


class OrtSession:
    """A `Session` on one execution provider. Its arguments are those of `Executor.open_session`."""

    def __init__(
        self,
        graph: Path | bytes,
        workload: Workload,
        backend: Backend = CPU,
        folder: Path | None = None,
        buffers: Sequence[StateBuffer] = (),
        share_state_with: "OrtSession | None" = None,
    ) -> None:
        self._backend = backend
        self._lock: AbstractContextManager[object] = (
            nullcontext() if backend.provider == CPU.provider else _DEVICE_LOCK
        )
        self._graph_capture = backend.graph_capture and workload is Workload.STEPS
        self._buffers = buffers
        self._was_invalid = False
        self._capture_ids = itertools.count()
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
                    is_accelerated=backend.is_accelerator,
                )
            except Exception as error:  # the runtime's exceptions share no base class
                raise self._failure(error) from error
        if backend.provider not in self._session.get_providers():  # otherwise it says so only in a warning
            raise BackendError(backend, "its libraries do not load")
        updates = {buffer.output for buffer in buffers}
        self._results = [output.name for output in self._session.get_outputs() if output.name not in updates]
        self._device = Device(self._session, backend.memory, self._lock)
        self.state: OrtState = OrtState(
            self._device, buffers, share_state_with.state if share_state_with else None
        )
        if backend.provider != CPU.provider:
            _on_other_providers.add(self)

    def __del__(self) -> None:
        with self._lock:  # letting go of device memory is device work too
            if self._backend.leaks_weights:
                _leaking.add(self._backend)
            call_marked(self.__dict__.clear, is_accelerated=self._backend.is_accelerator)

    @property
    def nodes_elsewhere(self) -> list[str]:
        parts = self._session.get_provider_graph_assignment_info()
        return [
            node.op_type
            for part in parts
            if part.ep_name != self._backend.provider
            for node in part.get_nodes()
        ]

    def new_state(self) -> OrtState:
        return OrtState(self._device, self._buffers)

    def run(
        self,
        inputs: Mapping[str, Array],
        cancel: CancelToken | None = None,
        *,
        static_shapes: bool = False,
        state: OrtState | None = None,
    ) -> list[Array]:
        state = state or self.state
        cancel = cancel or CancelToken()
        cancel.check()
        options = onnxruntime.RunOptions()
        options.log_severity_level = _FATAL_ONLY
        with self._lock, cancel.calling(lambda: self._interrupt(options)):
            try:
                results = call_marked(
                    lambda: self._run(inputs, state, options, static_shapes),
                    is_accelerated=self._backend.is_accelerator,
                )
            except Exception as error:
                cancel.check()  # a terminated run raises the same types as a failed one
                raise self._failure(error) from error
        if not self._backend.is_reference:
            self._reject_nan(results)
        return results

    def _run(
        self, inputs: Mapping[str, Array], state: OrtState, options: Any, static_shapes: bool
    ) -> list[Array]:
        if static_shapes and self._graph_capture:
            return self._replay(inputs, state, options)
        if self._buffers or self._graph_capture:
            return self._run_with_state(inputs, state, options)
        return list(self._session.run(self._results, inputs, options))

    def _reject_nan(self, results: list[Array]) -> None:
        """Raises on NaN. Once may be the model's fault; twice running is blamed on the backend."""
        again, self._was_invalid = self._was_invalid, any(np.isnan(result).any() for result in results)
        if self._was_invalid and again:
            raise BackendError(self._backend, "it computed invalid numbers")
        if self._was_invalid:
            raise InferenceError(
                f"A model computed invalid numbers on {self._backend.id}. Try again, or change the backend."
            )

    def _interrupt(self, options: Any) -> None:
        if not self._graph_capture:  # half a capture would be replayed as if it were whole
            options.terminate = True

    def _run_with_state(self, inputs: Mapping[str, Array], state: OrtState, options: Any) -> list[Array]:
        for name, array in inputs.items():
            state.binding.bind_cpu_input(name, array)
        for name in self._results:
            state.binding.bind_output(name)  # afresh, as its shape may differ from the last run's
        options.add_run_config_entry("gpu_graph_id", "-1")  # not to be captured
        self._session.run_with_iobinding(state.binding, options)
        outputs = state.binding.get_outputs_as_ortvaluevector()
        first = len(outputs) - len(self._results)
        return [outputs[index].numpy().copy() for index in range(first, len(outputs))]

    def _replay(self, inputs: Mapping[str, Array], state: OrtState, options: Any) -> list[Array]:
        shapes = frozenset((name, array.shape) for name, array in inputs.items())
        if shapes not in state.captures:
            state.captures[shapes] = self._capture(inputs, state)
        captured: _CapturedGraph = state.captures[shapes]
        for name, array in inputs.items():
            captured.inputs[name].update_inplace(np.ascontiguousarray(array))
        options.add_run_config_entry("gpu_graph_id", captured.number)
        self._session.run_with_iobinding(captured.binding, options)
        results = [np.empty_like(result) for result in captured.like]
        self._device.copy(captured.outputs, [onnxruntime.OrtValue.ortvalue_from_numpy(r) for r in results])
        return results

    def _capture(self, inputs: Mapping[str, Array], state: OrtState) -> _CapturedGraph:
        before = state.save()  # capturing runs the graph several times
        results = self._run_with_state(inputs, state, onnxruntime.RunOptions())  # gives the outputs' shapes
        captured = _CapturedGraph(
            str(next(self._capture_ids)),
            state.bind(),
            {name: self._device.upload(np.ascontiguousarray(array)) for name, array in inputs.items()},
            [self._device.upload(result) for result in results],
            results,
        )
        for name, value in captured.inputs.items():
            captured.binding.bind_ortvalue_input(name, value)
        for name, value in zip(self._results, captured.outputs, strict=True):
            captured.binding.bind_ortvalue_output(name, value)
        options = onnxruntime.RunOptions()
        options.add_run_config_entry("gpu_graph_id", captured.number)
        self._session.run_with_iobinding(captured.binding, options)
        state.restore(before)
        return captured

    def _failure(self, error: Exception) -> VoicedeskError:
        if self._backend.is_reference:
            return InferenceError(f"ONNX Runtime failed ({cause_of(error)}). Free some memory and try again.")
        # WebGPU only logs a failed allocation, and fails at its first use.
        if "[Invalid Buffer" in str(error):
            return BackendError(self._backend, "the GPU's memory ran out", OUT_OF_MEMORY_FIX)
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
    """Saves a graph for the CPU after the optimisations that hold on any, so that no load repeats them."""
    options = _options(Workload.TINY, CPU, None)
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(graph, options, providers=[CPU.provider])


def nodes_left_to_cpu() -> int:
    """Counts the nodes that silently fell back to the CPU, in all open sessions of other providers."""
    return sum(len(session.nodes_elsewhere) for session in _on_other_providers)


def free_dropped_weights() -> None:
    """Makes the backends that leak closed sessions' weights free them, by preparing a convolution."""
    model = parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 21]>
        convolve (float[1, 1, 4, 4] x) => (float[1, 1, 3, 3] y) <float[1, 1, 2, 2] w = {1, 1, 1, 1}> {
            y = Conv(x, w)
        }
    """)
    while _leaking:
        session = OrtSession(
            model.SerializeToString(), Workload.TINY, replace(_leaking.pop(), leaks_weights=False)
        )
        session.run({"x": np.zeros((1, 1, 4, 4), np.float32)})


def _threads() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else _MAX_THREADS
    return min(psutil.cpu_count(logical=False) or 1, allowed, _MAX_THREADS)
