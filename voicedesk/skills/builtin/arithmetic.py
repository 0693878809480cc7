"""The arithmetic skill: expressions, percentages, averages and a few functions."""

import math
import re
from collections.abc import Callable, Mapping
from decimal import ROUND_HALF_UP, Decimal
from typing import Annotated, Any, ClassVar, SupportsFloat

from voicedesk.skills.builtin.jobs import model_can, offer_another_model
from voicedesk.skills.skill import Action, Answer, Outcome, Refusal, Skill, Slot, Span, action, choice
from voicedesk.skills.slots.expressions import NoValueError, evaluate, say
from voicedesk.skills.slots.numbers import format_number, in_digits, numbers_in
from voicedesk.skills.slots.sums import PLAIN_NUMBER, SUM, Sum, last_result, read_number, read_sum
from voicedesk.skills.understanding.words import plain
from voicedesk.skills.wording import listed, sentence
from voicedesk.text.number_words import NUMBER

_PRECISION = 6  # significant digits
_FUNCTIONS: dict[str, Callable[[SupportsFloat], float]] = {
    "sine": math.sin,
    "cosine": math.cos,
    "tangent": math.tan,
    "logarithm": math.log10,
    "natural_logarithm": math.log,
}
_ASKS_FOR_A_RESULT = re.compile(
    r"\b(?:how (?:many|much|long|old|far|fast)|what|calculate|work out|solve|convert)\b"
)
_OF_ONE_NUMBER = re.compile(
    r"\d (?:an? )?prime\b|\d (?:in|to|into) (?:binary|hex|octal|roman)|\b(?:factors|divisors) of \d"
    r"|\bgas mark \d"
    r"|\bago was \d+$|\bhow many \w+ in \d+ \w+ if \d"
)
_OPERATION = re.compile(
    r"\b(?:plus|minus|times|divided?|multipl\w+|percent|squared|each|per|left|off|split|altogether|in total"
    r"|average|solve"
    r"|calculate|work out)\b|[%*+^×÷]|/(?!.*\b(?:rule|split|vision)\b)"
)


def _read_or_refer(span: Span) -> Decimal | None:
    return last_result(span.world) if span.said in ("that", "it") else read_number(span)


def _read_places(span: Span) -> int | None:
    named = {
        "whole number|integer|pound|dollar|euro|one": 0,
        "ten": -1,
        "hundred": -2,
        "thousand": -3,
        "tenth": 1,
        "penny|cent|hundredth": 2,
    }
    if found := re.fullmatch(r"(\d) (?:decimal places?|decimals?|places?|dp)", in_digits(span.said)):
        return int(found[1])
    return next(
        (
            places
            for name, places in named.items()
            if re.fullmatch(f"(?:the nearest|an?) (?:{name})", span.said)
        ),
        None,
    )


def _read_numbers(span: Span) -> list[Decimal] | None:
    # Commas separate these, and "twenty, five" must not run together.
    parts = [in_digits(plain(part)) for part in re.split(r",\s", span.written)]
    text = re.sub(r"(?:minus|negative|-) ", "-", re.sub(r"[$€£] ", "", " ".join(parts)))
    words = [word for word in text.split() if word != "and"]
    is_list = words[1:] and all(re.fullmatch(f"-?{NUMBER}", each) for each in words)
    is_a_sum = re.search(r"\d -", text) and "," not in span.written
    return [*map(Decimal, words)] if is_list and not is_a_sum else None


Function = Annotated[
    str,
    choice(
        "Which",
        sine="sin",
        cosine="cos",
        tangent="tan",
        logarithm="log",
        natural_logarithm="ln|natural log(arithm)?",
    ),
]
Number = Annotated[Decimal, Slot("A number", _read_or_refer, hint=f"{PLAIN_NUMBER.hint}|that|it")]
Numbers = Annotated[list[Decimal], Slot("Numbers", _read_numbers, most_words=40)]


class Arithmetic(Skill):
    name = "arithmetic"
    tells_facts = True
    rules: ClassVar = {
        "ask": "(what is|what are|how much is|how much are|calculate|compute|work out|figure out|solve"
        "|evaluate|do"
        "|what do (you|i) get (if you|when you|for|if i|when i)|what is the (result|answer|value|total) "
        "(of|to|for)"
        "|<give>|find|what about|how about)",
        "percent": "(percent|percentage|per cent|%)",
    }

    @action(
        "[<ask>] {expression} [equals|equal|is|makes] [what|how much|each|per person]",
        "what {expression} (is|equals|comes to)",
        "if (i|you|we) {expression} what do (i|you|we) get",
        "(what|how much) (does|do|would|will|is) {expression} (equal|make|come to|be|equal to|give)",
    )
    def calculate(self, expression: Annotated[Sum | None, SUM] = None) -> Outcome:
        """Work out a sum or a percentage exactly."""
        if not expression:
            return self.word_problem()
        said, unit = say(expression.tree), expression.unit
        try:
            value = evaluate(expression.tree)
        except NoValueError as error:
            raise Refusal(sentence(f"{said} {error}")) from None
        shown = format_number(value, _PRECISION)
        name = f" {unit.singular if shown == '1' else unit.plural}" if unit else ""
        return Answer(sentence(f"{said} is {shown}{name}"), mentions=(value,))

    @action()
    def word_problem(self) -> Outcome:
        if not numbers_in(plain(self.world.request[:1_000])):
            return Answer("I can do sums on numbers, such as 12 times 7. Which one?", leads_to="calculate")
        raise Refusal(
            "I can't work that out reliably. Give it to me as a sum, such as 12 times 7. "
            f"{offer_another_model('sums')}"
        )

    def leaves_to_chat(self, action: Action, values: Mapping[str, Any]) -> bool:
        return not values and model_can(self.world, "sums")

    def defers(self, action: Action, values: Mapping[str, Any]) -> bool:
        return not values  # a word problem, which a model with tools can turn into a sum

    def last_resort(self, request: str) -> tuple[Action, Mapping[str, Any]] | None:
        """Declines a question on two numbers or more that plainly needs working out."""
        said = plain(request[:1_000])
        amounts = [
            each
            for each in numbers_in(said)
            if not re.fullmatch(r"(?:1[5-9]|20)\d\d|\d+(?:st|nd|rd|th)", each)
        ]
        has_operands = amounts[1:] and _ASKS_FOR_A_RESULT.search(said) and _OPERATION.search(said)
        needs_working = has_operands or _OF_ONE_NUMBER.search(in_digits(said))
        return (
            (self.action_named("word_problem"), {})
            if needs_working and not model_can(self.world, "sums")
            else None
        )

    @action("round {number} [off] [to {places}]", "[<ask>] {number} [rounded] to {places}")
    def round_number(
        self, number: Number, places: Annotated[int, Slot("How finely", _read_places)] = 0
    ) -> Outcome:
        if abs(number.adjusted()) > 15:
            return self.word_problem()
        rounded = number.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)
        return Answer(f"That rounds to {rounded:,f}.".replace("-", "minus "), mentions=(rounded,))

    @action(
        "[what is] the <percent> (increase|decrease|change|rise|drop) from {old} to {new}",
        "what <percent> (increase|decrease|change) is [it from] {old} to {new}",
    )
    def percent_change(self, old: Number, new: Number) -> Outcome:
        if not old:
            return "Nothing is a percentage of zero."
        change = 100 * (new - old) / abs(old)
        said = (
            f"From {old} to {new} is {'a fall' if change < 0 else 'a rise'} of "
            f"{format_number(abs(change), 4)} percent."
        )
        return Answer(said, mentions=(abs(change),))

    @action(
        "what <percent> of {whole} is {part}",
        "{part} is what <percent> of {whole}",
        "what <percent> is {part} (of|out of) {whole}",
        "[<ask>] {part} (out of|of|over) {whole} (as a|in|as) <percent>",
        "[<ask>] {part} as a <percent> of {whole}",
        "{part} out of {whole} is what <percent>",
        "i (got|scored) {part} out of {whole} what (<percent> is that|is that as a <percent>)",
    )
    def share(self, part: Number, whole: Number) -> Outcome:
        if not whole:
            return "Nothing is a percentage of zero."
        percent = 100 * part / whole
        return Answer(f"{part} is {format_number(percent, 4)} percent of {whole}.", mentions=(percent,))

    @action("[<ask>] [the] (average|mean) of {numbers}", "average {numbers}")
    def average(self, numbers: Numbers) -> Outcome:
        mean = sum(numbers, Decimal(0)) / len(numbers)
        said = f"The average of {listed([*map(str, numbers)])} is {format_number(mean, _PRECISION)}."
        return Answer(said, mentions=(mean,))

    @action("[<ask>] [the] (sum|total) of {numbers}", "(add|add up|add together|sum) {numbers} [together|up]")
    def total(self, numbers: Numbers) -> Outcome:
        return self.calculate(read_sum(" + ".join(f"{each:f}".replace("-", "- ") for each in numbers)))

    @action("[<ask>] [the] {function} [of] {number} [degrees]")
    def apply(self, function: Function, number: Number) -> str:
        said = f"The {function.replace('_', ' ')} of {number}{'' if 'log' in function else ' degrees'}"
        if ("log" in function and number <= 0) or (function == "tangent" and number % 180 == 90):
            return f"{said} has no value."
        value = _FUNCTIONS[function](number if "log" in function else math.radians(number % 360))
        return f"{said} is {format_number(round(value, 12), _PRECISION)}."

    @action("how many times does {divisor} (go|fit) (into|in) {number}")
    def goes_into(self, divisor: Number, number: Number) -> Outcome:
        return self.calculate(read_sum(f"{number:f} / {divisor:f}".replace("-", "- ")))
