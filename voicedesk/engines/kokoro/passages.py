"""Cutting phonemes into the passages that are each synthesised in one run."""

import math
import re

MAX_SYMBOLS = 200
"""About 12 s of speech. The model takes 510, but memory grows with the length."""
_FIRST_SYMBOLS = 40
_MIN_SYMBOLS = 12  # a clause as short as "well," would be over before the next was ready
_CLAUSE_END = re.compile(r"[,;:.!?] ")


def passage_length(symbols: str, said: int, rate: float) -> int:
    """Returns how many of the symbols to synthesise next, after `said` others.

    A passage is whole clauses. The first is short, so that sound comes soon, and the later ones are as long
    as can be made while the earlier ones play. Only a clause that is over the limit is cut, between words.
    """
    limit = int(MAX_SYMBOLS * min(rate, 1))
    wanted = min(max(_FIRST_SYMBOLS, 2 * said), limit)
    ends = [*(found.end() for found in _CLAUSE_END.finditer(symbols, _MIN_SYMBOLS)), len(symbols)]
    length = max((end for end in ends if end <= wanted), default=ends[0])
    if length <= limit:
        return length
    even = length // math.ceil(length / limit)
    return symbols.rfind(" ", even // 2, even) + 1 or even
