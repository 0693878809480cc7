"""Units by their spoken names. Pint knows their sizes."""

import re
from decimal import Decimal
from typing import NamedTuple

from voicedesk.skills.skill import Slot, Span
from voicedesk.skills.slots.numbers import ANY_NUMBER, with_fractions
from voicedesk.text.number_words import NUMBER

# Pint's name: singular, plural, and other ways to say it. Spellings in -re are folded to -er first.
_TABLE = """
millimeter: millimetre, millimetres, mm
centimeter: centimetre, centimetres, cm
meter: metre, metres, m
kilometer: kilometre, kilometres, km, kms, k
inch: inch, inches
foot: foot, feet, ft
yard: yard, yards, yd
mile: mile, miles, mi
nautical_mile: nautical mile, nautical miles
light_year: light year, light years
milligram: milligram, milligrams, mg
gram: gram, grams, g, grammes
ounce: ounce, ounces, oz
kilogram: kilogram, kilograms, kg, kgs, kilo, kilos
pound: pound, pounds, lb, lbs
stone: stone, stone, stones
metric_ton: tonne, tonnes, metric ton, metric tons
short_ton: US ton, US tons, ton, tons
milliliter: millilitre, millilitres, ml, mls, cc
centiliter: centilitre, centilitres, cl
deciliter: decilitre, decilitres, dl
liter: litre, litres, l
meter ** 3: cubic metre, cubic metres
foot ** 3: cubic foot, cubic feet
teaspoon: teaspoon, teaspoons, tsp
tablespoon: tablespoon, tablespoons, tbsp
fluid_ounce: US fluid ounce, US fluid ounces, fluid ounce, fluid ounces, fl oz
cup: US cup, US cups, cup, cups
pint: US pint, US pints, pint, pints
quart: US quart, US quarts, quart, quarts
gallon: US gallon, US gallons, gallon, gallons, gal
imperial_fluid_ounce: imperial fluid ounce, imperial fluid ounces, UK fluid ounce, UK fluid ounces
imperial_cup: imperial cup, imperial cups
imperial_quart: imperial quart, imperial quarts
imperial_pint: imperial pint, imperial pints, UK pint, UK pints, British pint, British pints
imperial_gallon: imperial gallon, imperial gallons, UK gallon, UK gallons, British gallon, British gallons
meter ** 2: square metre, square metres, sq m
kilometer ** 2: square kilometre, square kilometres, sq km
centimeter ** 2: square centimetre, square centimetres
inch ** 2: square inch, square inches
foot ** 2: square foot, square feet, sq ft
yard ** 2: square yard, square yards
mile ** 2: square mile, square miles
acre: acre, acres
hectare: hectare, hectares
degC: degree Celsius, degrees Celsius, celsius, centigrade, degrees centigrade, c, degrees c
degF: degree Fahrenheit, degrees Fahrenheit, fahrenheit, f, degrees f
kelvin: kelvin, kelvin, kelvins, degrees kelvin
mile / hour: mile per hour, miles per hour, mph
meter / second: metre per second, metres per second, m per s
kilometer / hour: kilometre per hour, kilometres per hour, kph, kmh, km per h, km per hour
knot: knot, knots
millisecond: millisecond, milliseconds, ms
second: second, seconds
minute: minute, minutes, min, mins
hour: hour, hours
day: day, days
week: week, weeks
fortnight: fortnight, fortnights
month: month, months
common_year: year, years
leap_year: leap year, leap years
bit: bit, bits
byte: byte, bytes
kilobyte: kilobyte, kilobytes, kb
megabyte: megabyte, megabytes, mb
gigabyte: gigabyte, gigabytes, gb, gigs
terabyte: terabyte, terabytes, tb
kilobit: kilobit, kilobits
megabit: megabit, megabits
gigabit: gigabit, gigabits
megabit / second: megabit per second, megabits per second, mbps
megabyte / second: megabyte per second, megabytes per second, mb per s
mebibyte: mebibyte, mebibytes, mib
gibibyte: gibibyte, gibibytes, gib
joule: joule, joules
kilojoule: kilojoule, kilojoules, kj
kilocalorie: food calorie, food calories, calorie, calories, kilocalorie, kilocalories, kcal
kilowatt_hour: kilowatt hour, kilowatt hours, kwh
watt: watt, watts
kilowatt: kilowatt, kilowatts, kw
horsepower: horsepower, horsepower, hp
bar: bar, bar, bars
psi: PSI, PSI
pascal: pascal, pascals
kilopascal: kilopascal, kilopascals, kpa
atmosphere: atmosphere, atmospheres
degree: degree, degrees
radian: radian, radians
"""


class Unit(NamedTuple):
    """A unit's name in Pint, and its spoken names."""

    pint: str
    singular: str
    plural: str
    is_assumed: bool = False
    """Whether it is taken for the US measure only because no country was named."""


Amount = tuple[tuple[Decimal, Unit], ...]
"""Parts that add up, as in five feet ten inches."""


def _folded(name: str) -> str:
    name = re.sub(r"(?<=[a-z]{2})tre(?=s?\b)", "ter", name.lower().replace("°", "degrees"))
    return re.sub(r" (?:/|an|a) ", " per ", name)


def _units() -> dict[str, Unit]:
    rows = (row.split(": ") for row in _TABLE.strip().splitlines())
    named = [(pint, names.split(", ")) for pint, names in rows]
    return {
        _folded(name): Unit(
            pint, names[0], names[1], names[0].startswith("US ") and not name.startswith("US ")
        )
        for pint, names in named
        for name in names
    }


UNITS = _units()
_AMOUNT_START = rf"{ANY_NUMBER}|an? |minus|negative|point|couple|[-.]"


def read_unit(said: str) -> Unit | None:
    return UNITS.get(_folded(said))


def with_bits(span: Span) -> str:
    """Returns the words as said, with "Mb" spelt out, since only its case tells it from "MB"."""
    if not re.search(r"(?<![A-Za-z])[KMG]b\b", span.written):
        return span.said
    return re.sub(
        r"\b([kmg])b\b", lambda found: {"k": "kilo", "m": "mega", "g": "giga"}[found[1]] + "bits", span.said
    )


def read_units(span: Span) -> tuple[Unit, ...] | None:
    """Reads a unit, or a larger and a smaller one, as in "feet and inches"."""
    units = tuple(filter(None, map(read_unit, names := with_bits(span).split(" and "))))
    return units if len(units) == len(names) < 3 else None


def _revise_amount(span: Span, earlier: Amount | None) -> Amount | None:
    """Reads another amount, or a bare number of the earlier unit."""
    bare = read_amount(f"{span.said} {earlier[0][1].plural.lower()}") if earlier else None
    return read_amount(with_bits(span)) or (
        ((bare[0][0], earlier[0][1]),) if earlier and bare and not bare[1:] else None
    )


def read_amount(said: str) -> Amount | None:
    if not re.match(_AMOUNT_START, said):
        return None
    said = re.sub(r"^(.+?)(?: degrees)? below zero (?=.)", r"minus \1 ", said)
    said, negative = re.subn(r"^(?:minus|negative|-) | below zero$", "", said)
    text = with_fractions(said)
    pieces = re.split(rf"(?:^| (?:and )?)({NUMBER})(?: |$)", text)
    if pieces[0] or len(pieces) not in (3, 5):
        return None
    numbers, units = [Decimal(each) for each in pieces[1::2]], [read_unit(each) for each in pieces[2::2]]
    if units[0] and pieces[4:] == [""]:  # "a mile and a half", or "five foot ten"
        smaller = {"foot": "inch", "stone": "pound"}.get(units[0].pint, "")
        units[1] = units[0] if numbers[1] < 1 else UNITS.get(smaller)
    parts = [
        (-number if negative else number, unit) for number, unit in zip(numbers, units, strict=True) if unit
    ]
    if len(parts) != len(units):
        return None
    return ((parts[0][0] + parts[1][0], parts[0][1]),) if parts[1:] and units[0] == units[1] else tuple(parts)


UNIT = Slot("A unit, such as kilometres or Celsius", read_units, most_words=5, question="Into which unit?")
AMOUNT = Slot(
    "A number and its unit, such as 5 miles",
    lambda span: read_amount(with_bits(span)),
    question="What amount shall I convert?",
    revise=_revise_amount,
)
