"""Arithmetic expressions as trees: parsing signs into one, working it out, and saying it.

Nothing is handed to `eval`.
"""

import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Context, Decimal, DecimalException, Overflow, localcontext

from voicedesk.skills.slots.numbers import fraction_value, say_fraction

_MAX_FACTORIAL = 400
_PRECISION = Context(prec=60, Emax=999, Emin=-999)


@dataclass(frozen=True)
class Number:
    value: Decimal
    said: str
    is_fraction: bool = False


@dataclass(frozen=True)
class Operation:
    sign: str
    operands: tuple["Expression", ...]


Expression = Number | Operation


class NoValueError(ArithmeticError):
    """An expression has no value. The message ends a sentence that begins with the expression."""


def _divide(number: Decimal, divisor: Decimal) -> Decimal:
    if not divisor:
        raise ZeroDivisionError
    return number / divisor


def _power(base: Decimal, exponent: Decimal) -> Decimal:
    return _divide(Decimal(1), base**-exponent) if exponent < 0 else base**exponent


def _remainder(number: Decimal, divisor: Decimal) -> Decimal:
    return number - divisor * math.floor(_divide(number, divisor))


def _cube_root(number: Decimal) -> Decimal:
    return (abs(number) ** (Decimal(1) / 3)).normalize(Context(prec=40)).copy_sign(number)


def _factorial(number: Decimal) -> Decimal:
    if number > _MAX_FACTORIAL:
        raise Overflow
    if number < 0 or number % 1:
        raise DecimalException
    return Decimal(math.factorial(int(number)))


_OPERATIONS: dict[str, tuple[str, Callable[..., Decimal]]] = {
    "+": ("{} plus {}", lambda a, b: a + b),
    "-": ("{} minus {}", lambda a, b: a - b),
    "+%": ("{} plus {}", lambda a, share: a * (1 + share)),  # as on a calculator: 80 plus 10 % is 88
    "-%": ("{} minus {}", lambda a, share: a * (1 - share)),
    "~": ("the difference between {} and {}", lambda a, b: abs(a - b)),
    "*": ("{} times {}", lambda a, b: a * b),
    "of": ("{} of {}", lambda a, b: a * b),
    "/": ("{} divided by {}", _divide),
    "mod": ("{} mod {}", _remainder),
    "^": ("{} to the power of {}", _power),
    "squared": ("{} squared", lambda a: a**2),
    "cubed": ("{} cubed", lambda a: a**3),
    "%": ("{} percent", lambda a: a / 100),
    "!": ("{} factorial", _factorial),
    "negative": ("minus {}", lambda a: -a),
    "double": ("double {}", lambda a: 2 * a),
    "triple": ("triple {}", lambda a: 3 * a),
    "√": ("the square root of {}", lambda a: a.sqrt()),
    "∛": ("the cube root of {}", _cube_root),
    "()": ("({})", lambda a: a),
}


def evaluate(expression: Expression) -> Decimal:
    """Returns the value to 60 digits. Raises `NoValueError` if there is none."""

    def value(node: Expression) -> Decimal:
        return (
            node.value if isinstance(node, Number) else _OPERATIONS[node.sign][1](*map(value, node.operands))
        )

    try:
        with localcontext(_PRECISION):
            return value(expression)
    except Overflow:
        raise NoValueError("is too large for me to work out") from None
    except ZeroDivisionError:
        raise NoValueError("has no answer, since nothing can be divided by zero") from None
    except DecimalException:
        raise NoValueError("has no answer among the real numbers") from None


def say(expression: Expression) -> str:
    if isinstance(expression, Number):
        return expression.said
    return _OPERATIONS[expression.sign][0].format(*map(say, expression.operands))


def parse(signs: list[str], names: Mapping[str, Expression]) -> Expression | None:
    """Returns the tree of a list of numbers and signs, or None. `names` are words that stand for a value."""
    parser = _Parser(signs, names)
    try:
        tree = parser.sum()
    except (ValueError, IndexError):
        return None
    return None if parser.signs else tree


class _Parser:
    """Recursive descent, with a method for each level of precedence."""

    def __init__(self, signs: list[str], names: Mapping[str, Expression]) -> None:
        self.signs, self._names = deque(signs), names

    def sum(self) -> Expression:
        tree = self._product()
        while sign := self._accept("+", "-", "~"):
            term = self._product()
            is_share = sign != "~" and _is(term, "%") and not _is(tree, "%")
            tree = Operation(sign + "%" * is_share, (tree, term))
        return tree

    def _product(self) -> Expression:
        tree = self._factor()
        while sign := self._accept("*", "/", "mod") or "*" * (bool(self.signs) and self.signs[0] == "("):
            tree = Operation(sign, (tree, self._factor()))
        return tree

    def _factor(self) -> Expression:
        if sign := self._accept("-", "double", "triple", "√", "∛"):
            return Operation("negative" if sign == "-" else sign, (self._factor(),))
        tree = self._atom()
        while sign := self._accept("%", "!", "squared", "cubed"):
            tree = Operation(sign, (tree,))
        is_share = _is(tree, "%") or (isinstance(tree, Number) and tree.is_fraction)
        if sign := self._accept("^") or (self._accept("of") if is_share else ""):
            return Operation(sign, (tree, self._factor()))
        return tree

    def _atom(self) -> Expression:
        if self._accept("("):
            tree = self.sum()
            if not self._accept(")"):
                raise ValueError("an open bracket")
            return Operation("()", (tree,))
        if (word := self.signs.popleft()) in self._names:
            return self._names[word]
        if (value := fraction_value(word)) is None and word.endswith("/0"):  # it is for `evaluate` to refuse
            self.signs.extendleft(["0", "/", word.removesuffix("/0")])
            return self._atom()
        if value is None:
            raise ValueError(word)
        said = word.replace("+", " and ")
        if "/" in word and word.endswith(f"/{value.denominator}") and (value < 1 or "+" in word):
            said = say_fraction(value) or said
        return Number(_PRECISION.divide(value.numerator, value.denominator), said, "/" in word)

    def _accept(self, *wanted: str) -> str:
        return self.signs.popleft() if self.signs and self.signs[0] in wanted else ""


def _is(tree: Expression, sign: str) -> bool:
    return isinstance(tree, Operation) and tree.sign == sign
