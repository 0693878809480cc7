"""Measurements: an amount and its abbreviated unit."""

import regex

from voicedesk.text.normalisation.english import spelling
from voicedesk.text.normalisation.english.spelling import AMOUNT, VULGAR_FRACTIONS
from voicedesk.text.normalisation.english.stops import DOT
from voicedesk.text.normalisation.scanner import WORD_END, Match, Rule, any_of, starting_with
from voicedesk.text.normalisation.signs.names import sign_names
from voicedesk.text.normalisation.signs.terms import PRIME
from voicedesk.text.normalisation.vocabulary import ENGLISH

# Written forms, and the name with its plural ending in brackets, or both forms around a slash.
_TABLE = {
    "nm": "nanometer(s)", "µm μm": "micrometer(s)", "mm": "millimeter(s)", "cm": "centimeter(s)",
    "m": "meter(s)", "km KM Km": "kilometer(s)", "in": "inch(es)", "ft": "foot/feet", "yd yds": "yard(s)",
    "mi": "mile(s)", "ha": "hectare(s)", "px": "pixel(s)",
    "µg μg mcg": "microgram(s)", "mg": "milligram(s)", "g": "gram(s)", "kg KG Kg kgs": "kilogram(s)",
    "oz": "ounce(s)", "lb lbs": "pound(s)",
    "ml mL": "milliliter(s)", "dl dL": "deciliter(s)", "l L": "liter(s)", "cc": "cubic centimeter(s)",
    "tsp": "teaspoon(s)", "tbsp Tbsp": "tablespoon(s)", "qt": "quart(s)", "gal": "gallon(s)",
    "ns": "nanosecond(s)", "µs μs": "microsecond(s)", "ms": "millisecond(s)", "s sec secs": "second(s)",
    "min mins": "minute(s)", "h hr hrs": "hour(s)", "wk wks": "week(s)", "mo mos": "month(s)",
    "yr yrs": "year(s)",
    "mph MPH": "mile(s) per hour", "kph kmh": "kilometer(s) per hour", "mpg": "mile(s) per gallon",
    "rpm RPM": "revolution(s) per minute", "bpm BPM": "beat(s) per minute", "fps FPS": "frame(s) per second",
    "kB KB kb": "kilobyte(s)", "MB mb": "megabyte(s)", "GB gb": "gigabyte(s)", "TB": "terabyte(s)",
    "PB": "petabyte(s)", "KiB": "kibibyte(s)", "MiB": "mebibyte(s)", "GiB": "gibibyte(s)",
    "Mb": "megabit(s)", "Gb": "gigabit(s)", "kbps Kbps": "kilobit(s) per second",
    "Mbps mbps": "megabit(s) per second", "Gbps gbps": "gigabit(s) per second",
    "Hz": "hertz", "kHz": "kilohertz", "MHz": "megahertz", "GHz": "gigahertz", "dB": "decibel(s)",
    "W": "watt(s)", "kW": "kilowatt(s)", "MW": "megawatt(s)", "GW": "gigawatt(s)", "Wh": "watt hour(s)",
    "kWh": "kilowatt hour(s)", "V": "volt(s)", "mV": "millivolt(s)", "kV": "kilovolt(s)", "mA": "milliamp(s)",
    "mAh": "milliamp hour(s)", "Ω": "ohm(s)", "kΩ": "kilohm(s)", "MΩ": "megohm(s)",
    "hp": "horsepower", "J": "joule(s)", "kJ": "kilojoule(s)",
    "cal": "calorie(s)", "kcal": "kilocalorie(s)", "Pa": "pascal(s)", "hPa": "hectopascal(s)",
    "kPa": "kilopascal(s)", "psi": "pound(s) per square inch", "atm": "atmosphere(s)",
    "mmHg": "millimeter(s) of mercury", "ppm": "part(s) per million", "mol": "mole(s)",
    "°C ºC": "degree(s) Celsius", "°F ºF": "degree(s) Fahrenheit", "° º": "degree(s)",
    "°N": "degree(s) north", "°S": "degree(s) south", "°E": "degree(s) east", "°W": "degree(s) west",
    "¢": "cent(s)",
}  # fmt: skip
_NAMES = {written: name for forms, name in _TABLE.items() for written in forms.split()}
_MEASURES = ("cup", "teaspoon", "tablespoon", "pound", "ounce", "inch", "mile", "hour", "gallon")
_PER_NAMES = _NAMES | {"d": "day"}
_COUNTED_IN_MILLIONS = (
    "(?:people|users|views|viewers|followers|subscribers|customers|visitors|residents|inhabitants|copies"
    "|units|downloads|votes|voters|jobs|homes|years|dollars|euros|pounds|tonnes|tons)"
)
_MODIFIERS = {"sq": "square", "cu": "cubic", "fl": "fluid", "²": "square", "³": "cubic"}

# After a space, "in" is nearly always the preposition.
_UNIT = rf"(?:[°º] [CFNSEW]|{any_of(_NAMES)}(?<! in)|in(?=\. [a-z\d]| [x×] ))"
_UNIT_END = r"(?!\pL|['’]\pL|[-.&]\pL(?<=\W\pL.\pL))"  # and not the start of "L-shaped" or "m.p.h."
PER = r"/(?P<per>\pL{1,12}+[²³]?)(?![\w/])"

_AFTER_ARTICLE = regex.compile(r"(?<=\W[Aa]n? )")
_BARE_FRACTION = regex.compile(rf"[1-7]/(?:[2348]|16)|[{VULGAR_FRACTIONS}]")


def inflect(name: str, *, plural: bool) -> str:
    """Returns the singular or plural of a name that is written as "inch(es)" or "foot/feet"."""
    if "/" in name:
        return name.split("/")[plural]
    return regex.sub(r"\((\w+)\)", r"\1" if plural else "", name)


def per(written: str | None) -> str:
    """Reads what `PER` matches, if anything."""
    if not written:
        return ""
    unit = written.rstrip("²³")
    name, power = inflect(_PER_NAMES.get(unit, unit), plural=False), written[len(unit) :]
    if name == "second" and power:
        return "per second squared" if power == "²" else "per second cubed"
    return f"per {_MODIFIERS.get(power, '')} {name}"


def is_adjective(match: Match) -> bool:
    """Whether the amount follows an article, as in "a 5 kg bag", where the unit stays singular."""
    return bool(_AFTER_ARTICLE.match(match.string, match.start()))


def _part_of(fraction: str, unit: str) -> str:
    part = spelling.amount(fraction)
    return f"{'half' if part == 'one half' else part + ' of'} {spelling.with_article(unit)}"


def _measurement(match: Match) -> str:
    written, scale = match["amount"], match["scale"] or ""
    is_part = bool(_BARE_FRACTION.fullmatch(written))
    singular = is_part or (written == "1" and not scale) or match["gap"] == "-" or is_adjective(match)
    modifier = _MODIFIERS.get(match["modifier"] or match["power"], "")
    unit = f"{modifier} {inflect(_NAMES[match['unit'].replace(' ', '')], plural=not singular)}".lstrip()
    measured = _part_of(written, unit) if is_part else f"{spelling.amount(written)} {scale} {unit}"
    return f"{measured} {per(match['per'])}"


def _temperature(match: Match) -> str:
    return f"{spelling.amount(match['amount'])} {inflect(_NAMES['°' + match['unit']], plural=True)}"


def _primed(match: Match) -> str:
    """Reads prime marks: after degrees as minutes and seconds of arc, and otherwise as feet and inches."""
    is_double = match["mark"] not in "'’′"
    name = ("minute(s)", "second(s)")[is_double] if match["arc"] else ("foot/feet", "inch(es)")[is_double]
    unit = inflect(name, plural=match["amount"] != "1" and not is_adjective(match))
    point = sign_names(ENGLISH)[match["point"]] if match["point"] else ""
    return f"{spelling.amount(match['amount'])} {unit} {point}"


def _rate(match: Match) -> str:
    return f"{inflect(_NAMES[match['unit']], plural=True)} {per(match['per'])}"


RULES = (
    *starting_with(
        rf"[\d./{VULGAR_FRACTIONS}]",
        Rule(
            rf"(?<=(?P<arc>°) ?(?:[\d.]{{1,9}}['’′] ?)?)(?P<amount>{AMOUNT})(?P<mark>''|′′|['’′\"”″])"
            rf"(?: ?(?P<point>[NSEW]){WORD_END})?",
            _primed,
        ),
        Rule(
            r"(?P<feet>\d)(?:['’′]| ?ft\.?) ?(?P<inches>1[01]|\d)(?:[\"”″]| ?in(?!\w)"
            rf"{DOT}|(?<=['’′]\d\d?){WORD_END})",
            lambda match: f"{spelling.cardinal(match['feet'])} foot {spelling.cardinal(match['inches'])}",
        ),
        Rule(rf"(?<!\pL)(?!\d{{4}})(?P<amount>{AMOUNT})(?P<mark>{PRIME})", _primed),
        Rule(
            rf"(?P<amount>{AMOUNT})[mM](?= {_COUNTED_IN_MILLIONS}{WORD_END})",
            lambda match: f"{spelling.amount(match['amount'])} million",
        ),
        Rule(
            rf"(?<![A-Z])(?P<amount>{AMOUNT})(?: (?P<scale>thousand|million|billion|trillion))?(?P<gap>[- ]?)"
            rf"(?:(?P<modifier>sq|cu|fl)\.? ?)?(?P<unit>{_UNIT})(?P<power>[²³])?(?:{PER})?{_UNIT_END}{DOT}",
            _measurement,
        ),
        Rule(
            rf"(?<!\W[Aa] )(?P<amount>{_BARE_FRACTION.pattern}) (?P<unit>{any_of(_MEASURES)}){WORD_END}",
            lambda match: _part_of(match["amount"], match["unit"]),
        ),
        # With two digits and no space, it is more likely a seat or a flat.
        Rule(
            rf"(?<!\w)(?P<amount>\d{{3}}|\d{{2,3}}\.\d|\d\d(?= )) ?(?P<unit>[CF]){WORD_END}(?![-+#.]\w|[+#])",
            _temperature,
        ),
        Rule(rf"(?<=[\d%]){PER}", lambda match: per(match["per"])),
    ),
    Rule(rf"(?P<unit>km|m|[KMG]B)(?=/[hs]{WORD_END}){PER}", _rate),
)
