"""Installed weights: one file of tensors and an index. Graphs are made from them at load."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from numpy.typing import NDArray

from voicedesk.errors import VoicedeskError
from voicedesk.runtime.convert import gptq, quantise
from voicedesk.runtime.convert.quantise import FLOAT, FourBitBlocks, Precision
from voicedesk.runtime.convert.resume import DATA_FILE as DATA_FILE
from voicedesk.runtime.convert.resume import ConversionState

FORMAT = 2  # 1 had no rotated matrices
_INDEX_FILE = "weights.json"
_ALIGNMENT = 64


@dataclass(frozen=True)
class Tensor:
    """A tensor's place in the data file. `offset` and `length` are in bytes."""

    dtype: str
    shape: list[int]
    offset: int
    length: int


@dataclass(frozen=True)
class Matrix:
    """A linear layer. Its tensors are NAME.weight, NAME.scales if quantised, and NAME.bias if it has one."""

    outputs: int
    inputs: int
    bits: int
    block: int
    rotation: int = 0


class WeightWriter:
    """Appends each tensor as it comes, so that a model never has to fit in memory."""

    def __init__(self, folder: Path, after: ConversionState | None = None) -> None:
        """`after` describes what an earlier writer left in the folder, to be kept."""
        kept = after or ConversionState()
        self._folder = folder
        self._data = (folder / DATA_FILE).open("r+b" if kept.size_bytes else "wb")
        self._data.truncate(self._data.seek(kept.size_bytes))
        self._tensors = {name: Tensor(**entry) for name, entry in kept.index.get("tensors", {}).items()}
        self._matrices = {name: Matrix(**entry) for name, entry in kept.index.get("matrices", {}).items()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._data.close()
        self._write_index()

    @contextmanager
    def so_far(self) -> Iterator["Weights"]:
        """Opens what has been added for reading. On Windows, no session can share the file with a writer."""
        self._data.close()
        self._write_index()
        yield Weights(self._folder)
        self._data = (self._folder / DATA_FILE).open("ab")

    def sync(self) -> tuple[dict[str, Any], int]:
        """Returns the index and size of what has been added, once that would survive a power cut."""
        self._data.flush()
        os.fsync(self._data.fileno())
        return self._index(), self._data.tell()

    def add(self, name: str, array: NDArray[Any]) -> None:
        self._data.write(bytes(-self._data.tell() % _ALIGNMENT))
        self._tensors[name] = Tensor(array.dtype.name, list(array.shape), self._data.tell(), array.nbytes)
        self._data.write(np.ascontiguousarray(array).view(np.uint8).data)

    def add_matrix(
        self,
        name: str,
        matrix: NDArray[np.float32],
        precision: Precision,
        bias: NDArray[np.float32] | None = None,
        hessian: gptq.Hessian | None = None,
    ) -> None:
        """Quantises and adds a linear layer. `matrix` is [outputs, inputs], as checkpoints store it.

        With the `hessian` of its inputs it is rounded by GPTQ, and otherwise to the nearest codes.
        """
        outputs, inputs = matrix.shape
        self._matrices[name] = Matrix(outputs, inputs, precision.bits, precision.block, precision.rotation)
        matrix = quantise.rotated(matrix, precision.rotation)
        if precision == FLOAT:
            self.add(f"{name}.weight", matrix.T)
        else:
            codes, scales = _quantised(matrix, precision, hessian)
            self.add(f"{name}.weight", codes)
            self.add(f"{name}.scales", scales)
        if bias is not None:
            self.add(f"{name}.bias", bias)

    def add_blocks(self, name: str, blocks: FourBitBlocks, bias: NDArray[np.float32] | None = None) -> None:
        """Adds a linear layer without rounding it again. Any offsets become the matrix NAME.offsets."""
        outputs, count, block_bytes = blocks.codes.shape
        self._matrices[name] = Matrix(outputs, count * block_bytes * 2, 4, block_bytes * 2)
        self.add(f"{name}.weight", blocks.codes)
        self.add(f"{name}.scales", blocks.scales)
        if blocks.offsets.any():
            self.add_matrix(f"{name}.offsets", blocks.offsets, FLOAT)
        if bias is not None:
            self.add(f"{name}.bias", bias)

    def _write_index(self) -> None:
        (self._folder / _INDEX_FILE).write_text(json.dumps(self._index(), default=asdict))

    def _index(self) -> dict[str, Any]:
        return {"format": FORMAT, "tensors": self._tensors, "matrices": self._matrices}


def _quantised(
    matrix: NDArray[np.float32], precision: Precision, hessian: gptq.Hessian | None
) -> tuple[NDArray[Any], NDArray[np.float32]]:
    if not precision.block:
        return quantise.per_channel(matrix)
    return gptq.in_blocks(matrix, precision, hessian) if hessian else quantise.in_blocks(matrix, precision)


class Weights:
    """The index of an installed folder."""

    def __init__(self, folder: Path) -> None:
        index = json.loads((folder / _INDEX_FILE).read_bytes())
        if index["format"] > FORMAT:
            raise VoicedeskError("its weights are in a later voicedesk's format")
        self.folder = folder
        self.tensors = {name: Tensor(**entry) for name, entry in index["tensors"].items()}
        self.matrices = {name: Matrix(**entry) for name, entry in index["matrices"].items()}

    def mapped(self, name: str) -> NDArray[Any]:
        """Memory-maps a tensor for the host. Only the pages that it touches take memory."""
        tensor = self.tensors[name]
        return (
            np.asarray(self._bytes[tensor.offset :][: tensor.length]).view(tensor.dtype).reshape(tensor.shape)
        )

    @cached_property
    def _bytes(self) -> NDArray[np.uint8]:
        return np.memmap(self.folder / DATA_FILE, np.uint8, "r")
