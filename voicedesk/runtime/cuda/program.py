"""A sequence of kernel launches, recorded once and replayed as one CUDA graph."""

import ctypes
import struct
import weakref
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from voicedesk.runtime.cuda import driver
from voicedesk.runtime.cuda.device import Buffer, Device, Memory

Argument: TypeAlias = "Buffer | int | float | tuple[Argument, ...] | None"
"""A kernel's argument. A buffer is a pointer, None a null pointer, and a tuple a structure."""
NO_FLOATS = (None, 0, 0)
THREADS = 256
WARP = 32


@dataclass(frozen=True)
class Launch:
    kernel: str
    grid: tuple[int, ...]
    threads: int
    shared_bytes: int
    arguments: list[bytes]


class Program:
    """Work on up to `positions` positions of a sequence. Each run says where they start, and how many."""

    def __init__(self, device: Device, positions: int) -> None:
        self.device, self.positions = device, positions
        self.launches: list[Launch] = []
        self._span = device.zeros(1, 2, np.int32)
        self._used: set[Memory] = set()
        self._spare: dict[object, list[Buffer]] = defaultdict(list)
        self._graph: Any = None

    def temporary(self, rows: int, width: int, dtype: DTypeLike = np.float32) -> Buffer:
        """Returns a buffer for a kernel to fill. Once it is dropped, later launches reuse its memory."""
        spare = self._spare[rows, width, np.dtype(dtype)]
        whole = spare.pop() if spare else self.device.zeros(rows, width, dtype)
        weakref.finalize(buffer := replace(whole), spare.append, whole).atexit = False
        return buffer

    def rows_of(self, buffer: Buffer) -> Argument:
        """Returns the kernels' structure `Rows`, for a buffer with a whole number of rows a position."""
        return self._span, buffer.rows // self.positions

    def launch(
        self, kernel: str, grid: tuple[int, ...], threads: int, *arguments: Argument, shared_bytes: int = 0
    ) -> None:
        assert not self._graph
        packed = [self._pack(each)[0] for each in arguments]
        self.launches.append(Launch(kernel, grid, threads, shared_bytes, packed))

    def finish(self) -> None:
        """Makes the graph, in which each launch follows the last."""
        call, types = self.device.call, driver.bindings()
        graph = call("cuGraphCreate", 0)
        try:
            nodes = [self._add_node(graph, launch) for launch in self.launches]
            edge = types.CUgraphEdgeData()
            if self.device.overlaps_kernels:
                edge.from_port = types.CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC
                edge.type = types.CUgraphDependencyType.CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC
            for earlier, later in pairwise(nodes):
                call("cuGraphAddDependencies", graph, [earlier], [later], [edge], 1)
            self._graph = call("cuGraphInstantiate", graph, 0)
        finally:
            call("cuGraphDestroy", graph)
        self.device.release_with(self, "cuGraphExecDestroy", self._graph)
        call("cuGraphUpload", self._graph, self.device.stream)

    def run(self, start: int = 0, count: int = 1) -> None:
        """Starts the finished graph. Reading a buffer waits for it."""
        assert 0 < count <= self.positions
        self._span.write([start, count])
        self.device.call("cuGraphLaunch", self._graph, self.device.stream)

    def _add_node(self, graph: Any, launch: Launch) -> Any:
        node = driver.bindings().CUDA_KERNEL_NODE_PARAMS()
        node.func, node.sharedMemBytes = self.device.kernel(launch.kernel), launch.shared_bytes
        node.gridDimX, node.gridDimY, node.gridDimZ = (*launch.grid, 1, 1)[:3]
        node.blockDimX, node.blockDimY, node.blockDimZ = launch.threads, 1, 1
        pointers = (ctypes.c_char_p * len(launch.arguments))(*launch.arguments)
        node.kernelParams = ctypes.addressof(pointers)
        return self.device.call("cuGraphAddKernelNode", graph, None, 0, node)

    def _pack(self, argument: Argument) -> tuple[bytes, int]:
        """Returns the argument as C lays it out, and its alignment."""
        if isinstance(argument, tuple):
            fields, content = [self._pack(each) for each in argument], b""
            for field, alignment in fields:
                content += bytes(-len(content) % alignment) + field
            alignment = max(alignment for _, alignment in fields)
            return content + bytes(-len(content) % alignment), alignment
        if isinstance(argument, Buffer):
            self._used.add(argument.memory)
            return struct.pack("Q", argument.address), 8
        if argument is None:
            return bytes(8), 8
        return struct.pack("f" if isinstance(argument, float) else "i", argument), 4


def ceil_divide(count: int, size: int) -> int:
    return -(-count // size)


def power_of_two(least: int) -> int:
    """Returns the smallest power of two that is not below `least`."""
    return 1 << (least - 1).bit_length()
