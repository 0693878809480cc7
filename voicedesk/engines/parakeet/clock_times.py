"""Times of day that the model writes as other numbers: "four fifteen" as 415, or "six thirty" as 6.30.

Only the sound tells those from amounts. So the clip is decoded again without digits, which spells them out.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from voicedesk.engines.parakeet.hotwords import WORD_START
from voicedesk.engines.protocols import Word
from voicedesk.runtime.convert.checkpoint import Floats

_MAY_BE_TIME = re.compile(r"^(\d\d?)\.?([0-5]\d)(?=[.,;:?!]*$)")
_NUMERAL = re.compile(rf"[\d%$€£]|{WORD_START}")  # no digit opens a word, so a bare space leads each number


def may_be_time(word: Word) -> bool:
    return bool(_MAY_BE_TIME.match(word.text))


def without_digits(pieces: Sequence[str]) -> Callable[[Floats], int]:
    """Returns a function that picks the likeliest token that is no part of a numeral."""
    is_numeral = np.array([bool(_NUMERAL.fullmatch(piece)) for piece in pieces])
    return lambda scores: int(np.where(is_numeral[: len(scores)], -np.inf, scores).argmax())


def with_times(words: Sequence[Word], times: Collection[str]) -> list[Word]:
    """Rewrites each number that has the digits of one of the `times`, such as "4:15".

    If the same digits also stand for something else, none is rewritten.
    """
    readings = [found.expand(r"\1:\2") if (found := _MAY_BE_TIME.match(word.text)) else "" for word in words]
    doubtful = Counter(readings) - Counter(times)
    return [
        word if reading in doubtful else replace(word, text=_MAY_BE_TIME.sub(reading, word.text))
        for word, reading in zip(words, readings, strict=True)
    ]
