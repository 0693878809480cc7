"""Reading a checkpoint that PyTorch saved, in its zip format or the older one, without running its code."""

import io
import math
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from voicedesk.runtime.convert.checkpoint import Checkpoint, CheckpointError
from voicedesk.runtime.convert.unpickling import PickleError, Storage, View, unpickle

_MAX_INDEX = 8 << 20  # bytes of pickle, or of a zip's directory
_MAX_TENSOR = 1 << 30  # bytes
_MAX_ENTRIES = 50_000
_MAX_NAME = 500
_OLD_MAGIC, _OLD_VERSION = 0x1950A86A20F9469CFC6C, 1001
_ZIP_MAGIC = b"PK\x03\x04"
_ZIP_HEADER = struct.Struct("<4s22xHH")  # magic, and the lengths of the name and the extra field

_Extents = dict[str, range]
"""Where in the file the bytes of each storage lie."""


class TorchCheckpoint(Checkpoint):
    """A PyTorch file, whose tensors are read one at a time. Nested dictionaries give dotted names."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            with _IndexFile(io.FileIO(path)) as file:
                read_index = _read_zip if file.peek(4).startswith(_ZIP_MAGIC) else _read_old
                contents, self._extents = read_index(file)
            self._views = _tensors_in(contents)
            size = path.stat().st_size
            for name, view in self._views.items():
                _require_inside(name, view, self._extents.get(view.storage.key), size)
        except PickleError as error:
            raise self._refusal(str(error)) from error
        self._files = dict.fromkeys(self._views, path)
        self.unread = set(self._views)

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: view.shape for name, view in self._views.items()}

    def _load(self, name: str) -> NDArray[Any]:
        view = self._views[name]
        dtype, span = view.storage.dtype, _span(view)
        if span * dtype.itemsize > _MAX_TENSOR:
            raise self._refusal(f"the tensor {name!a} is too large")
        start = self._extents[view.storage.key].start + view.offset * dtype.itemsize
        values = np.fromfile(self._path, dtype, span, offset=start)
        if len(values) < span:
            raise self._refusal("it is cut short")
        strides = [stride * dtype.itemsize for stride in view.strides]
        return np.asarray(np.ndarray(view.shape, dtype, values, strides=strides), order="C")

    def _refusal(self, reason: str) -> CheckpointError:
        return CheckpointError(
            f"{self._path.name} cannot be used: {reason}. Download it again from its maker."
        )


class _IndexFile(io.BufferedReader):
    """A reader that refuses large reads, so that a damaged length cannot exhaust memory."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > _MAX_INDEX:
            raise PickleError("its list of tensors is too large")
        return super().read(size)


def _read_zip(file: BinaryIO) -> tuple[object, _Extents]:
    try:
        entries = zipfile.ZipFile(file).infolist()
        # All lie in one folder, whose name varies.
        members = {entry.filename.partition("/")[2]: _extent(file, entry) for entry in entries}
    except (
        zipfile.BadZipFile,
        NotImplementedError,
        ValueError,
        OverflowError,
        OSError,
        struct.error,
    ) as error:
        raise PickleError("its archive is damaged or cut short") from error
    if "data.pkl" not in members:
        raise PickleError("it is not a PyTorch checkpoint")
    if "byteorder" in members and _bytes_at(file, members["byteorder"]) != b"little":
        raise PickleError("its numbers are not little-endian")
    contents = unpickle(io.BytesIO(_bytes_at(file, members["data.pkl"])))
    return contents, {name.removeprefix("data/"): extent for name, extent in members.items()}


def _extent(file: BinaryIO, entry: zipfile.ZipInfo) -> range:
    if entry.compress_type != zipfile.ZIP_STORED:
        raise PickleError(f"{entry.filename[:80]!a} in it is compressed, which PyTorch never does")
    file.seek(entry.header_offset)
    magic, *lengths = _ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size))
    if magic != _ZIP_MAGIC:
        raise zipfile.BadZipFile(entry.filename)
    start = file.tell() + sum(lengths)
    return range(start, start + entry.file_size)


def _bytes_at(file: BinaryIO, extent: range) -> bytes:
    file.seek(extent.start)
    return file.read(extent.stop - extent.start)


def _read_old(file: BinaryIO) -> tuple[object, _Extents]:
    """Reads the old format: five pickles in a row, then each storage after a count of its elements."""
    head = io.BytesIO(file.read(_MAX_INDEX))
    if (
        not head.getvalue().startswith(b"\x80")
        or unpickle(head) != _OLD_MAGIC
        or unpickle(head) != _OLD_VERSION
    ):
        raise PickleError("it is not a PyTorch checkpoint")
    _system, contents, keys = unpickle(head), unpickle(head), unpickle(head)
    storages: dict[str, Storage] = {view.storage.key: view.storage for view in _tensors_in(contents).values()}
    if not isinstance(keys, list) or not all(isinstance(key, str) and key in storages for key in keys):
        raise PickleError("its list of storages does not match its tensors")
    extents, position = {}, head.tell()
    for key in keys:
        count = _bytes_at(file, range(position, position + 8))
        if count != storages[key].count.to_bytes(8, "little"):
            raise PickleError("its data is damaged or cut short")
        extents[key] = range(position + 8, position + 8 + storages[key].count * storages[key].dtype.itemsize)
        position = extents[key].stop
    return contents, extents


def _tensors_in(contents: object) -> dict[str, View]:
    """Returns the tensors by dotted name. The walk has a limit, since containers may hold themselves."""
    views, waiting = {}, [("", contents)]
    for name, value in waiting:
        if isinstance(value, View):
            views[name] = value
        for key, item in _items(value):
            waiting.append((f"{name}.{key}" if name else str(key), item))
            if len(waiting) > _MAX_ENTRIES or len(waiting[-1][0]) > _MAX_NAME:
                raise PickleError("its containers are too many or too deep")
    if unprintable := [name for name in views if not name.isprintable()]:
        raise PickleError(f"a tensor is called {unprintable[0][:80]!a}")
    return views


def _items(value: object) -> Iterator[tuple[object, object]]:
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list | tuple):
        yield from enumerate(value)


def _require_inside(name: str, view: View, extent: range | None, file_size: int) -> None:
    storage = view.storage
    if extent is None or extent.stop > file_size or len(extent) < storage.count * storage.dtype.itemsize:
        raise PickleError(f"the data of the tensor {name!a} is missing or cut short")
    # Strides of zero could make a huge tensor of one stored number.
    repeats = math.prod(size or 1 for size in view.shape) > (_span(view) or _MAX_TENSOR)
    if repeats or view.offset + _span(view) > storage.count:
        raise PickleError(f"the tensor {name!a} does not lie inside its storage")


def _span(view: View) -> int:
    """Counts the stored elements from the view's first to its last."""
    if 0 in view.shape:
        return 0
    return 1 + sum((size - 1) * stride for size, stride in zip(view.shape, view.strides, strict=True))
