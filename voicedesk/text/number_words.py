"""Patterns for English numbers in lower-case words, and their values."""

import re
from decimal import Decimal

NUMBER = r"\d{1,30}(?:\.\d{1,30})?"

_ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
_ONES += "sixteen seventeen eighteen nineteen"
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
SMALL = {word: value for value, word in enumerate(_ONES.split())}
SMALL |= {word: 10 * tens for tens, word in enumerate(TENS, 2)}
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}

DIGIT = f"(?:{'|'.join(_ONES.split()[:10])})"
BELOW_100 = f"(?:(?:{'|'.join(TENS)})(?: (?!zero){DIGIT})?|{'|'.join(_ONES.split())})\\b"
LARGE = "(?:thousand|[mb]illion|trillion)"
# What follows "and" belongs to the next number if the same scale comes again: two hundred and three hundred.
_BELOW_1000 = (
    rf"(?:(?:(?:{BELOW_100}|a|\d\d?) )?hundred(?: (?:and )?(?>{BELOW_100})(?! hundred))?|{BELOW_100})"
)
_GROUP = rf"(?:(?:{_BELOW_1000}|a|{NUMBER}) )?{LARGE}"
WHOLE = re.compile(
    rf"\b(?:{_GROUP}(?: {_GROUP})*(?: (?:and )?(?>{_BELOW_1000})(?! {LARGE}))?|{_BELOW_1000})\b"
)


def value_of(words: str) -> Decimal:
    """Returns the value of words that `WHOLE` matches."""
    total = group = Decimal(0)
    for word in words.split():
        if word == "hundred":
            group = (group or 1) * Decimal(100)
        elif word in SCALES:
            total, group = total + (group or Decimal(1)) * SCALES[word], Decimal(0)
        else:
            group += Decimal(word) if word[0].isdigit() else SMALL.get(word, 0)
    return total + group
