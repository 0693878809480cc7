"""The interface between the engines and the executors, which run their graphs.

An executor is a module that a `Backend` names. It is imported only when a session is first opened on it.
"""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.runtime.backends import CPU, Backend

Array = NDArray[Any]


class InferenceError(VoicedeskError):
    """A run failed for a reason that is not blamed on its backend."""


class Workload(Enum):
    """How a session will be used, which decides its threads and memory allocation."""

    CLIPS = auto()
    """Inputs of widely varying length. An arena would keep the memory of the longest for ever."""
    STEPS = auto()
    """Many runs of about one size."""
    TINY = auto()
    """Too small to share between threads."""


class BufferKind(Enum):
    CACHE = auto()
    """Grows by position, so it is rewound by naming an earlier one."""
    RECURRENT = auto()
    """Overwritten whole by each run, so only a snapshot brings it back."""
    HELD = auto()
    """Written by the host, and only read by runs."""


@dataclass(frozen=True)
class StateBuffer:
    """A graph input that stays on the device between runs. The output named `output` overwrites it."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    kind: BufferKind
    first: Array | None = field(default=None, compare=False)
    """The initial value, if it is not zeros."""

    def initial(self) -> Array:
        return np.zeros(self.shape, self.dtype) if self.first is None else self.first

    @property
    def output(self) -> str:
        return f"new_{self.name}"


class Snapshot(Protocol):
    """A copy of a state's recurrent buffers, which only the executor that made it can read."""


class Recurrent(Protocol):
    """The buffers that runs overwrite whole.

    A cancelled run leaves them half updated: `reset` or `restore` before the next.
    """

    def reset(self) -> None:
        """Sets the recurrent buffers to zero."""

    def save(self) -> Snapshot:
        """Copies the recurrent buffers. A KV cache needs no copy to be rewound."""

    def restore(self, snapshot: Any) -> None:
        """Takes back a snapshot that `save` gave."""


class State(Recurrent, Protocol):
    """One sequence's buffers. A session can run several states over the same weights."""

    def write(self, name: str, array: Array) -> None: ...


class Session(Protocol):
    """A graph that is ready to run."""

    @property
    def state(self) -> State:
        """The state that runs use unless they are given another."""

    @property
    def nodes_elsewhere(self) -> list[str]:
        """The operators that the backend left to the CPU."""

    def new_state(self) -> State: ...

    def run(
        self,
        inputs: Mapping[str, Array],
        cancel: CancelToken | None = None,
        *,
        static_shapes: bool = False,
        state: Any = None,
    ) -> list[Array]:
        """Returns the outputs that are not state buffers. `state` must be one of this session's.

        `static_shapes` says that these shapes come again and again, which allows graph capture.
        """


class Executor(Protocol):
    """What a module must offer to be a backend's executor. One that `has_kernels` opens no sessions."""

    def describe_device(self, backend: Backend) -> str:
        """Returns a sentence that names the backend's device. Raises `BackendError` if there is none."""

    def open_session(
        self,
        graph: Path | bytes,
        workload: Workload,
        backend: Backend,
        folder: Path | None,
        buffers: Sequence[StateBuffer],
        share_state_with: Session | None,
    ) -> Session:
        """`graph` is an ONNX file, or a serialised ONNX model whose weights lie in `folder`."""


def executor_of(backend: Backend) -> Executor:
    return cast(Executor, importlib.import_module(backend.executor))


def open_session(file: Path, workload: Workload, backend: Backend = CPU) -> Session:
    """Opens a published ONNX file. `Graph.session` opens the graphs that we build."""
    return executor_of(backend).open_session(file, workload, backend, None, (), None)
