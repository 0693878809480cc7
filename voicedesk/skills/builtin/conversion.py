"""Converting units, with Pint."""

import threading
from decimal import Decimal
from functools import cache
from typing import Annotated, Any

from voicedesk.skills.skill import Skill, Slot, Span, action, free_text
from voicedesk.skills.slots.numbers import format_number
from voicedesk.skills.slots.sums import PLAIN_NUMBER
from voicedesk.skills.slots.units import AMOUNT, UNIT, UNITS, Amount, Unit, read_amount, read_unit
from voicedesk.skills.understanding.words import plain
from voicedesk.skills.wording import sentence

_PRECISION = 4  # significant digits
_OTHER_SCALE = {"degC": UNITS["fahrenheit"], "degF": UNITS["celsius"]}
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


def _disambiguated(unit: Unit, other: Unit) -> Unit:
    """Resolves an ambiguous unit: ounces are fluid beside a volume, and bare degrees are the other scale."""
    if unit.pint == "ounce" and _convert(Decimal(1), other, UNITS["liter"]) is not None:
        return UNITS["fluid ounce"]
    return _OTHER_SCALE.get(other.pint, unit) if unit.pint == "degree" else unit


def _rare_unit(name: str) -> Unit | None:
    """Returns a unit that only Pint knows, such as furlongs, or None."""
    with _registry_lock:
        known = _registry().parse_unit_name(name.replace(" ", "_"))
    return Unit(known[0][0] + known[0][1], name, name) if known else None


def _read_last_amount(span: Span) -> Amount | None:
    """Reads "that" or "it" as the amount with which the last reply ended."""
    if span.said not in ("that", "it"):
        return None
    words = plain("".join(span.world.earlier[-1:])[-80:]).split()
    return next(filter(None, (read_amount(" ".join(words[-count:])) for count in range(5, 1, -1))), None)


def _say_amount(number: Decimal | float, unit: Unit, digits: int) -> str:
    shown = format_number(number, digits)
    return f"{shown} {unit.singular if shown == '1' else unit.plural}"


RareName = Annotated[str, free_text("A unit", 2, unless=r"\d|dollar|euro|yen|peso|rupee|franc|yuan|bitcoin")]


class Conversion(Skill):
    name = "units"

    def warm(self) -> None:
        _convert(Decimal(1), UNITS["mile"], UNITS["km"])

    @action(
        "[convert|change|turn|express|calculate|what is|what are|how"
        " (much|long|far|hot|cold|warm|heavy|fast|big|tall) is]"
        " {amount} (in|to|into|as|converted to|in terms of) {unit}",
        "how (many|much) {unit} [is|are] [there] [in|to|per|make|make up|equal|equals|go into|is equal to]"
        " {amount}",
        "how many {unit} (does|do|would) {amount} (make|equal|have|be|hold|weigh|measure|come to)",
        "{amount} (is|are|equals|makes|is equal to) (how many|how much in|what in) {unit}",
        "(what|how much) {amount} is in {unit}",
        "how many {unit} there are in {amount}",
        "{unit} in {amount}",
        "what (would|does) {amount} (be|equal|come to|work out to|convert to|translate to) [in|as] {unit}",
        "(<give>|put|translate|switch|work out) {amount} (in|to|into) {unit}",
        "{amount} how many {unit}",
        "how many {unit} {amount} (is|makes)",
        "what is the {unit} equivalent of {amount}",
        "what is the (equivalent|conversion) (of|for) {amount} (in|to|into) {unit}",
        "what temperature is {amount} in {unit}",
        "how many {unit} (fit|go) (in|into) {amount}",
        "in {unit} (what|how much|how far|how long) is {amount}",
        "(what is|convert) {amount} when converted to {unit}",
        "[what|how much] [does] {amount} (weigh|weighs|measure|measures) in {unit}",
        "how many {unit} (do|would) (i|you|we) (need|get) (for|to make|from|out of|in) {amount}",
        "[what is] [the] {unit} for {amount}",
        "(convert|go|conversion) from {amount} (to|into) {unit}",
        "what do you get if you convert {amount} (to|into) {unit}",
        "{amount} (is|would be|comes to) (what|how much) in {unit}",
        "{amount} would be how many {unit}",
        "how many {unit} (would there be|can you fit|are contained) in {amount}",
        "what {amount} (would be|comes to|equals) in {unit}",
        "(do|<give>) {amount} [converted|changed|turned] (in|to|into) {unit}",
        "what is {amount} (equal|equivalent) to in {unit}",
    )
    def convert_units(self, amount: Annotated[Amount, AMOUNT], unit: Annotated[Unit, UNIT]) -> str:
        """Convert an amount to another unit."""
        parts = [(number, _disambiguated(each, unit)) for number, each in amount]
        unit = _disambiguated(unit, parts[0][1])
        total = 0.0
        for number, each in parts:
            if (converted := _convert(number, each, unit)) is None:
                return sentence(
                    f"{each.plural} and {unit.plural} measure different things, so I can't convert them"
                )
            total += converted
        given = " and ".join(_say_amount(number, each, 12) for number, each in parts)
        return sentence(f"{given} is {_say_amount(total, unit, _PRECISION)}")

    @action(
        "[{remark}] {amount} [of {stuff}] [tall|long|outside|out|away] ((what|how [much|hot|cold"
        "|far|heavy|tall])"
        " (is|would)|convert) (that|it) [be] (in|to|into) {unit}",
        "[{remark}] {amount} [of {stuff}] [tall|long|outside|away] how many {unit} (is that|would that be)",
        "[convert|what is|how much is] {amount} of {stuff} (in|to|into) {unit}",
        "how many {unit} [is|are] [there] [in] {amount} of {stuff}",
        "how many {unit} of {stuff} (is|make) {amount}",
        "how many {unit} (is|are) [there] [in] [a|an] {amount} {stuff}",
        "(what|how much|how long|how far|how big) is (a|an) {amount} {stuff} in {unit}",
        "(convert|what is|how much is) {amount} (in|to|into) {unit} for (the|my|a|this) {stuff}",
    )
    def convert_amid(
        self,
        amount: Annotated[Amount, AMOUNT],
        unit: Annotated[Unit, UNIT],
        remark: Annotated[str, free_text("What leads up to it", 7)] = "",
        stuff: Annotated[str, free_text("What is measured", 2)] = "",
    ) -> str:
        return self.convert_units(amount, unit)

    @action("(convert|change) {number} from {each} (to|into) {unit}")
    def convert_from(
        self,
        number: Annotated[Decimal, PLAIN_NUMBER],
        each: Annotated[Unit, UNIT],
        unit: Annotated[Unit, UNIT],
    ) -> str:
        return self.convert_units(((number, each),), unit)

    @action("[what is|how much is|convert] {amount} (in|to|into) {unit}", "how many {unit} is {amount}")
    def convert_last(
        self, amount: Annotated[Amount, Slot("That", _read_last_amount, 1)], unit: Annotated[Unit, UNIT]
    ) -> str:
        return self.convert_units(amount, unit)

    @action("convert {number} {each} (to|into) {unit}", fallback=True)
    def convert_rare(self, number: Annotated[Decimal, PLAIN_NUMBER], each: RareName, unit: RareName) -> str:
        units = [read_unit(name.lower()) or _rare_unit(name.lower()) for name in (each, unit)]
        if not (units[0] and units[1]):
            return f"I don't know the unit {unit if units[0] else each}, so I can't convert that."
        return self.convert_units(((number, units[0]),), units[1])

    @action("how many {unit} [are] [there] (in|per|to) [the] {each}", "convert {each} (to|into) {unit}")
    def convert_one(self, each: Annotated[Unit, UNIT], unit: Annotated[Unit, UNIT]) -> str:
        return self.convert_units(((Decimal(1), each),), unit)
