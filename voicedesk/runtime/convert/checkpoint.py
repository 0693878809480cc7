"""Reading a published checkpoint, a piece at a time."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray
from safetensors import SafetensorError, safe_open

from voicedesk.errors import VoicedeskError
from voicedesk.runtime.convert.quantise import FourBitBlocks

Floats = NDArray[np.float32]

_FLOAT8 = ml_dtypes.float8_e4m3fn
_FLOAT8_VALUES: Floats = np.arange(256, dtype=np.uint8).view(_FLOAT8).astype(np.float32)
_TYPES: dict[str, DTypeLike] = {
    "F64": np.float64,
    "F32": np.float32,
    "F16": np.float16,
    "BF16": ml_dtypes.bfloat16,
    "F8_E4M3": _FLOAT8,
    "I64": np.int64,
    "I32": np.int32,
}


class _Place(NamedTuple):
    kind: str
    shape: list[int]
    offset: int


class CheckpointError(VoicedeskError):
    pass


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def require_settings(config: dict[str, Any], **supported: object) -> None:
    """Raises unless `config` has these values. Ignoring one would give a model that is quietly wrong."""
    for key, value in supported.items():
        if config.get(key) != value:
            raise CheckpointError(
                f"config.json sets {key} to {config.get(key)}. Use a model in which it is {value}."
            )


class Checkpoint:
    """The tensors of every safetensors file in a folder."""

    def __init__(self, folder: Path) -> None:
        self._files: dict[str, Path] = {}
        self._places: dict[str, _Place] = {}
        for path in sorted(folder.glob("[!.]*.safetensors")):
            places = _read_header(path)
            self._places |= places
            self._files |= dict.fromkeys(places, path)
        self.unread = set(self._files)

    def read(self, name: str, *shape: int) -> Floats:
        """Returns the tensor as float32, checked against `shape`."""
        tensor = self.read_stored(name, *shape)
        if tensor.dtype == _FLOAT8:  # several times faster than a cast
            return np.take(_FLOAT8_VALUES, tensor.view(np.uint8))
        return tensor.astype(np.float32, copy=False)

    def read_stored(self, name: str, *shape: int) -> NDArray[Any]:
        """Returns the tensor in the file's own type, checked against `shape`."""
        self._require(name)
        tensor = self._load(name)
        if tensor.shape != shape:
            raise CheckpointError(
                f"{name} in {self._files[name].name} has shape {tensor.shape}, "
                f"but this model needs {shape}. Use the files of one model."
            )
        self.unread.discard(name)
        return tensor

    def read_blocks(self, shapes: Mapping[str, tuple[int, int]]) -> FourBitBlocks | None:
        """Returns the matrices one above the other, if all are stored in 4-bit blocks that can be kept."""
        return None

    def shape(self, name: str) -> tuple[int, ...]:
        self._require(name)
        return tuple(self._places[name].shape)

    def spent_files(self) -> set[str]:
        """Returns the names of the files in which nothing is left to read."""
        return {path.name for path in set(self._files.values()) - {self._files[name] for name in self.unread}}

    def _require(self, name: str) -> None:
        if name not in self._files:
            files = sorted({path.name for path in self._files.values()})
            where = f"{files[0]} to {files[-1]}" if len(files) > 1 else "".join(files)
            raise CheckpointError(
                f"The checkpoint ({where}) has no tensor {name}. It is not this kind of model."
            )

    def _load(self, name: str) -> NDArray[Any]:
        # Read, not mapped, since a mapping would grow to the file's size.
        path, (kind, shape, offset) = self._files[name], self._places[name]
        if kind not in _TYPES:
            raise CheckpointError(
                f"{name} in {path.name} has the unknown type {kind}. Use the maker's files."
            )
        return np.fromfile(path, _TYPES[kind], math.prod(shape), offset=offset).reshape(shape)

    def require_all_read(self, *, ignoring: tuple[str, ...] = ()) -> None:
        """Raises if a tensor is unread, since skipping one would give a model that is quietly wrong."""
        if left := sorted(name for name in self.unread if not name.endswith(ignoring)):
            raise CheckpointError(
                f"The checkpoint has {len(left)} tensors that this engine does not know, "
                f"such as {left[0]}. It is not this kind of model."
            )


def _read_header(path: Path) -> dict[str, _Place]:
    """Returns where each tensor lies.

    The library checks the file, but cannot give 8-bit floats, and parses the header at every opening.
    """
    try:
        with safe_open(path, "numpy"):
            pass
    except SafetensorError as error:
        raise CheckpointError(f"{path.name} is damaged ({error}). Download it again.") from error
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        return {
            name: _Place(entry["dtype"], entry["shape"], file.tell() + entry["data_offsets"][0])
            for name, entry in header.items()
            if name != "__metadata__"
        }
