"""The arithmetic skill: expressions, percentages, averages and a few functions."""

import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, ClassVar, SupportsFloat

from voicedesk.skills.skill import Skill, Slot, Span, action, choice
from voicedesk.skills.slots.numbers import NUMBER, format_number, in_digits
from voicedesk.skills.slots.sums import PLAIN_NUMBER, SUM, Sum, read_sum
from voicedesk.skills.understanding.words import plain
from voicedesk.skills.wording import listed, sentence

_PRECISION = 6  # significant digits
_FUNCTIONS: dict[str, Callable[[SupportsFloat], float]] = {
    "sine": math.sin,
    "cosine": math.cos,
    "tangent": math.tan,
    "logarithm": math.log10,
    "natural_logarithm": math.log,
}
_CONTINUATION = r"(plus|minus|times|divided by|multiplied by|squared|cubed|to the power|[+*/×÷^])"


def _read_continued(span: Span) -> Sum | None:
    """Reads an expression that continues from the last reply's result, such as "times that by three"."""
    last = re.search(r" is (?:about )?((?:minus )?[\d,.]*\d)\.$", "".join(span.world.earlier[-1:]))
    said = re.sub(r"^times (?=(that|it) by)", "multiply ", span.said)
    if last and re.match(_CONTINUATION, said):
        said = f"that {said}"
    if not last or not re.search(r"\b(that|it)\b", said):
        return None
    return read_sum(re.sub(r"\b(that|it)\b", last[1], said))


def _read_numbers(span: Span) -> list[Decimal] | None:
    # Commas separate these, and "twenty, five" must not run together.
    parts = [in_digits(plain(part)) for part in re.split(r",\s", span.written)]
    words = [word for word in " ".join(parts).split() if word != "and"]
    return [*map(Decimal, words)] if words[1:] and all(re.fullmatch(NUMBER, each) for each in words) else None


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
Number = Annotated[Decimal, PLAIN_NUMBER]
Numbers = Annotated[list[Decimal], Slot("Numbers", _read_numbers, most_words=40)]


class Arithmetic(Skill):
    name = "arithmetic"
    rules: ClassVar = {
        "ask": "(what is|what are|how much is|how much are|calculate|compute|work out|figure out|solve"
        "|evaluate|do"
        "|what do (you|i) get (if you|when you|for|if i|when i)|what is the (result|answer|value"
        "|total) (of|to|for|if (i|you)|when you)"
        "|<give>|find|the answer to|do the (math|maths|sum) [on|for]|quick (math|maths|sum)|math|maths|what"
        " about|how about|work (this|that|it) out|run the numbers on|crunch)",
        "percent": "(percent|percentage|per cent|%)",
    }

    @action(
        "[<ask>] {expression} [equals|equal|is|makes] [what|how much]",
        "(what|how much) (does|do|would|will|is) {expression} (equal|make|come to|be|equal to|give)",
        "[work out|calculate] (what|how much) {expression} (is|equals|makes|comes to)",
        "if (i|you|we) {expression} (what do (i|you|we) get|what is the (answer|result|total)|how much is"
        " (that|it))",
        "(what|how much) would {expression} [be|come to]",
        "(what do (i|you) get|what is it) (with|from) {expression}",
        "[<ask>] {expression} (is what|comes to what|works out to)",
        "what does {expression} (work out|add up) (to|as)",
        "if (i|you|we) {expression} (how much|what) (is (that|it)|does (that|it) (come to|make)|do we"
        " each (pay|owe|get)|is left) [each|per person]",
        "[<ask>] {expression} (each|per person|in total|altogether|all together)",
        "{expression} (how much is (that|it)|what is that|what does that (make|come to)) [each]",
        "(how much|what) (should|do) i tip [on|for] {expression}",
    )
    def calculate(self, expression: Annotated[Sum, SUM]) -> str:
        """Work out a sum or a percentage exactly."""
        value = expression.value
        result = value if isinstance(value, str) else f"is {format_number(value, _PRECISION)}"
        return sentence(f"{expression.said} {result}")

    @action("[<ask>] {expression}")
    def go_on(
        self,
        expression: Annotated[
            Sum, Slot("More of a sum", _read_continued, hint=rf"\b(that|it)\b|{_CONTINUATION}")
        ],
    ) -> str:
        return self.calculate(expression)

    @action(
        "what <percent> of {whole} is {part}",
        "{part} is what <percent> of {whole}",
        "what <percent> is {part} (of|out of) {whole}",
        "[<ask>] {part} (out of|of|over) {whole} (as a|in|as) <percent>",
        "[<ask>] {part} as a <percent> of {whole}",
        "what <percent> of {whole} (does|would) {part} (make|represent|be)",
        "what is the <percent> (of|for) {part} out of {whole}",
        "{part} out of {whole} is what <percent>",
        "i (got|scored) {part} out of {whole} what <percent> is that",
    )
    def share(self, part: Number, whole: Number) -> str:
        if not whole:
            return "Nothing is a percentage of zero."
        return f"{part} is {format_number(100 * part / whole, 4)} percent of {whole}."

    @action("[<ask>] [the] (average|mean) of {numbers}", "average {numbers}")
    def average(self, numbers: Numbers) -> str:
        mean = sum(numbers, Decimal(0)) / len(numbers)
        return f"The average of {listed([*map(str, numbers)])} is {format_number(mean, _PRECISION)}."

    @action("[<ask>] [the] (sum|total) of {numbers}", "(add|add up|add together|sum) {numbers} [together]")
    def total(self, numbers: Numbers) -> str:
        return f"{' plus '.join(map(str, numbers))} is {format_number(sum(numbers, Decimal(0)), _PRECISION)}."

    @action("[<ask>] [the] {function} [of] {number} [degrees]")
    def apply(self, function: Function, number: Number) -> str:
        said = f"The {function.replace('_', ' ')} of {number}{'' if 'log' in function else ' degrees'}"
        if ("log" in function and not number) or (function == "tangent" and number % 180 == 90):
            return f"{said} has no value."
        value = _FUNCTIONS[function](number if "log" in function else math.radians(number % 360))
        return f"{said} is {format_number(round(value, 12), _PRECISION)}."

    @action("how many times does {divisor} (go|fit) (into|in) {number}")
    def goes_into(self, divisor: Number, number: Number) -> str:
        expression = read_sum(f"{number:f} / {divisor:f}")
        assert expression
        return self.calculate(expression)
