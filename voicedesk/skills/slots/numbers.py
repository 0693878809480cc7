"""Numbers, whether the recogniser wrote "25" or "twenty five"."""

import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from voicedesk.text.number_words import BELOW_100, LARGE, NUMBER, SCALES, SMALL, WHOLE, value_of

_PARTS = {"half": 2, "halve": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6}
_PARTS |= {"seventh": 7, "eighth": 8, "ninth": 9, "tenth": 10, "twelfth": 12, "sixteenth": 16}

_SCALED_HALF = re.compile(
    rf"\b(an?|\d+|{BELOW_100}) (?:({LARGE}|dozen) and a half|and a half ({LARGE}|dozen))\b"
)
_SCALED_PART = re.compile(rf"\b(?:an? )?(half|quarter|three quarters)(?: of)? a ({LARGE}|dozen)\b")
_DECIMALS = re.compile(rf"\b(?:(\d+|{WHOLE.pattern}) )?point((?: (?:\d+|oh|{BELOW_100}))+)\b")
ANY_NUMBER = rf"\d|\b(?:{'|'.join([*SMALL, *SCALES, *_PARTS])}|dozen)"
_FRACTION = rf"(an?|\d{{1,3}}) ({'|'.join(_PARTS)})s?"


@lru_cache(1024)  # several slots try the same words
def in_digits(said: str) -> str:
    """Rewrites number words as digits. Numbers that do not combine stay apart: "seven thirty" is "7 30"."""
    said = re.sub(r"(?<=\d),(?=\d{3}\b)", "", said)
    said = re.sub(r"(?<![\d,])(\d+),(\d\d?)\b(?!,)", r"\1.\2", said)
    said = re.sub(r"(?<![\d.])\.(?=\d)", "0.", said)
    said = _DECIMALS.sub(_with_decimals, said)
    said = _SCALED_HALF.sub(lambda found: f"{value_of(found[1]) or 1}.5 {found[2] or found[3]}", said)
    shares = {"half": "0.5", "quarter": "0.25", "three quarters": "0.75"}
    said = _SCALED_PART.sub(lambda found: f"{shares[found[1]]} {found[2]}", said)
    said = WHOLE.sub(lambda number: _plain(value_of(number[0])), said)
    return re.sub(rf"\b(?:a|({NUMBER})) dozen\b", lambda found: _plain(12 * Decimal(found[1] or 1)), said)


def with_vulgar_fractions(said: str) -> str:
    """Rewrites each fraction as one word: "two and three quarters" is "2+3/4", and "half" is "1/2"."""
    said = re.sub(r"(?<!\ba )(?<!\d )\b(half|quarter)\b", r"a \1", in_digits(said))
    said = re.sub(
        rf"\b{_FRACTION}\b", lambda found: f"{found[1] if found[1].isdigit() else 1}/{_PARTS[found[2]]}", said
    )
    return re.sub(r"(?<![\d./])(\d+) (?:and )?(\d+/\d+)\b", _as_mixed_number, said)


def fraction_value(word: str) -> Fraction | None:
    """Returns the value of a word such as "2.5", "3/4" or "2+3/4", or None if it is no number."""
    if not re.fullmatch(rf"{NUMBER}|(?:\d{{1,30}}\+)?\d{{1,30}}/0*[1-9]\d{{0,30}}", word):
        return None
    return sum(map(Fraction, word.split("+")), Fraction())


def say_fraction(value: Fraction) -> str:
    """Returns a fraction in words, such as "a third" or "2 and 3 quarters", or "" if it has no usual name."""
    whole, part = divmod(value, 1)
    name = next((name for name, size in _PARTS.items() if size == part.denominator), "")
    if not name or value < 0:
        return ""
    share = f"{part.numerator} {name}s" if part.numerator > 1 else f"{'an' if name[0] == 'e' else 'a'} {name}"
    return f"{whole} and {share}" if whole else share


def with_fractions(said: str) -> str:
    """Rewrites amounts as digits, fractions too: "half a cup" is "0.5 cup", and "a cup" is "1 cup"."""
    said = with_vulgar_fractions(re.sub(r"\b(?:a )?couple(?: of)?\b", "2", said))
    said = re.sub(
        r"\b((?:\d+\+)?\d+/[1-9]\d*)(?: of)?(?: an?\b)?",
        lambda found: f"{float(fraction_value(found[1]) or 0):.15g}",
        said,
    )
    return re.sub(r"^an? ", "1 ", said)


def numbers_in(said: str) -> list[str]:
    """Returns the words that are numbers, once number words have been rewritten."""
    said = re.sub(r"\b(this|that|the|which|\w+(?<!plus)(?<!minus)) one\b(?=$| (?:is|for)\b)", "", said)
    return [word for word in with_vulgar_fractions(said).split() if word[0].isdigit()]


def format_number(value: Decimal | float, digits: int) -> str:
    """Formats a number to that many significant digits, with "about" if the rounding loses something."""
    exact = Decimal(f"{value:.12g}") if isinstance(value, float) else value
    if not exact:
        return "0"
    if not -9 < exact.adjusted() < 21:
        mantissa, power = f"{exact:.3e}".split("e")
        return f"about {_plain(Decimal(mantissa))} times 10 to the power of {int(power)}".replace(
            "-", "minus "
        )
    places = max(digits - 1 - exact.adjusted(), 2 if digits > 4 else 0)
    if len(exact.normalize().as_tuple().digits) == digits + 1:  # one more digit spares the "about"
        places += 1
    shown = f"{exact:,.{places}f}"
    shown = shown.rstrip("0").rstrip(".") if "." in shown else shown
    is_exact = abs(Decimal(shown.replace(",", "")) - exact) < abs(exact) / 10**24
    return ("" if is_exact else "about ") + shown.replace("-", "minus ")


def _as_mixed_number(found: re.Match[str]) -> str:
    part = fraction_value(found[2])
    return f"{found[1]}+{found[2]}" if part and part < 1 else found[0]


def _with_decimals(found: re.Match[str]) -> str:
    decimals = (str(value_of(each)) for each in re.findall(rf"{BELOW_100}|\d+|oh", found[2]))
    written = re.findall(r"\d+", found[2])  # "point 05" keeps its zero
    digits = written if len(written) == len(found[2].split()) else decimals
    return f"{value_of(found[1] or '0')}.{''.join(digits)}"


def _plain(value: Decimal) -> str:
    return f"{value.normalize():f}"
