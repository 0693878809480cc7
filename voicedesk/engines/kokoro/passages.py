"""Cutting speech into the passages that are each synthesised in one run."""

import math
import re
from collections.abc import Sequence

MAX_SYMBOLS = 200
"""About 12 s of speech. The model takes 510, but memory grows with the length."""
_FIRST_SYMBOLS = 40
_MIN_SYMBOLS = 12  # a clause as short as "well," would be over before the next was ready
_CLAUSE_END = re.compile(r"[,;:.!?] ")
_LONG_CLAUSE_WORDS, _MIN_CLAUSE_WORDS = 10, 4
_CONJUNCTIONS = frozenset({"although", "because", "but", "unless", "until", "when", "whereas", "while"})


def with_early_comma(words: Sequence[str]) -> list[str]:
    """Puts a comma before an English conjunction in a long opening, so that the first passage ends there."""
    opening = next((count for count, word in enumerate(words, 1) if not word[-1:].isalnum()), len(words))
    if opening >= _LONG_CLAUSE_WORDS:
        for index in range(_MIN_CLAUSE_WORDS, opening - _MIN_CLAUSE_WORDS + 1):
            if words[index] in _CONJUNCTIONS:
                return [*words[: index - 1], f"{words[index - 1]},", *words[index:]]
    return list(words)


def passage_length(symbols: str, said: int) -> int:
    """Returns how many of the symbols to synthesise next, after `said` others.

    A passage is whole clauses. The first is short, so that sound comes soon, and the later ones are as long
    as can be made while the earlier ones play. Only a clause that is over the limit is cut, between words.
    """
    wanted = min(max(_FIRST_SYMBOLS, 2 * said), MAX_SYMBOLS)
    ends = [*(found.end() for found in _CLAUSE_END.finditer(symbols, _MIN_SYMBOLS)), len(symbols)]
    length = max((end for end in ends if end <= wanted), default=ends[0])
    if length <= MAX_SYMBOLS:
        return length
    even = length // math.ceil(length / MAX_SYMBOLS)
    return symbols.rfind(" ", even // 2, even) + 1 or even
