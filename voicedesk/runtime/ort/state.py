"""Buffers that stay on the device between a session's runs."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, TypeVar

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from voicedesk.runtime.crash_marker import call_marked

Array = NDArray[Any]
_T = TypeVar("_T")


class Kind(Enum):
    CACHE = auto()
    """Grows by position, so it is rewound by naming an earlier one."""
    RECURRENT = auto()
    """Overwritten whole by each run, so only a snapshot brings it back."""
    HELD = auto()
    """Written by the host, and only read by runs."""


@dataclass(frozen=True)
class Slot:
    name: str
    shape: tuple[int, ...]
    dtype: str
    kind: Kind
    first: Array | None = field(default=None, compare=False)

    def initial(self) -> Array:
        return np.zeros(self.shape, self.dtype) if self.first is None else self.first

    @property
    def output(self) -> str:
        return f"new_{self.name}"


@dataclass(frozen=True)
class Device:
    """The memory that one session computes in."""

    session: Any
    memory: str
    lock: AbstractContextManager[object]

    def call(self, work: Callable[[], _T]) -> _T:
        """Runs work on this memory, under its lock."""
        with self.lock:
            return call_marked(work, is_accelerated=self.memory != "cpu")

    def allocate(self, shape: Sequence[int], dtype: str) -> Any:
        if self.memory == "cpu":
            return onnxruntime.OrtValue.ortvalue_from_numpy(np.empty(shape, dtype))
        return self.session.create_ortvalue_from_shape_and_type(shape, np.dtype(dtype).type, self.memory)

    def upload(self, array: Array) -> Any:
        value = self.allocate(array.shape, array.dtype.name)
        value.update_inplace(array)
        return value

    def copy(self, sources: list[Any], targets: list[Any]) -> None:
        if self.memory == "cpu":
            for source, target in zip(sources, targets, strict=True):
                target.update_inplace(source.numpy())
        elif sources:
            onnxruntime.copy_tensors(sources, targets)


class OnDevice:
    def __init__(self, device: Device) -> None:
        self._device = device

    def __del__(self) -> None:
        self._device.call(self.__dict__.clear)  # letting go of device memory is device work too


class Snapshot(OnDevice):
    def __init__(self, device: Device, slots: Sequence[Slot]) -> None:
        super().__init__(device)
        self.values = [device.allocate(slot.shape, slot.dtype) for slot in slots]


class State(OnDevice):
    """One sequence's caches and recurrent values. A session can run several over the same weights.

    A cancelled run leaves recurrent values half updated: `reset` or `restore` before the next.
    """

    def __init__(
        self, device: Device, slots: Sequence[Slot], share_state_with: "State | None" = None
    ) -> None:
        super().__init__(device)
        self._share_state_with = share_state_with  # its session made the buffers, and must outlive them
        self._slots = slots
        self._recurrent = [slot for slot in slots if slot.kind is Kind.RECURRENT]
        self.recordings: dict[object, Any] = {}
        """Of the runs that its session replays, which are tied to these buffers."""
        # Filled, not merely reserved, so that memory use does not creep up as the state is used.
        self._values: dict[str, Any] = (
            share_state_with._values
            if share_state_with
            else device.call(lambda: {slot.name: device.upload(slot.initial()) for slot in slots})
        )
        self.binding = device.call(self.bind)

    def write(self, name: str, array: Array) -> None:
        self._device.call(lambda: self._values[name].update_inplace(np.ascontiguousarray(array)))

    def reset(self) -> None:
        for slot in self._recurrent:
            self.write(slot.name, np.zeros(slot.shape, slot.dtype))

    def save(self) -> Snapshot:
        """Of the recurrent values alone."""
        snapshot = self._device.call(lambda: Snapshot(self._device, self._recurrent))
        self._device.call(lambda: self._device.copy(self._recurrent_values, snapshot.values))
        return snapshot

    def restore(self, snapshot: Snapshot) -> None:
        self._device.call(lambda: self._device.copy(snapshot.values, self._recurrent_values))

    @property
    def _recurrent_values(self) -> list[Any]:
        return [self._values[slot.name] for slot in self._recurrent]

    def bind(self) -> Any:
        """Each buffer is both an input and an output, so runs update it in place."""
        binding = self._device.session.io_binding()
        for slot in self._slots:
            binding.bind_ortvalue_input(slot.name, self._values[slot.name])
            if slot.kind is not Kind.HELD:
                binding.bind_ortvalue_output(slot.output, self._values[slot.name])
        return binding
