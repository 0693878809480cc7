"""Writes checkpoints as torch.save does, without torch."""

import io
import pickle
import struct
import zipfile
from dataclasses import dataclass

import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np

STORAGES = {"float32": "Float", "float16": "Half", "bfloat16": "BFloat16", "int64": "Long", "bool": "Bool"}
OLD_MAGIC, OLD_VERSION = 0x1950A86A20F9469CFC6C, 1001


@dataclass
class Strided:
    """A tensor that views a flat array in any way, even a wrong one."""

    storage: np.ndarray
    offset: int
    shape: tuple
    strides: tuple


@dataclass
class Call:
    """What unpickling would call: a dotted name and its arguments."""

    name: str
    arguments: tuple = ()


def write_pickle(path, contents, *, old=False):
    """`contents` is nested dictionaries of arrays. `old` is the format from before PyTorch 1.6."""
    storages = []
    program = b"\x80\x02" + _pickled(contents, storages, old) + pickle.STOP
    if old:
        with path.open("wb") as file:
            for header in (OLD_MAGIC, OLD_VERSION, {"protocol_version": OLD_VERSION, "little_endian": True}):
                pickle.dump(header, file, 2)
            file.write(program)
            pickle.dump([str(key) for key in range(len(storages))], file, 2)
            for storage in storages:
                file.write(struct.pack("<q", storage.size) + storage.tobytes())
    else:
        write_archive(path, program, storages)
    return path


def write_archive(path, program, storages=()):
    """The zip format, around a pickle's bytes."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo("archive/data.pkl"), program)
        archive.writestr(zipfile.ZipInfo("archive/byteorder"), "little")
        for key, storage in enumerate(storages):
            archive.writestr(zipfile.ZipInfo(f"archive/data/{key}"), storage.tobytes())
        archive.writestr(zipfile.ZipInfo("archive/version"), "3\n")
    return path


def _pickled(value, storages, old):
    def each(*values):
        return b"".join(_pickled(item, storages, old) for item in values)

    match value:
        case np.ndarray():
            strides = tuple(int(np.prod(value.shape[axis + 1 :])) for axis in range(value.ndim))
            return each(Strided(value, 0, value.shape, strides))
        case Strided(storage, offset, shape, strides):
            kind = _global(f"torch.{STORAGES[storage.dtype.name]}Storage")
            identity = each("storage") + kind + each(str(len(storages)), "cpu", storage.size, *[None] * old)
            storages.append(storage)
            stored = pickle.MARK + identity + pickle.TUPLE + pickle.BINPERSID
            arguments = pickle.MARK + stored + each(offset, shape, strides, False, {}) + pickle.TUPLE
            return _global("torch._utils._rebuild_tensor_v2") + arguments + pickle.REDUCE
        case Call(name, arguments):
            return _global(name) + each(arguments) + pickle.REDUCE
        case dict():
            items = b"".join(each(*item) for item in value.items())
            return each(Call("collections.OrderedDict")) + pickle.MARK + items + pickle.SETITEMS
        case tuple():
            return pickle.MARK + each(*value) + pickle.TUPLE
    pickler = pickle.Pickler(plain := io.BytesIO(), 2)
    pickler.fast = True  # no memo, whose numbers would clash
    pickler.dump(value)
    return plain.getvalue()[2:-1]


def _global(dotted):
    module, _, name = dotted.rpartition(".")
    return pickle.GLOBAL + f"{module}\n{name}\n".encode()
