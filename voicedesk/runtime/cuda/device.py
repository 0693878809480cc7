"""The card: its context, its memory, and the one stream in which all its work is ordered."""

import math
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from voicedesk.runtime.backends import CUDA, BackendError
from voicedesk.runtime.cuda import compiler, driver
from voicedesk.runtime.executor import Array


class Device:
    """The open card. It closes, and gives all its memory back, once nothing refers to it."""

    _opening: ClassVar = threading.Lock()
    _open: ClassVar["weakref.WeakSet[Device]"] = weakref.WeakSet()

    def __init__(self, code: bytes | None = None) -> None:
        """`code` is the compiled kernels, if not those for this card's own architecture."""
        self.card = driver.find_card()
        self.overlaps_kernels = self.card.architecture >= 90 and not code
        """Whether a kernel may start before the one ahead of it ends. See `await_inputs` in the kernels."""
        code = code or compiler.library(self.card.architecture)
        self._context = driver.call("cuDevicePrimaryCtxRetain", 0)
        weakref.finalize(self, driver.bindings().cuDevicePrimaryCtxRelease, 0).atexit = False
        self._module = self.call("cuModuleLoadData", code)
        self.stream = self.call("cuStreamCreate", driver.bindings().CUstream_flags.CU_STREAM_NON_BLOCKING)

    @classmethod
    def shared(cls) -> "Device":
        """Returns the device that other models are using, or else opens it."""
        with cls._opening:
            cls._open.add(device := next(iter(cls._open), None) or cls())
            return device

    def call(self, function: str, *arguments: object) -> Any:
        """`driver.call` in this device's context, from any thread."""
        driver.call("cuCtxSetCurrent", self._context)
        return driver.call(function, *arguments)

    def release_with(self, owner: object, function: str, handle: object) -> None:
        """Has the driver's function free the handle when `owner` goes."""

        def release() -> None:
            with suppress(BackendError):  # after a failed launch, only closing the device frees anything
                self.wait()
                self.call(function, handle)

        weakref.finalize(owner, release).atexit = False

    def kernel(self, name: str) -> Any:
        return self.call("cuModuleGetFunction", self._module, name.encode())

    def wait(self) -> None:
        """Returns when all the work so far is done. A failed launch raises here."""
        self.call("cuStreamSynchronize", self.stream)

    @property
    def free_bytes(self) -> int:
        return int(self.call("cuMemGetInfo"))

    def empty(
        self, rows: int, width: int, dtype: DTypeLike = np.float32, *, on_host: bool = False
    ) -> "Buffer":
        """Allocates a buffer. One `on_host` is in the host's memory, which kernels read over the bus."""
        memory = Memory(self, rows * width * np.dtype(dtype).itemsize, on_host=on_host)
        return Buffer(memory, memory.address, rows, width, width, np.dtype(dtype))

    def zeros(self, rows: int, width: int, dtype: DTypeLike = np.float32) -> "Buffer":
        (buffer := self.empty(rows, width, dtype)).clear()
        return buffer

    def upload(self, array: Array, dtype: DTypeLike | None = None) -> "Buffer":
        """Returns a copy of the array, with a row for each of its innermost vectors."""
        buffer = self.empty(math.prod(array.shape[:-1]), array.shape[-1], dtype or array.dtype)
        buffer.write(array)
        return buffer


class Memory:
    """An allocation, which is freed when nothing refers to it."""

    def __init__(self, device: Device, size: int, *, on_host: bool) -> None:
        self.device = device
        if on_host:
            pinned = device.call("cuMemHostAlloc", size, driver.bindings().CU_MEMHOSTALLOC_DEVICEMAP)
            device.release_with(self, "cuMemFreeHost", pinned)
            self.address = int(device.call("cuMemHostGetDevicePointer", pinned, 0))
        else:
            self.address = int(device.call("cuMemAlloc", size))
            device.release_with(self, "cuMemFree", self.address)


@dataclass(frozen=True, eq=False)
class Buffer:
    """Rows of numbers that kernels can reach. Only one whose rows are adjacent can be copied."""

    memory: Memory
    address: int
    rows: int
    width: int
    stride: int
    """The distance from one row to the next, in numbers."""
    dtype: np.dtype[Any]
    base: "Buffer | None" = None
    """The buffer that this is a view of, and keeps from being reused."""

    def columns(self, start: int, width: int) -> "Buffer":
        return replace(self, address=self.address + start * self.dtype.itemsize, width=width, base=self)

    def split(self, *widths: int) -> list["Buffer"]:
        return [self.columns(sum(widths[:index]), width) for index, width in enumerate(widths)]

    def row(self, index: int) -> "Buffer":
        address = self.address + index * self.stride * self.dtype.itemsize
        return replace(self, address=address, rows=1, base=self)

    def unfolded(self, factor: int) -> "Buffer":
        """Views each row as `factor` shorter ones."""
        assert self.stride == self.width
        width = self.width // factor
        return replace(self, rows=self.rows * factor, width=width, stride=width, base=self)

    @property
    def floats(self) -> tuple["Buffer", int, int]:
        """The kernels' structure `Floats`."""
        return self, self.stride, self.width

    def write(self, values: Array | Sequence[float]) -> None:
        """Overwrites the first numbers."""
        array = np.ascontiguousarray(values, self.dtype)
        assert array.nbytes <= self._size
        self._enqueue("cuMemcpyHtoDAsync", self.address, array.ctypes.data, array.nbytes)

    def read(self, rows: int | None = None) -> Array:
        """Waits for all the work so far, and returns the first rows. Raises if any number is not finite."""
        array = np.empty((self.rows if rows is None else rows, self.width), self.dtype)
        assert array.nbytes <= self._size
        self._enqueue("cuMemcpyDtoHAsync", array.ctypes.data, self.address, array.nbytes)
        self.memory.device.wait()
        if not np.isfinite(array).all():
            raise invalid_numbers()
        return array

    def clear(self) -> None:
        self._enqueue("cuMemsetD8Async", self.address, 0, self._size)

    def copy_from(self, source: "Buffer") -> None:
        assert source._size == self._size
        self._enqueue("cuMemcpyDtoDAsync", self.address, source.address, self._size)

    @property
    def _size(self) -> int:
        assert self.stride == self.width or self.rows == 1
        return self.rows * self.width * self.dtype.itemsize

    def _enqueue(self, function: str, *arguments: int) -> None:
        self.memory.device.call(function, *arguments, self.memory.device.stream)


class RecurrentState:
    """The buffers that runs overwrite whole, so that only a snapshot brings them back."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._buffers: list[Buffer] = []

    def zeros(self, rows: int, width: int, dtype: DTypeLike = np.float32) -> Buffer:
        self._buffers.append(self._device.zeros(rows, width, dtype))
        return self._buffers[-1]

    def reset(self) -> None:
        for buffer in self._buffers:
            buffer.clear()

    def save(self) -> list[Buffer]:
        snapshot = [self._device.empty(each.rows, each.width, each.dtype) for each in self._buffers]
        for copy, buffer in zip(snapshot, self._buffers, strict=True):
            copy.copy_from(buffer)
        return snapshot

    def restore(self, snapshot: Any) -> None:
        for buffer, copy in zip(self._buffers, snapshot, strict=True):
            buffer.copy_from(copy)


def invalid_numbers() -> BackendError:
    return BackendError(CUDA, "it computed invalid numbers", "Verify the model, or use another backend.")


def require(is_met: bool, limit: str) -> None:
    """Refuses a model whose shape the kernels do not take. `limit` completes "its kernels need ..."."""
    if not is_met:
        raise BackendError(CUDA, f"its kernels need {limit}", "Use another backend for this model.")
