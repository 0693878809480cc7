"""Interpreting a PyTorch pickle as plain data. Nothing that it names is imported or called.

Python's own unpickler is not used even with its names restricted: a few bytes can make it reserve gigabytes,
or hash nested tuples until the process dies.
"""

import pickletools
from dataclasses import dataclass
from enum import Enum
from typing import Any, BinaryIO

import ml_dtypes
import numpy as np

_MAX_STEPS = 500_000  # a tensor takes about 30
_MAX_NAME = 300
_MAX_AXES = 8
_MAX_COUNT = 1 << 40


class PickleError(Exception):
    """A refused pickle. The message completes "The file cannot be used: "."""


@dataclass(frozen=True)
class Storage:
    key: str
    dtype: np.dtype[Any]
    count: int


@dataclass(frozen=True)
class View:
    """A tensor. The offset and strides count elements of its storage."""

    storage: Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Maker(Enum):
    DICTIONARY = "collections.OrderedDict"
    TENSOR = "torch._utils._rebuild_tensor_v2"
    PARAMETER = "torch._utils._rebuild_parameter"


_ELEMENTS = {"Float": "<f4", "Double": "<f8", "Half": "<f2", "BFloat16": ml_dtypes.bfloat16, "Bool": "u1"}
_ELEMENTS |= {"Long": "<i8", "Int": "<i4", "Short": "<i2", "Char": "i1", "Byte": "u1"}
_NAMES: dict[str, object] = {maker.value: maker for maker in _Maker}
_NAMES |= {f"torch.{kind}Storage": np.dtype(dtype) for kind, dtype in _ELEMENTS.items()}

_OPCODES = {opcode.code.encode("latin-1"): opcode for opcode in pickletools.opcodes}
_LITERALS = {"BININT", "BININT1", "BININT2", "LONG1", "BINFLOAT", "BINUNICODE", "SHORT_BINUNICODE"}
_WITH_ARGUMENT = _LITERALS | {"PROTO", "FRAME", "BINPUT", "LONG_BINPUT", "BINGET", "LONG_BINGET"}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}


def unpickle(file: BinaryIO) -> object:
    """Reads one pickle, of dictionaries, lists, tuples, numbers, text and `View`s."""
    machine = _Machine()
    try:
        for _ in range(_MAX_STEPS):
            opcode = _OPCODES[file.read(1)]
            if opcode.name == "STOP":
                return machine.stack.pop()
            if opcode.name == "GLOBAL":
                module, name = (file.readline(_MAX_NAME).decode().removesuffix("\n") for _ in range(2))
                machine.stack.append(_named(module, name))
            elif opcode.arg and opcode.name in _WITH_ARGUMENT:
                machine.step(opcode.name, opcode.arg.reader(file))
            else:
                machine.step(opcode.name, None)
    except (LookupError, ValueError) as error:
        raise PickleError("its pickle is damaged or cut short") from error
    raise PickleError("its pickle is too long")


class _Machine:
    def __init__(self) -> None:
        self.stack: list[Any] = []
        self._below_marks: list[list[Any]] = []
        self._memo: dict[int, object] = {}

    def step(self, opcode: str, argument: Any) -> None:
        match opcode:
            case "PROTO" | "FRAME":
                pass
            case "MARK":
                self._below_marks.append(self.stack)
                self.stack = []
            case "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                self._memo[len(self._memo) if argument is None else argument] = self.stack[-1]
            case "APPEND" | "APPENDS":
                items = self._pop(1) if opcode == "APPEND" else self._pop_to_mark()
                self._top(list).extend(items)
            case "SETITEM" | "SETITEMS":
                items = self._pop(2) if opcode == "SETITEM" else self._pop_to_mark()
                self._top(dict).update(zip(map(_key, items[::2]), items[1::2], strict=True))
            case "BUILD":  # a state dictionary's attributes, which hold only its layers' versions
                self._pop(1)
                self._top(dict)
            case _:
                value = self._value(opcode, argument)
                self.stack.append(value)

    def _value(self, opcode: str, argument: Any) -> object:
        match opcode:
            case _ if opcode in _LITERALS:
                return argument
            case _ if opcode in _CONSTANTS:
                return _CONSTANTS[opcode]
            case "BINGET" | "LONG_BINGET":
                return self._memo[argument]
            case "EMPTY_DICT":
                return {}
            case "EMPTY_LIST":
                return []
            case "TUPLE":
                return tuple(self._pop_to_mark())
            case "TUPLE1" | "TUPLE2" | "TUPLE3":
                return tuple(self._pop(int(opcode[-1])))
            case "STACK_GLOBAL":
                return _named(*map(_key, self._pop(2)))
            case "BINPERSID":
                return _storage(*self._pop(1))
            case "REDUCE":
                return _made(*self._pop(2))
        raise PickleError(f"its pickle uses {opcode}, which tensors and their containers do not need")

    def _pop(self, count: int) -> list[Any]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def _pop_to_mark(self) -> list[Any]:
        items, self.stack = self.stack, self._below_marks.pop()
        return items

    def _top(self, kind: type) -> Any:
        if not isinstance(self.stack[-1], kind):
            raise ValueError(f"not a {kind.__name__}")
        return self.stack[-1]


def _named(module: str, name: str) -> object:
    if (dotted := f"{module}.{name}") not in _NAMES:
        raise PickleError(
            f"its pickle names {dotted[:80]!a}, which is not a tensor or a container of tensors"
        )
    return _NAMES[dotted]


def _key(value: object) -> str:
    if not isinstance(value, str | int) or len(key := str(value)) > _MAX_NAME:
        raise ValueError("not a name")
    return key


def _storage(identity: object) -> Storage:
    match identity:  # the old format adds a None
        case ("storage", np.dtype() as dtype, key, _, count, *_) if identity[5:] in ((), (None,)):
            return Storage(_key(key), dtype, *_counts((count,)))
    raise ValueError("not a storage")


def _made(maker: object, arguments: object) -> object:
    match maker, arguments:
        case _Maker.DICTIONARY, ():
            return {}
        case _Maker.PARAMETER, (View() as view, _, _):
            return view
        case _Maker.TENSOR, (Storage() as storage, offset, tuple(shape), tuple(strides), _, _):
            if len(shape) == len(strides) <= _MAX_AXES:
                return View(storage, _counts((offset,))[0], _counts(shape), _counts(strides))
    raise ValueError("not a tensor or a container")


def _counts(values: tuple[Any, ...]) -> tuple[int, ...]:
    if not all(type(value) is int and 0 <= value < _MAX_COUNT for value in values):
        raise ValueError("not a size")
    return values
