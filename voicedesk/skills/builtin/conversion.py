"""Converting units, with Pint."""

import re
import threading
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Annotated, Any

from voicedesk.skills.skill import Answer, Outcome, Refusal, Skill, Slot, Span, action, free_text
from voicedesk.skills.slots.numbers import format_number, say_fraction
from voicedesk.skills.slots.spans import find_spans
from voicedesk.skills.slots.sums import PLAIN_NUMBER
from voicedesk.skills.slots.units import (
    AMOUNT,
    UNIT,
    UNITS,
    Amount,
    Unit,
    read_amount,
    read_unit,
    read_units,
    with_bits,
)
from voicedesk.skills.understanding.words import Words
from voicedesk.skills.wording import sentence

_PRECISION = 4  # significant digits
_OTHER_SCALE = {"degC": UNITS["fahrenheit"], "degF": UNITS["celsius"]}
# Grams in a US cup, as recipes usually reckon them.
_CUP_WEIGHTS = {
    "water": 237, "milk": 245, "cream": 238, "yogurt": 245, "yoghurt": 245, "oil": 218, "butter": 227,
    "honey": 340,
    "flour": 125, "sugar": 200, "brown sugar": 220, "icing sugar": 120, "powdered sugar": 120, "rice": 185,
    "oats": 90, "cocoa": 85, "cocoa powder": 85, "salt": 290, "peanut butter": 258, "almond flour": 96,
}  # fmt: skip
_registry_lock = threading.Lock()


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _convert(number: Decimal, unit: Unit, target: Unit) -> float | None:
    with _registry_lock:
        quantity = _registry().Quantity(float(number), unit.pint)
        if not quantity.is_compatible_with(target.pint):
            return None
        converted = float(quantity.to(target.pint).magnitude)
    return round(converted, 9) if target.pint in _OTHER_SCALE else converted  # or 32 °F is 5e-14 °C


def _disambiguated(unit: Unit, other: Unit, stuff: str) -> Unit:
    """Resolves a unit by the other: ounces are fluid beside a volume, and pints imperial beside a gallon."""
    if unit.pint == "ounce" and _is_volume(other) and stuff not in _CUP_WEIGHTS.keys() - {"water", "milk"}:
        unit = UNITS["fluid ounce"]
    if unit.is_assumed and other.pint.startswith("imperial_"):
        return UNITS.get(unit.singular.replace("US", "imperial"), unit)
    if {unit.pint, other.pint} == {"common_year", "month"} and unit.pint != "month":
        return unit._replace(pint="year")  # of which Pint's month is a twelfth
    return _OTHER_SCALE.get(other.pint, unit) if unit.pint == "degree" else unit


def _is_volume(unit: Unit) -> bool:
    return _convert(Decimal(1), unit, UNITS["liter"]) is not None


def _by_density(number: Decimal, unit: Unit, target: Unit, stuff: str) -> float:
    """Converts between a weight and a volume of a known ingredient, or raises `Refusal`."""
    weight, volume = (target, unit) if _is_volume(unit) else (unit, target)
    grams, cups = _convert(Decimal(1), weight, UNITS["gram"]), _convert(Decimal(1), volume, UNITS["cup"])
    if grams is None or cups is None:
        raise Refusal(
            sentence(f"{unit.plural} and {target.plural} measure different things, so I can't convert them")
        )
    if stuff not in _CUP_WEIGHTS:
        raise Refusal(
            "That depends on the ingredient, and I know only staples such as flour and sugar.", asks="stuff"
        )
    per_volume = cups * _CUP_WEIGHTS[stuff] / grams
    return float(number) * (per_volume if unit is volume else 1 / per_volume)


def _rare_unit(name: str) -> Unit | None:
    """Returns a unit that only Pint knows, such as furlongs, or None."""
    with _registry_lock:
        known = _registry().parse_unit_name(name.replace(" ", "_"))
    return Unit(known[0][0] + known[0][1], name, name) if known else None


def _read_amount(span: Span) -> Amount | None:
    """Reads an amount, where "that" is the one with which the last reply ended."""
    if span.said not in ("that", "it"):
        return read_amount(with_bits(span))
    if results := [
        each for each in span.world.dialogue.focus if isinstance(each, tuple) and not isinstance(each, Unit)
    ]:
        return results[0]
    words = Words(span.world.last_reply[-200:])
    return next(
        (each.value for each in reversed(find_spans(words, lambda said, _: read_amount(said), 6))), None
    )


def _read_stuff(span: Span) -> str | None:
    name = re.sub(
        r"^(?:all purpose|plain|self raising|white|granulated|caster|olive|vegetable|rolled|whole|uncooked) ",
        "",
        span.said,
    )
    return name if name in _CUP_WEIGHTS else None


def _find_amount(span: Span) -> Amount | None:
    """Finds the amount. Between two bare units, as in "cups in a gallon", it is one of them."""
    words = Words(span.written)
    amounts = find_spans(words, lambda said, written: _read_amount(Span(said, written, span.world)), 10)
    amounts = [each for each in amounts if words[each.first] not in ("that", "it")] or amounts
    if amounts:
        return amounts[0].value if len(amounts) == 1 else None
    units = find_spans(words, lambda said, _: read_unit(said), 3)
    if len(units) == 1 and re.match(r"(?:and |what about )?in ", span.said):  # "And in Fahrenheit?"
        return _read_amount(Span("that", "that", span.world))
    if len(units) != 2 or re.search(r"\d", span.said):
        return None
    return ((Decimal(1), units[bool(re.search(r"\bhow many\b", span.said))].value),)


def _find_unit(span: Span) -> tuple[Unit, ...] | None:
    words, amount = Words(span.written), _find_amount(span)
    given = {unit.pint for _, unit in amount or ()}
    found = find_spans(words, lambda said, written: read_units(Span(said, written, span.world)), 5)
    # A lone letter, as "c" or "m", is a unit only at the end.
    named = (each.value for each in found if len(words[each.first]) > 1 or each.last == len(words))
    targets = [each for each in named if each[-1].pint not in given]
    between = find_spans(words, lambda said, _: read_unit(said), 3)
    if amount and len(between) == 2 and "between" in span.said:  # "between cups and pints"
        return (between[1].value,)
    return targets[0] if amount and len(set(targets)) == 1 else None


def _say_amount(number: Decimal | float, unit: Unit, digits: int) -> str:
    shown = format_number(number, digits)
    return f"{shown} {unit.singular if shown == '1' else unit.plural}"


def _say_given(number: Decimal, unit: Unit) -> str:
    """Says an amount as it was given: a third of a cup, and not 0.333 cups."""
    share = Fraction(number).limit_denominator(16)
    is_recurring = share != Fraction(number) and abs(share - Fraction(number)) < 1e-9
    if not (is_recurring and (said := say_fraction(share))):
        return _say_amount(number, unit, 12)
    return f"{said} {unit.plural}" if share > 1 else f"{said} of a {unit.singular}"


Quantity = Annotated[Amount, replace(AMOUNT, read=_read_amount, find=_find_amount)]
Units = Annotated[tuple[Unit, ...], replace(UNIT, find=_find_unit)]
Stuff = Annotated[str, Slot("The ingredient, between a weight and a volume", _read_stuff, 4)]
RareName = Annotated[str, free_text("A unit", 2, unless=r"\d|dollar|euro|yen|peso|rupee|franc|yuan|bitcoin")]


class Conversion(Skill):
    name = "units"
    tells_facts = True
    unsupported = r"\b(?:rise|increase|drop|warmer|colder|hotter|gas mark|(?<!un)cooked)\b"

    def warm(self) -> None:
        _convert(Decimal(1), UNITS["mile"], UNITS["km"])

    @action(
        "[convert|change|turn|what is|what are|how (much|long|far|hot|cold|warm|heavy|fast|big|tall) is]"
        " {amount} [of {stuff}] (in|to|into|as|converted to) {unit}",
        (
            "how (many|much) {unit} [of {stuff}] [is|are] [there] [in|to|per|make|make up|equal|equals] "
            "{amount} [of {stuff}]"
        ),
        "{amount} (is|are|equals|makes) (how many|how much in|what in) {unit}",
        "{unit} in {amount}",
    )
    def convert_units(self, amount: Quantity, unit: Units, stuff: Stuff = "") -> Outcome:
        """Convert an amount to another unit."""
        parts = [(number, _disambiguated(each, unit[0], stuff)) for number, each in amount]
        targets = [_disambiguated(each, parts[0][1], stuff) for each in unit]
        exact = [_convert(number, each, targets[0]) for number, each in parts]
        total = sum(
            _by_density(*part, targets[0], stuff) if value is None else value
            for part, value in zip(parts, exact, strict=True)
        )
        given = " and ".join(_say_given(number, each) for number, each in parts)
        if None in exact:
            given, result = (
                f"{given} of {stuff}",
                f"about {_say_amount(float(f'{total:.3g}'), targets[0], 3)}",
            )
        else:
            result = (
                self._say_in_two(total, *targets)
                if targets[1:]
                else _say_amount(total, targets[0], _PRECISION)
            )
        value = Decimal(f"{total:.12g}")
        return Answer(sentence(f"{given} is {result}"), mentions=(value, ((value, targets[0]),)))

    def _say_in_two(self, total: float, larger: Unit, smaller: Unit) -> str:
        """Says an amount of the larger unit in both, as in 5 feet and 10.9 inches."""
        if not (ratio := _convert(Decimal(1), larger, smaller)) or ratio <= 1:
            raise Refusal("Ask for one unit at a time.")
        whole, rest = divmod(round(total * ratio, 1), round(ratio, 9))
        about = "about " * (abs(round(total * ratio, 1) - total * ratio) > 1e-6)
        return (
            about
            + _say_amount(whole, larger, 12)
            + f" and {_say_amount(round(rest, 1), smaller, 12)}" * bool(round(rest, 1))
        )

    @action("convert {number} {each} (to|into) {unit}", fallback=True)
    def convert_rare(
        self, number: Annotated[Decimal, PLAIN_NUMBER], each: RareName, unit: RareName
    ) -> Outcome:
        units = [read_unit(name.lower()) or _rare_unit(name.lower()) for name in (each, unit)]
        if not (units[0] and units[1]):
            raise Refusal(f"I don't know the unit {unit if units[0] else each}, so I can't convert that.")
        return self.convert_units(((number, units[0]),), (units[1],))

    @action("(convert|change) {number} from {each} (to|into) {unit}")
    def convert_from(self, number: Annotated[Decimal, PLAIN_NUMBER], each: Units, unit: Units) -> Outcome:
        return self.convert_units(((number, each[0]),), unit)

    @action("how many {unit} [are] [there] (in|per|to) [the] {each}", "convert {each} (to|into) {unit}")
    def convert_one(self, each: Units, unit: Units) -> Outcome:
        return self.convert_units(((Decimal(1), each[0]),), unit)
