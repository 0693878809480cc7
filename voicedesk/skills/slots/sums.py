"""Reading arithmetic in words: its wordings are rewritten as signs, which are parsed into a tree."""

import math
import re
from dataclasses import dataclass, replace
from decimal import Decimal

from voicedesk.skills.skill import Slot, Span, World
from voicedesk.skills.slots.expressions import Expression, Number, Operation, parse
from voicedesk.skills.slots.numbers import (
    ANY_NUMBER,
    format_number,
    in_digits,
    numbers_in,
    with_vulgar_fractions,
)
from voicedesk.skills.slots.units import Unit, read_unit
from voicedesk.skills.understanding.words import Words
from voicedesk.text.number_words import NUMBER

_VALUE = rf"(?:\d+\+)?\d+/\d+|{NUMBER}"
_N = rf"((?:(?:minus|negative|-) )?(?:{_VALUE})|that)"
_SHARERS = r"(?:people|ways|friends|of us|guests|kids|children|persons)"
_PEOPLE = rf"(?: {_SHARERS})"
_EXTRA = r"(?:tip|tax|vat|sales tax|service(?: charge)?|interest)"
_REWORDINGS = [
    (re.compile(rf"(?<!\S)(?:{pattern})(?!\S)"), signs)
    for pattern, signs in {
        rf"(?<=[$€£] )({NUMBER} .*?)(\d+) (?:p|pence|cents?)": r"\1( \2 / 100 )",
        r"((?:dollars?|euros?|quid) .*?)(\d+) (?:p|pence|cents?)": r"\1( \2 / 100 )",
        r"[$€£]|dollars?|euros?|bucks|quid": "",
        r"per ?cent": "%",
        r"it|this|the (?:result|answer|total)(?! of)": "that",
        r"(?:an?|the) (?:bill|total|price|meal) of|(?:an?|the)(?= \S+ (?:bill|check|meal))": "",
        r"(?<=\d )(?:bill|check|meal)": "",
        rf"(?:add|add up|(?:the )?(?:sum|total) of) {_N} (?:and|to|onto|on to) {_N}(?: together)?": (
            r"\1 + \2"
        ),
        rf"{_N} and {_N} (?:added|put|summed)(?: up)?(?: together)?": r"\1 + \2",
        rf"{_N} and {_N} multiplied(?: together)?|times {_N} by {_N}": r"\1\3 * \2\4",
        rf"(?:the )?product of {_N} and {_N}|multiply {_N} (?:by|and|with|times) {_N}(?: together)?": (
            r"\1\3 * \2\4"
        ),
        rf"{_N} (?:bill )?at {_N} %": r"\2 % of \1",
        rf"(?:the )?difference between {_N} and {_N}": r"\1 ~ \2",
        rf"(?:subtract|take|take away|knock|deduct) {_N} (?:away )?(?:from|off(?: of)?) {_N}": r"\2 - \1",
        rf"(?:divide|split|share) {_N} (?:evenly |equally )?(?:by|between|among|amongst|in) "
        rf"(?:the )?{_N}{_PEOPLE}?": (r"\1 / \2"),
        rf"(?:divide |split )?{_N} (?:divided |split )?into {_N}(?: equal)? (?:parts|groups|shares|pieces)": (
            r"\1 / \2"
        ),
        rf"(?:split |divide )?{_N} (?:split |divided )?{_N} ways": r"\1 / \2",
        rf"(?:the )?remainder (?:when|of|if) (?:you divide )?{_N} (?:is )?(?:divided )?by {_N}": r"\1 mod \2",
        rf"(?:take |knock |an? |the )?{_N} % (?:off(?: of)?|discount on|less than|from) {_N}": r"\2 - \1 %",
        rf"add (?:an? )?{_N} %(?: {_EXTRA})? (?:to|on|onto|on top of) {_N}": r"\2 + \1 %",
        rf"(?:an? |the )?{_N} % {_EXTRA}(?: be)? (?:on|for|of) {_N}": r"\1 % of \2",
        rf"{_N} (?:with|after|at)(?: an?)? {_N} % (?:discount|off)": r"\1 - \2 %",
        rf"{_N} (?:with|plus|\+)(?: an?)? {_N} % (?:{_EXTRA}|added|on top)(?: added| on top)?": r"\1 + \2 %",
        rf"{_N} % (?:more than|on top of) {_N}": r"\2 + \1 %",
        rf"{_N} (?:less than|subtracted from) {_N}(?! %| of)": r"\2 - \1",
        rf"{_N} more than": r"\1 +",
        rf"(?:raise|take) {_N} to the": r"\1 to the",
        rf"(?:the )?(square|cube)(?: of)? {_N}": r"( \2 ) \1d",
        rf"halve {_N}|{_N} halved": r"1/2 of \1\2",
        rf"{_N} (doubl|tripl)ed": r"\2e \1",
        rf"increase {_N} by {_N}": r"\1 + \2",
        rf"(?:decrease|reduce) {_N} by {_N}": r"\1 - \2",
        r"(?<![\d+])(\d+/\d+) (?=\d|that)": r"\1 of ",
        r"(?:the )?(?:square root|root|sqrt|√)(?: of)?": "√",
        r"(?:the )?cube[d]? √": "∛",
        r"(?:raised )?to the power(?: of)?|raised to|\* \*": "^",
        r"(?:raised )?to the (\d+)(?:st|nd|rd|th)(?: power)?": r"^ \1",
        r"(?<=\d )to the (\d+)$": r"^ \1",
        r"(?:the )?factorial of (\S+)|(\S+) factorial": r"\1\2 !",
        r"times(?: by)?|multipl(?:y|ied) (?:by|with)|lots of|x|×": "*",
        r"(?:divided?|split|shared) (?:evenly |equally )?(?:by|between|among)(?: the)?|over|÷": "/",
        r"plus|add(?: on)?|added to": "+",
        r"minus|negative|take ?away|subtract|less": "-",
        r"modulo": "mod",
        r"twice|double of": "double",
        r"treble": "triple",
        rf"(?<=\d ){_SHARERS}": "",
        r"\( (that|[\d.]+) \)": r"\1",
    }.items()
]
# Each goes on from a result: "add 5", "split it four ways".
_CONTINUATIONS = [
    (re.compile(pattern), words)
    for pattern, words in {
        r"^(?:now |and |then )+": "",
        r"^(multiply|times|divide|split|increase|decrease|reduce) (?=by|between|among|\S+ ways)": r"\1 that ",
        r"^(?:take off|take away|knock off|subtract) (?=.+$)(?!.* (?:from|off) )": "that minus ",
        r"^(?:take|knock) (.+) off$|^(.+ (?:%|percent)) off$": r"that minus \1\2",
        r"^(?:add(?: on)?|with) (?:an? |another )?(?!.* (?:and|to) )(.+?)(?: on| on top| more)?$": (
            r"that plus \1"
        ),
        r"^(?=plus|minus|times(?! that| it)|divided by|multiplied by|squared|cubed|to the power"
        r"|over |[+*/×÷^])": ("that "),
    }.items()
]
_STEP = re.compile(
    r" (?:and then|then|and(?= (?:multiply|times|divide|split|add|subtract|take|double|halve|square)\b)) "
)
_POWERS = ["second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]
_IDIOMS = {"9/11", "24/7", "20/20", "50/50", "catch - 22", "7 - 11"}
_CHANGES_THE_SUM = (
    r"\b(?:plus|minus|times|divid\w+|multipl\w+|root|squared?|cubed?|power|log\w*|sine?|cos\w*|tan\w*|round\w*|each"
    r"|per|every|x|y|solve for|factor\w*|fraction|binary|hex\w*|percent\w*|negative|nearest|average|left"
    r"|change|(?:more|less) than|p|pence|cents?)\b"
)
_PI = Number(Decimal(math.pi), "pi")
_MAX_WORDS_AROUND = 5


@dataclass(frozen=True)
class Sum:
    """An arithmetic expression."""

    tree: Expression
    unit: Unit | None = None
    """What its numbers measure, as in "half of three cups"."""


def read_sum(said: str, last_result: Decimal | None = None) -> Sum | None:
    """Parses an expression, or returns None. "That" stands for `last_result`, and a sum may go on from it."""
    if said in _IDIOMS:
        return None
    tree = None if last_result is None else _as_number(last_result)
    units: set[Unit] = set()
    for index, step in enumerate(_STEP.split(said)):
        so_far = _bracketed(tree) if tree and index else tree
        text, unit = _without_unit(_in_figures(step))
        names = {"pi": _PI, "that": so_far} if so_far else {"pi": _PI}
        forms = [text, _as_continuation(text)] if so_far else [text]
        # "Minus five" is no sum by itself, and nor is a step that ignores the one before.
        trees = (
            parse(_signs(form), names) for form in forms if not index or re.search(r"\b(that|it)\b", form)
        )
        if not (tree := next((each for each in trees if each and _is_a_sum(each, step)), None)):
            return None
        units |= {unit} if unit else set()
    return Sum(tree, *units) if tree and len(units) < 2 else None


def _in_figures(said: str) -> str:
    if re.match(r"(?:add|(?:the )?(?:sum|product|difference) \w+|multiply) ", said) and not re.search(
        r" (?:and|to|by|with|times) ", in_digits(said)
    ):
        said = " & ".join(said.rsplit(" and ", 1))  # "add two hundred and three" has two numbers
    said = re.sub(
        rf"(?<=to the )({'|'.join(_POWERS)})\b", lambda power: f"{_POWERS.index(power[1]) + 2}th", said
    )
    return with_vulgar_fractions(said).replace(" & ", " and ")


def _without_unit(text: str) -> tuple[str, Unit | None]:
    """Takes out a unit that follows the numbers, if there is one such unit. Pounds may as well be money."""
    found = [
        (each, read_unit(each[1])) for each in re.finditer(r"(?<=\d) (?:(?:of )?an? )?([a-z]{2,})\b", text)
    ]
    units = {unit for _, unit in found if unit}
    if len(units) != 1:
        return text, None
    for each, unit in reversed(found):
        text = text[: each.start()] + text[each.end() :] if unit else text
    return text, units.pop()


def _as_continuation(text: str) -> str:
    for pattern, words in _CONTINUATIONS:
        text = pattern.sub(words, text)
    return text


def _signs(text: str) -> list[str]:
    if found := re.fullmatch(rf"(?:divide )?({NUMBER}) (?:divided )?into ({NUMBER})", text):
        text = " / ".join(sorted(found.groups(), key=float, reverse=True))  # people say it both ways round
    for pattern, signs in _REWORDINGS:
        text = " ".join(pattern.sub(signs, text).split())
    return text.split()


def _is_a_sum(tree: Expression, said: str) -> bool:
    """Whether there is something to work out. A fraction counts only if it was written with a slash."""
    if isinstance(tree, Number):
        return tree.is_fraction and "/" in said
    return _is_a_sum(tree.operands[0], said) if tree.sign in ("negative", "()", "%") else True


def _as_number(value: Decimal) -> Expression:
    number = Number(value, format_number(value, 6).removeprefix("about "))
    return _bracketed(number) if value < 0 else number


def _bracketed(tree: Expression) -> Expression:
    return Operation("()", (tree,))


def last_result(world: World) -> Decimal | None:
    """Returns the number that the last reply gave, if it gave one."""
    if results := [each for each in world.dialogue.focus if isinstance(each, Decimal)]:
        return results[0]
    numbers = (
        [] if world.dialogue.last else re.findall(r"(?<![\w.:-])-?\d[\d,]*(?:\.\d+)?", world.last_reply[:500])
    )
    return Decimal(numbers[0].replace(",", "")) if len(numbers) == 1 else None


def _read(span: Span) -> Sum | None:
    refers_back = re.search(r"\b(?:that|it|this|result|answer|total)\b", span.said)
    is_in_a_sum = any(isinstance(each, Decimal) for each in span.world.dialogue.focus)
    return read_sum(span.said, last_result(span.world) if refers_back or is_in_a_sum else None)


def _revise(span: Span, earlier: Sum | None) -> Sum | None:
    """Reads the same sum with another number, as in "and of 120?" or "what about 20 percent?"."""
    if re.match(r"(?i)(?:(?:and|now|then),? )*plus\b", span.world.request):  # which elsewhere means "also"
        return _read(replace(span, said=f"that plus {span.said}"))
    if re.search(
        r"(?i)(?:%|cent) (?:off|of) (?:that|it)\b|\b(?:another|further) \S+ ?(?:%|per)", span.world.request
    ):
        return _read(span)  # a further step
    text = re.sub(r"[$€£] | (?:dollars|pounds|euros|quid|bucks)\b", "", in_digits(span.said))
    if re.match(r"(?i)no\b|sorry|actually|wait|oops|i meant?", span.world.request):  # and not a further step
        text = re.sub(r"^(?:divided by|times|plus|minus|multiplied by) ", "", text)
    found = re.fullmatch(
        (
            rf"(?:an? )?({NUMBER})(?:( %| per ?cent)(?: off| {_EXTRA})?|({_PEOPLE}))?(?: (?:not|instead of) "
            rf"({NUMBER}).*)?"
        ),
        text,
    )
    if not (earlier and found):
        return None if earlier else _read(span)
    new, places = Number(Decimal(found[1]), found[1]), _numbers(earlier.tree)
    if found[4]:
        fitting = [each for each, _ in places if each.value == Decimal(found[4])]
    elif found[2] or found[3]:
        fitting = [each for each, sign in places if sign == ("%" if found[2] else "/")]
    else:
        fitting = [each for each, sign in places if sign != "%" and not each.is_fraction]
    return replace(earlier, tree=_with(earlier.tree, fitting[-1], new)) if fitting else None


def _numbers(tree: Expression, sign: str = "") -> list[tuple[Number, str]]:
    """Returns each number with the sign that applies to it, from left to right."""
    if isinstance(tree, Number):
        return [(tree, sign)]
    return [each for operand in tree.operands for each in _numbers(operand, tree.sign)]


def _with(tree: Expression, old: Number, new: Number) -> Expression:
    if isinstance(tree, Number):
        return new if tree is old else tree
    return replace(tree, operands=tuple(_with(each, old, new) for each in tree.operands))


def _find(span: Span) -> Sum | None:
    """Finds the longest expression that holds every number of a request."""
    words = Words(span.written)
    places = [
        index for index in range(len(words)) if re.search(ANY_NUMBER, words[index]) and words[index] != "one"
    ]
    if not places or places[-1] - places[0] > 40:
        return None
    firsts = range(max(0, places[0] - _MAX_WORDS_AROUND), places[0] + 1)
    lasts = range(min(len(words), places[-1] + _MAX_WORDS_AROUND), places[-1], -1)
    for first, last in sorted(
        ((first, last) for first in firsts for last in lasts), key=lambda run: run[0] - run[1]
    ):
        around = f"{words.said[: words.starts[first]]} {words.said[words.starts[last] :]}"
        if found := _read(Span(*words.between(first, last), span.world)):
            return None if numbers_in(around) or re.search(_CHANGES_THE_SUM, around) else found
    return None


def read_number(span: Span) -> Decimal | None:
    text = re.sub(
        r"^(?:minus|negative|-) ", "-", re.sub(r"[$€£] | (?:dollars|pounds|euros)$", "", in_digits(span.said))
    )
    return Decimal(text) if re.fullmatch(f"-?{NUMBER}", text) else None


SUM = Slot(
    "A sum, such as (12 + 3) * 7 or 15% of 80",
    _read,
    most_words=40,
    hint=rf"{ANY_NUMBER}|\b(that|it|pi)\b",
    revise=_revise,
    find=_find,
)
PLAIN_NUMBER = Slot("A number", read_number, hint=ANY_NUMBER)
