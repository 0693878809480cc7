"""The metadata and the tensor list of a GGUF file, which may come in several parts."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gguf import GGMLQuantizationType, GGUFReader, GGUFValueType, ReaderTensor
from numpy.typing import NDArray

from voicedesk.runtime.convert.checkpoint import CheckpointError

_ARRAY_HEADER, _LENGTH = struct.Struct("<IQ"), struct.Struct("<Q")
_MAX_STRINGS = 10_000_000


class GgufError(CheckpointError):
    pass


@dataclass(frozen=True)
class StoredTensor:
    """A tensor's place in a file. `shape` is in numpy's order."""

    path: Path
    type: GGMLQuantizationType
    shape: tuple[int, ...]
    offset: int
    size_bytes: int

    def rows(self) -> NDArray[np.uint8]:
        """Reads the bytes of each row. They are not mapped, since a mapping would grow to the file's size."""
        return np.fromfile(self.path, np.uint8, self.size_bytes, offset=self.offset).reshape(
            *self.shape[:-1], -1
        )


class GgufFile:
    """A model's metadata by key, and its tensors by llama.cpp's names."""

    def __init__(self, parts: Sequence[Path]) -> None:
        self.name = parts[0].name
        headers = [_read_header(path) for path in parts]
        self.metadata = headers[0][0]
        self.tensors = {name: tensor for _, tensors in headers for name, tensor in tensors.items()}
        if (self.metadata.get("split.count") or 1) != len(parts) or any(
            metadata.get("split.no", number) != number for number, (metadata, _) in enumerate(headers)
        ):
            raise self.refusal(
                "is one part of a split model",
                "Put all the parts in one folder, under names that end like -00001-of-00003.gguf.",
            )

    def require(self, key: str) -> Any:
        if key not in self.metadata:
            raise self.refusal(f"does not state {key}", "Get a file made by a recent llama.cpp.")
        return self.metadata[key]

    def refusal(self, what: str, advice: str = "") -> GgufError:
        """Returns an error that names this file. `what` completes its first sentence."""
        elsewhere = "Run it in Ollama, LM Studio or llama.cpp, and give voicedesk that program's address."
        return GgufError(f"{self.name} {what}. {advice or elsewhere}")


def _read_header(path: Path) -> tuple[dict[str, Any], dict[str, StoredTensor]]:
    def stored(tensor: ReaderTensor) -> StoredTensor:
        shape = tuple(reversed(tensor.shape.tolist()))
        return StoredTensor(path, tensor.tensor_type, shape, tensor.data_offset, tensor.n_bytes)

    try:
        with np.errstate(over="raise"):
            reader = _Reader(path)
        metadata = {
            key: field.parts[-1].tolist() if field.types[0] == GGUFValueType.ARRAY else field.contents()
            for key, field in reader.fields.items()
        }
    except (ValueError, LookupError, ArithmeticError, struct.error) as error:
        raise GgufError(
            f"{path.name} is cut short or damaged, or is in a form of GGUF that voicedesk cannot read. "
            "Download it again, or choose another quantisation, such as Q4_K_M."
        ) from error
    return metadata, {tensor.name: stored(tensor) for tensor in reader.tensors}


class _Reader(GGUFReader):
    """Reads each array as one part.

    The library makes two views of the file for every item, which takes long for a vocabulary, and it does
    not stop at the end of a file that is cut short.
    """

    def _get_field_parts(
        self, orig_offs: int, raw_type: int
    ) -> tuple[int, list[NDArray[Any]], list[int], list[GGUFValueType]]:
        if self.byte_order != "I":
            raise ValueError("big-endian")
        if raw_type != GGUFValueType.ARRAY:
            return super()._get_field_parts(orig_offs, raw_type)
        item_type, count = _ARRAY_HEADER.unpack_from(self.data.data, orig_offs)
        start = orig_offs + _ARRAY_HEADER.size
        if item_type == GGUFValueType.STRING:
            items, end = _read_strings(self.data.data, start, count)
        else:
            items = np.frombuffer(self.data, self.gguf_scalar_to_np[item_type], count, start)
            end = start + items.nbytes
        return end - orig_offs, [items], [0], [GGUFValueType.ARRAY, GGUFValueType(item_type)]


def _read_strings(data: memoryview, offset: int, count: int) -> tuple[NDArray[Any], int]:
    """Returns the strings, and the offset at which they end."""
    if count > _MAX_STRINGS:
        raise ValueError("too many strings")
    strings = []
    for _ in range(count):
        start = offset + _LENGTH.size
        offset = start + _LENGTH.unpack_from(data, offset)[0]
        strings.append(str(data[start:offset], "utf-8"))
    return np.array(strings, object), offset
