"""Parsing arithmetic in words or signs, by recursive descent. Nothing is handed to `eval`."""

import math
import re
from collections import deque
from dataclasses import dataclass
from decimal import Context, Decimal, DecimalException, Overflow, localcontext

from voicedesk.skills.skill import Slot, Span
from voicedesk.skills.slots.numbers import ANY_NUMBER, NUMBER, in_digits

_N = rf"((?:(?:minus|negative|-) )?{NUMBER})"
_REWORDINGS = [
    (re.compile(rf"(?<!\S)(?:{pattern})(?!\S)"), signs)
    for pattern, signs in {
        r"[$€£]|dollars?|euros?|pounds?|bucks": "",
        r"per ?cent": "%",
        rf"(?:the )?sum of {_N} and {_N}|add {_N} (?:and|to) {_N}(?: together)?": r"\1\3 + \2\4",
        rf"{_N} and {_N} (?:added(?: up)?|put|summed) together|{_N} and {_N} added(?: up)?": r"\1\3 + \2\4",
        rf"{_N} and {_N} multiplied(?: together)?|times {_N} by {_N}": r"\1\3 * \2\4",
        rf"{_N} times by {_N}": r"\1 * \2",
        rf"{_N} divided into {_N}(?: equal)? (?:parts|groups|shares)": r"\1 / \2",
        rf"{_N} (?:bill )?at {_N} %": r"\2 % of \1",
        rf"(?:the )?product of {_N} and {_N}"
        rf"|multiply {_N} (?:by|and|with) {_N}(?: together)?": r"\1\3 * \2\4",
        rf"(?:the )?difference between {_N} and {_N}": r"\1 ~ \2",
        rf"(?:subtract|take|take away) {_N} (?:away )?from {_N}": r"\2 - \1",
        rf"(?:divide|split) {_N} (?:by|into|between|among) {_N}(?: people| ways| friends)?": r"\1 / \2",
        rf"(?:split )?{_N} (?:split )?{_N} ways": r"\1 / \2",
        rf"(?:the )?remainder (?:when|of|if) (?:you divide )?{_N} (?:is )?(?:divided )?by {_N}": r"\1 mod \2",
        rf"(?:take |knock |an? |the )?{_N} % (?:off(?: of)?|discount on|less than|from) {_N}": r"\2 - \1 %",
        rf"(?:an? |the )?{_N} % (?:tip|tax|interest)(?: be)? (?:on|for|of)(?: an?)? "
        rf"{_N}(?: bill)?": r"\1 % of \2",
        rf"{_N} (?:with|after|at)(?: an?)? {_N} % (?:discount|off)": r"\1 - \2 %",
        rf"{_N} (?:with|plus)(?: an?)? {_N} % (?:tip|tax|vat|added|on top)(?: added)?": r"\1 + \2 %",
        rf"{_N} % (?:more than|on top of) {_N}": r"\2 + \1 %",
        rf"{_N} (?:less than|subtracted from) {_N}": r"\2 - \1",
        rf"(?:raise|take) {_N} to the": r"\1 to the",
        rf"square {_N}": r"\1 ^ 2",
        rf"halve {_N}": r"half \1",
        rf"{_N} doubled": r"double \1",
        rf"add {_N} % to {_N}": r"\2 + \1 %",
        rf"increase {_N} by {_N}": r"\1 + \2",
        rf"(?:decrease|reduce) {_N} by {_N}": r"\1 - \2",
        r"(?:1 |a )?half(?: of)?(?= \d)": "half",
        r"(?:1|an?) (third|quarter|fifth|tenth) of": r"1 \1s",
        r"(thirds|quarters|fifths|tenths) of": r"\1",
        r"(\d+) and a half": r"\1.5",
        r"(?:the )?(?:square root|root|sqrt|√)(?: of)?": "√",
        r"(?:the )?cube √": "∛",
        r"(?:raised )?to the power(?: of)?|raised to|\* \*": "^",
        r"(?:raised )?to the (\d+)(?:st|nd|rd|th)(?: power)?": r"^ \1",
        r"(?<=\d )to the (\d+)$": r"^ \1",
        r"(?:the )?square of (\S+)|(\S+) squared": r"\1\2 ^ 2",
        r"cubed": "^ 3",
        r"(?:the )?factorial of (\S+)|(\S+) factorial": r"\1\2 !",
        r"(\d+ / \d+) of": r"\1 *",
        r"times|multipl(?:y|ied) (?:by|with)|lots of|x|×": "*",
        r"divided? (?:by|between|among)|(?:split|shared) (?:by|between|among)|over|÷": "/",
        r"plus|add|added to": "+",
        r"minus|negative|take ?away|subtract|less": "-",
        r"modulo": "mod",
        r"twice|double of": "double",
        r"(?<=\d )(?:people|ways)": "",
    }.items()
]
_POWERS = "second third fourth fifth sixth seventh eighth ninth tenth"
_SHARES = {"thirds": 3, "quarters": 4, "fifths": 5, "tenths": 10}
_FACTORS = {"half": "0.5", "double": "2", "triple": "3", "-": "-1"}
_SPOKEN = {"+": "plus", "-": "minus", "*": "times", "/": "divided by", "^": "to the power of", "%": "percent"}
_SPOKEN |= {"√": "the square root of", "∛": "the cube root of", "!": "factorial", "half": "half of"}
_SPOKEN |= {share: f"{share} of" for share in _SHARES}
_IDIOMS = {"9 / 11", "24 / 7", "20 / 20", "50 / 50", "catch - 22", "7 - 11"}
_MAX_FACTORIAL = 400


@dataclass(frozen=True)
class Sum:
    """An arithmetic expression, in words, and its value."""

    said: str
    value: Decimal | str
    """The result, or the end of a sentence that says why there is none."""


def read_sum(said: str) -> Sum | None:
    if said in _IDIOMS:
        return None
    text = re.sub(
        rf"to the ({_POWERS.replace(' ', '|')})\b",
        lambda power: f"to the {_POWERS.split().index(power[1]) + 2}th",
        in_digits(said),
    )
    if not re.search(r"\d", text):
        return None
    for pattern, signs in _REWORDINGS:
        text = " ".join(pattern.sub(signs, text).split())
    tokens = text.split()
    if len([sign for sign in tokens[text.startswith("-") :] if sign not in "()%"]) < 2:
        return None
    try:
        _Parser(tokens, syntax_only=True).parse()
    except (ValueError, IndexError):
        return None
    return Sum(_in_words(tokens), _value(tokens))


def _value(signs: list[str]) -> Decimal | str:
    try:
        with localcontext(Context(prec=60, Emax=999, Emin=-999)):
            return _Parser(signs).parse()
    except Overflow:
        return "is too large for me to work out"
    except ZeroDivisionError:
        return "has no answer, since nothing can be divided by zero"
    except DecimalException:
        return "has no answer among the real numbers"


def _in_words(signs: list[str]) -> str:
    said = " ".join(_SPOKEN.get(sign, sign) for sign in signs).replace("( ", "(").replace(" )", ")")
    said = re.sub(r"(.*) ~ ", r"the difference between \1 and ", said)
    said = re.sub(r"\b1 (third|quarter|fifth|tenth)s", r"a \1", said)
    return re.sub(r"to the power of 2\b(?!\.)", "squared", said)


class _Parser:
    """Evaluates a list of tokens. With `syntax_only`, every number is 1, so that only the syntax can fail."""

    def __init__(self, signs: list[str], *, syntax_only: bool = False) -> None:
        self._tokens, self._syntax_only = deque(signs), syntax_only

    def parse(self) -> Decimal:
        value = self._sum()
        if self._tokens:
            raise ValueError(self._tokens[0])
        return value

    def _accept(self, *wanted: str) -> str:
        return self._tokens.popleft() if self._tokens and self._tokens[0] in wanted else ""

    def _sum(self) -> Decimal:
        value = self._product()
        while sign := self._accept("+", "-", "~"):
            ahead = [*self._tokens, "+"][1:3]
            is_share = ahead[:1] == ["%"] and ahead[1] in "+-)"  # as on a calculator: 80 plus 10 % is 88
            term = self._product() * (value if is_share else 1)
            value = value + term if sign == "+" else value - term if sign == "-" else abs(value - term)
        return Decimal(1) if self._syntax_only else value

    def _product(self) -> Decimal:
        value = self._factor()
        while sign := self._accept("*", "/", "mod"):
            other = self._factor()
            if sign != "*" and not other and not self._syntax_only:
                raise ZeroDivisionError
            value = value * other if sign == "*" else value / other if sign == "/" else value % other
        return value

    def _factor(self) -> Decimal:
        if word := self._accept(*_FACTORS):
            return self._factor() * (1 if self._syntax_only else Decimal(_FACTORS[word]))
        if self._accept("√"):
            return self._factor().sqrt()
        if self._accept("∛"):
            value = self._factor()
            return round(abs(value) ** (Decimal(1) / 3), 30).copy_sign(value)
        value = self._number()
        if share := self._accept(*_SHARES):
            return value * self._factor() / (1 if self._syntax_only else _SHARES[share])
        if self._accept("%"):
            value /= 1 if self._syntax_only else 100
            return value * self._factor() if self._accept("of") else value
        if self._accept("!"):
            value = _factorial(value)
        if not self._accept("^"):
            return value
        if (power := self._factor()) < 0 and not value:
            raise ZeroDivisionError
        return value**power

    def _number(self) -> Decimal:
        if self._accept("("):
            value = self._sum()
            if not self._accept(")"):
                raise ValueError("an open bracket")
            return value
        if (written := self._tokens.popleft()) != "pi" and not re.fullmatch(NUMBER, written):
            raise ValueError(written)
        return Decimal(1 if self._syntax_only else math.pi if written == "pi" else written)


def _factorial(value: Decimal) -> Decimal:
    if value > _MAX_FACTORIAL:
        raise Overflow
    if value < 0 or value % 1:
        raise DecimalException
    return Decimal(math.factorial(int(value)))


def read_number(span: Span) -> Decimal | None:
    text = re.sub(r"^[$€£] ", "", in_digits(span.said))
    return Decimal(text) if re.fullmatch(NUMBER, text) else None


SUM = Slot(
    "A sum, such as (12 + 3) * 7 or 15% of 80",
    lambda span: read_sum(span.said),
    most_words=40,
    hint=ANY_NUMBER,
)
PLAIN_NUMBER = Slot("A number", read_number, hint=ANY_NUMBER)
