"""A bias towards the user's alphabets. Parakeet takes no language, and may spell a short clip in Cyrillic."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from voicedesk.engines.parakeet.hotwords import WORD_START
from voicedesk.engines.parakeet.transducer import Emission
from voicedesk.runtime.convert.checkpoint import Floats

_NOT_LATIN = {"el": "GREEK"} | dict.fromkeys(
    ("be", "bg", "kk", "ky", "mk", "mn", "ru", "tg", "uk"), "CYRILLIC"
)
# In log-probability. Clear Russian or Greek leads by 20 or more. Misheard English can lead by 15, but a
# phrase of it is unlikely in either spelling, so the model's doubt of the foreign one counts several times.
_CLEAR_LEAD, _DOUBT_WEIGHT = 16.0, 3
_MAX_DOUBTED_WORDS = 3


class Alphabets:
    """Classifies the model's tokens as belonging to the user's alphabets or to foreign ones."""

    def __init__(self, languages: Iterable[str], pieces: Sequence[str]) -> None:
        own = {_NOT_LATIN.get(language, "LATIN") for language in languages}
        alphabets = np.array([_alphabet_of(piece) for piece in pieces])
        self._is_own, self._is_latin = np.isin(alphabets, list(own)), alphabets == "LATIN"
        self._is_foreign = (alphabets != "") & ~self._is_own
        self._pieces = pieces

    def respell(
        self, emissions: list[Emission], decode: Callable[[Callable[[Floats], int]], list[Emission]]
    ) -> list[Emission]:
        """Decodes a few foreign words again in the user's letters, unless that is far less likely."""
        tokens = [emission.token for emission in emissions if not emission.term]
        foreign = [token for token in tokens if self._is_foreign[token]]
        if self._is_own[tokens].any():  # every language borrows names in Latin letters
            foreign = [token for token in foreign if not self._is_latin[token]]
        words = sum(self._pieces[token].startswith(WORD_START) for token in foreign)
        if not foreign or words > _MAX_DOUBTED_WORDS:
            return emissions
        respelt = decode(self._choose)
        lead = _DOUBT_WEIGHT * _log_probability(emissions) - _log_probability(respelt)
        return emissions if lead >= _CLEAR_LEAD else respelt

    def _choose(self, scores: Floats) -> int:
        best = int(scores.argmax())
        is_own = self._is_own[: len(scores)]
        return int(np.where(is_own, scores, -np.inf).argmax()) if self._is_foreign[best] else best


def _alphabet_of(piece: str) -> str:
    """Returns the first word of the Unicode name of its first letter, such as "LATIN".

    It is empty for digits, punctuation and control pieces.
    """
    letters = [] if piece.startswith("<") else [each for each in piece if each.isalpha()]
    return unicodedata.name(letters[0]).split()[0] if letters else ""


def _log_probability(emissions: list[Emission]) -> float:
    return sum(math.log(emission.probability) for emission in emissions)
