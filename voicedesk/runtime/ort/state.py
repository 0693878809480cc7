"""Buffers that stay on the device between a session's runs."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import onnxruntime

from voicedesk.runtime.crash_marker import call_marked
from voicedesk.runtime.executor import Array, BufferKind, StateBuffer

_T = TypeVar("_T")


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
    """An owner of device memory, which it frees under the device's lock."""

    def __init__(self, device: Device) -> None:
        self._device = device

    def __del__(self) -> None:
        self._device.call(self.__dict__.clear)  # letting go of device memory is device work too


class OrtSnapshot(OnDevice):
    def __init__(self, device: Device, buffers: Sequence[StateBuffer]) -> None:
        super().__init__(device)
        self.values = [device.allocate(buffer.shape, buffer.dtype) for buffer in buffers]


class OrtState(OnDevice):
    """A `State` whose buffers are tied to a session by an IO binding."""

    def __init__(
        self, device: Device, buffers: Sequence[StateBuffer], share_state_with: "OrtState | None" = None
    ) -> None:
        super().__init__(device)
        self._share_state_with = share_state_with  # its session made the buffers, and must outlive them
        self._buffers = buffers
        self._recurrent = [buffer for buffer in buffers if buffer.kind is BufferKind.RECURRENT]
        self.captures: dict[object, Any] = {}
        """The session's captured graphs, by their inputs' shapes. They are tied to these buffers."""
        # Filled, not merely reserved, so that memory use does not creep up as the state is used.
        self._values: dict[str, Any] = (
            share_state_with._values
            if share_state_with
            else device.call(lambda: {buffer.name: device.upload(buffer.initial()) for buffer in buffers})
        )
        self.binding = device.call(self.bind)

    def write(self, name: str, array: Array) -> None:
        self._device.call(lambda: self._values[name].update_inplace(np.ascontiguousarray(array)))

    def reset(self) -> None:
        for buffer in self._recurrent:
            self.write(buffer.name, np.zeros(buffer.shape, buffer.dtype))

    def save(self) -> OrtSnapshot:
        snapshot = self._device.call(lambda: OrtSnapshot(self._device, self._recurrent))
        self._device.call(lambda: self._device.copy(self._recurrent_values, snapshot.values))
        return snapshot

    def restore(self, snapshot: OrtSnapshot) -> None:
        self._device.call(lambda: self._device.copy(snapshot.values, self._recurrent_values))

    @property
    def _recurrent_values(self) -> list[Any]:
        return [self._values[buffer.name] for buffer in self._recurrent]

    def bind(self) -> Any:
        """Returns an IO binding with each buffer as input and output, so that runs update it in place."""
        binding = self._device.session.io_binding()
        for buffer in self._buffers:
            binding.bind_ortvalue_input(buffer.name, self._values[buffer.name])
            if buffer.kind is not BufferKind.HELD:
                binding.bind_ortvalue_output(buffer.output, self._values[buffer.name])
        return binding
