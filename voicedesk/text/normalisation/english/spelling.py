"""Numbers and letters as English words."""

import unicodedata
from functools import cache, lru_cache

from unicode_rbnf import RbnfEngine

VULGAR_FRACTIONS = "¼½¾⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞⅐⅑⅒↉"
# Spaces also separate numbers. Unless a group begins with 0, these three cases are read as several.
_AFTER_LABEL = (  # week 12 300 people, iPhone 15 128 GB
    r"(?<=(?:\b(?i:week|day|year|room|page|chapter|step|level|number|line|score|model|version)s?:?"
    r"|\p{Ll}\p{Lu}\p{Ll}+) )"
)
_COUNT_AND_SIZE = (  # 2 500 mg tablets
    r"(?<!\b[Aa]n? )\d \d{3} ?(?:[mµk]?g|mcg|m[lL]?|IU|[GM]B|W|(?:milli)?gram)"
    r"[ -](?!(?:of|in|an?|per|and|or|to|from|above|below|long|high|deep|wide|away)\b)\p{Ll}"
)
_ROW_OF_HUNDREDS = (  # 120 135 150, with nothing to say that it is an amount
    r"(?<!\p{Sc} ?|\b(?:about|over|around|nearly|than|of|costs?) )"
    r"\d{3}(?: \d{3}){1,11}+(?![.,]\d| ?\p{Sc}| (?:people|km|\p{Ll}{3,20}s)\b)"
)
_SPACED = (
    r"(?<!\d |\pL)(?=\d{1,3} \d{3})(?:(?=\d{1,3}(?: \d{3}){0,10} 0\d\d)"
    rf"|(?!{_AFTER_LABEL}|{_COUNT_AND_SIZE}|{_ROW_OF_HUNDREDS}))"
    r"[1-9]\d{0,2}(?: \d{3}){1,11}+(?! \d|[-/:]\d{4})"
)
# 1,000,000, India's 10,00,000, 1'000'000 and 1 000 000.
_GROUPED = (
    r"(?:\d{1,3}(?:,\d{3}){1,11}|\d\d?(?:,\d\d){1,4},\d{3}|[1-9]\d{0,2}(?:['’_\u202f]\d{3}){1,11}"
    rf"|{_SPACED})(?!\d)"
)
DECIMAL = rf"(?:(?:{_GROUPED}|\d{{1,30}}+)(?:\.\d{{1,30}}+)?|(?<![\w.])\.\d{{1,30}}+)"
FRACTION = (
    rf"(?:(?:\d{{1,3}} ?)?[{VULGAR_FRACTIONS}]"
    r"|(?<!/)(?:\d{1,3}[- ])?\d{1,6}[/⁄]\d{1,6}(?![\d/]|[.,]\d))"
)
AMOUNT = f"(?:{FRACTION}|{DECIMAL})"

_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
# The library's rules lose precision above the trillions.
_LIBRARY_LIMIT = 10**15
_HUGE_SCALES = (
    "quadrillion",
    "quintillion",
    "sextillion",
    "septillion",
    "octillion",
    "nonillion",
    "decillion",
)
_MAX_UNGROUPED_DIGITS = 9


@cache
def _engine() -> RbnfEngine:
    return RbnfEngine.for_language("en")


@lru_cache(maxsize=1024)
def _spell(number: int, ruleset: str) -> str:
    return _engine().format_number(number, ruleset_names=[ruleset]).text


def cardinal(number: int | str) -> str:
    huge, rest = divmod(int(number), _LIBRARY_LIMIT)
    parts = [_spell(rest, "spellout-numbering")] if rest or not huge else []
    for scale in _HUGE_SCALES:
        huge, group = divmod(huge, 1000)
        if group:
            parts.insert(0, f"{cardinal(group)} {scale}")
    return " ".join(parts)


def ordinal(number: int | str) -> str:
    return _spell(int(number), "spellout-ordinal")


def year(written: str) -> str:
    if len(written) == 2:
        return pair(written)
    return _spell(int(written), "spellout-numbering-year").replace("oh-", "oh ")


def pair(written: str) -> str:
    """Reads two digits as the minutes of a time are read: 05 is "oh five"."""
    return f"oh {cardinal(written)}" if written.startswith("0") else cardinal(written)


def in_pairs(written: str) -> str:
    """Reads three or four digits as a house number is read: 221 is "two twenty-one"."""
    if written.endswith("000"):
        return cardinal(written)
    return f"{cardinal(written[:-2])} {'hundred' if written.endswith('00') else pair(written[-2:])}"


def digits(written: str) -> str:
    return " ".join(_DIGITS[unicodedata.digit(char)] for char in written if char.isdigit())


def letters(written: str) -> str:
    """Returns the letters as one run of capitals, which voices spell out. A lone "A" would be the article."""
    return "".join(char for char in written if char.isalpha()).upper()


def integer(written: str) -> str:
    """Reads a whole number.

    Leading zeros, or many ungrouped digits, make it a code to read digit by digit.
    """
    if not written.isdigit():
        return cardinal("".join(filter(str.isdigit, written)))
    is_code = written.startswith("0") or len(written) > _MAX_UNGROUPED_DIGITS
    return digits(written) if is_code else cardinal(written)


def amount(written: str) -> str:
    """Reads whatever `AMOUNT` matches."""
    if written[-1] in VULGAR_FRACTIONS:
        written = f"{written[:-1]} {unicodedata.normalize('NFKC', written[-1])}"
    written = written.replace("⁄", "/")
    if "/" in written:
        return _mixed_fraction(written)
    whole, _, decimals = written.partition(".")
    return f"{whole and integer(whole)} point {digits(decimals)}".lstrip() if decimals else integer(whole)


def _mixed_fraction(written: str) -> str:
    *whole, part = written.replace("-", " ").split()
    spoken = _fraction(*map(int, part.split("/")))
    if not whole:
        return spoken
    if part.startswith("1/") and "over" not in spoken:
        spoken = with_article(spoken.removeprefix("one "))
    return f"{cardinal(whole[0])} and {spoken}"


def _fraction(numerator: int, denominator: int) -> str:
    if not 0 < numerator < denominator or (denominator > 100 and numerator > 1):
        return f"{cardinal(numerator)} over {cardinal(denominator)}"
    name = {2: "half", 4: "quarter"}.get(denominator) or ordinal(denominator).removeprefix("one ")
    return f"{cardinal(numerator)} {name}{'s' if numerator > 1 else ''}"


def with_article(noun: str) -> str:
    return f"an {noun}" if noun.startswith(("a", "e", "i", "o", "hour")) else f"a {noun}"


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{cardinal(count)} {singular if count == 1 else plural or singular + 's'}"
