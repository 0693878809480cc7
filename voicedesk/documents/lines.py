"""Cleaning a file's lines, and joining those that were broken only to fit the page."""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_high

import regex

from voicedesk.storage.text import without_colour_codes

_MIN_WIDTH, _MAX_WIDTH = 30, 150  # of wrapped text, in characters
_FULL = 0.8  # the share of the usual width, which varies with the letters of a proportional font
_INVISIBLE = regex.compile(r"(?V1)[\p{Cc}\p{Co}\p{Cs}\u00ad\u200b\ufeff\ufffe\uffff--\s]")
_LIGATURE = regex.compile(r"[\ufb00-\ufb06]")
_SYMBOL_BULLET = regex.compile(r"^\s*\p{Co}\s")  # Word sets its bullets in a symbol font
_OPENS_AN_ITEM = regex.compile(r"[-–•◦▪●*+>|] |\(?(?:\d{1,2}|[a-z])[.)] |\p{Lu}[\pL ]{1,24}: |[-=_*]{3}")
_ENDS_A_ROW = regex.compile(r"(?:\d[.,]\d\d|[-=_*]{3})$")


def cleaned(line: str) -> str:
    """Returns a line with single spaces, and without ligatures or control characters."""
    line = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), without_colour_codes(line))
    line = _INVISIBLE.sub("", _SYMBOL_BULLET.sub("• ", line))
    return unicodedata.normalize("NFC", " ".join(line.split()))


def unwrapped(lines: Sequence[str]) -> list[str]:
    """Returns each cleaned line with its ending: a space where its paragraph goes on, or else a newline."""
    lengths = sorted(filter(None, map(len, lines)))
    width = median_high(lengths[len(lengths) // 2 :] or [0])
    endings = (" " if _runs_on(line, following, width) else "\n" for line, following in pairwise(lines))
    return [line + ending for line, ending in zip(lines, [*endings, ""], strict=False)]


def _runs_on(line: str, following: str, width: int) -> bool:
    if not (line and following) or width > _MAX_WIDTH or _OPENS_AN_ITEM.match(following):
        return False
    is_full = len(line) + len(following.partition(" ")[0]) >= _FULL * max(width, _MIN_WIDTH / _FULL)
    if following[0].islower():
        return is_full or (len(line) >= _MIN_WIDTH and line[-1] not in ".!?:")
    return is_full and not _ENDS_A_ROW.search(line)
