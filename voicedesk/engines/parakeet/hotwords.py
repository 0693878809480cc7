"""Hotword biasing: the user's own words and names, as paths through the model's tokens."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from voicedesk.engines.common.lexicon import is_ordinary

WORD_START = "▁"

# How far, in log-probability, a term may fall behind what the model would have written.
_ALLOWANCE_PER_LETTER = 2.0
_FREE_LETTERS = 2  # a short term is close to too many common words
_MAX_ALLOWANCE = 16.0
_COMMAND_ALLOWANCE = 4.0  # at 6, "Colin" and "karma" become commands


class Hotwords:
    """A prefix index of the terms.

    They match by their letters and digits alone, however the model would tokenise or capitalise them.
    `commands` are dictation's phrases, which get a weaker bias.
    """

    def __init__(self, terms: Iterable[str], pieces: Sequence[str], commands: Iterable[str] = ()) -> None:
        own = {letters: term for term in terms if (letters := _letters(term))}
        self.spellings = {_letters(command): command for command in commands} | own
        self.commands = self.spellings.keys() - own.keys()
        self.letters = [_letters(piece) for piece in pieces]
        self._opens_word = [piece.startswith(WORD_START) for piece in pieces]
        tokens_of = defaultdict(list)
        for token, letters in enumerate(self.letters):
            tokens_of[letters].append(token)
        following: defaultdict[str, set[int]] = defaultdict(set)
        self.allowances: dict[str, float] = {}
        """For each prefix, the greatest allowance of a term that starts with it."""
        longest_piece = max(map(len, tokens_of))
        for term in self.spellings:
            for start in range(len(term) + 1):
                self.allowances[term[:start]] = max(
                    self._allowance(term), self.allowances.get(term[:start], 0)
                )
                for end in range(start + 1, min(len(term), start + longest_piece) + 1):
                    following[term[:start]].update(tokens_of.get(term[start:end], ()))
        self._following = {start: np.array(sorted(tokens), np.int64) for start, tokens in following.items()}

    def after(self, letters: str) -> NDArray[np.int64]:
        """Returns the tokens that extend this prefix towards a term."""
        return self._following.get(letters, np.zeros(0, np.int64))

    def term(self, letters: str, cost: float) -> str | None:
        """Returns the term with these letters, if it may trail the model's own choice by `cost`.

        It is empty for a command that is the model's own choice, and so needs no rewriting.
        """
        if letters in self.commands and not cost:
            return ""
        return self.spellings.get(letters) if cost <= self._allowance(letters) else None

    def opens_word(self, token: int) -> bool:
        return self._opens_word[token]

    def continues_word(self, token: int) -> bool:
        return bool(self.letters[token]) and not self._opens_word[token]

    def _allowance(self, letters: str) -> float:
        """Returns how far, in log-probability, a term with these letters may trail the model's own choice."""
        if letters in self.commands:
            return _COMMAND_ALLOWANCE
        return min(_ALLOWANCE_PER_LETTER * max(0, len(letters) - _FREE_LETTERS), _MAX_ALLOWANCE)


def recases_a_word(term: str) -> bool:
    """Whether the term, such as "Will" or "IT", is an ordinary word in capitals.

    The model can spell those, and only it can tell from the sentence which is meant.
    """
    return (term.istitle() or term.isupper()) and is_ordinary(term.replace(".", ""))


def _letters(text: str) -> str:
    if text.startswith("<") and text.endswith(">"):  # a control piece
        return ""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))
