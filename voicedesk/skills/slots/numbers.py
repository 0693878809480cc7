"""Numbers, whether the recogniser wrote "25" or "twenty five"."""

import re
from decimal import Decimal
from functools import lru_cache

NUMBER = r"\d{1,30}(?:\.\d{1,30})?"

_ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
_ONES += "sixteen seventeen eighteen nineteen"
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_SMALL = {word: value for value, word in enumerate(_ONES.split())}
_SMALL |= {word: 10 * tens for tens, word in enumerate(TENS, 2)}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "eighth": 8, "tenth": 10}

_DIGIT = f"(?:{'|'.join(_ONES.split()[:10])})"
_BELOW_100 = f"(?:(?:{'|'.join(TENS)})(?: (?!zero){_DIGIT})?|{'|'.join(_ONES.split())})\\b"
_BELOW_1000 = rf"(?:(?:(?:{_BELOW_100}|a|\d\d?) )?hundred(?: (?:and )?{_BELOW_100})?|{_BELOW_100})"
_GROUP = rf"(?:(?:{_BELOW_1000}|a|{NUMBER}) )?(?:thousand|[mb]illion|trillion)"
_WHOLE = re.compile(rf"\b(?:{_GROUP}(?: {_GROUP})*(?: (?:and )?{_BELOW_1000})?|{_BELOW_1000})\b")
_DECIMALS = re.compile(rf"\b(?:(\d+|{_WHOLE.pattern}) )?point((?: (?:\d+|oh|{_BELOW_100}))+)\b")
ANY_NUMBER = rf"\d|\b(?:{'|'.join([*_SMALL, *_SCALES, *_PARTS])})"
_FRACTION = rf"(an?|\d{{1,3}}) ({'|'.join(_PARTS)})s?"


@lru_cache(1024)  # several slots try the same words
def in_digits(said: str) -> str:
    """Rewrites number words as digits. Numbers that do not combine stay apart: "seven thirty" is "7 30"."""
    said = re.sub(r"(?<=\d),(?=\d{3}\b)", "", said)
    said = re.sub(r"(?<![\d,])(\d+),(\d\d?)\b(?!,)", r"\1.\2", said)
    said = re.sub(r"(?<![\d.])\.(?=\d)", "0.", said)
    said = _DECIMALS.sub(_with_decimals, said)
    return _WHOLE.sub(lambda number: _plain(_value(number[0])), said)


def with_fractions(said: str) -> str:
    """Rewrites amounts as digits, fractions too: "half a cup" is "0.5 cup", and "a cup" is "1 cup"."""
    said = re.sub(r"\b(?:a )?couple(?: of)?\b", "2", in_digits(said))
    said = re.sub(r"\b(?<!\ba )(?<!\b1 )(half|quarter)\b", r"a \1", said)
    said = re.sub(
        rf"\b(?:(\d+) and )?{_FRACTION}(?: of)?(?: an?\b)?", lambda found: _mixed(*found.groups()), said
    )
    said = re.sub(
        r"\b(?:(\d+) (?:and )?)?(\d{1,3}) ?/ ?([1-9]\d?)(?: of)?(?: an?)?\b",
        lambda found: _mixed(*found.groups()),
        said,
    )
    return re.sub(r"^an? ", "1 ", said)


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


def _mixed(whole: str | None, count: str, part: str) -> str:
    share = (int(count) if count.isdigit() else 1) / (_PARTS.get(part) or int(part))
    return f"{float(whole or 0) + share:.12g}"


def _with_decimals(found: re.Match[str]) -> str:
    decimals = (str(_value(each)) for each in re.findall(rf"{_BELOW_100}|\d+|oh", found[2]))
    written = re.findall(r"\d+", found[2])  # "point 05" keeps its zero
    return (
        f"{_value(found[1] or '0')}.{''.join(written if len(written) == len(found[2].split()) else decimals)}"
    )


def _value(words: str) -> Decimal:
    total = group = Decimal(0)
    for word in words.split():
        if word == "hundred":
            group = (group or 1) * Decimal(100)
        elif word in _SCALES:
            total, group = total + (group or Decimal(1)) * _SCALES[word], Decimal(0)
        else:
            group += Decimal(word) if word[0].isdigit() else _SMALL.get(word, 0)
    return total + group


def _plain(value: Decimal) -> str:
    return f"{value.normalize():f}"
