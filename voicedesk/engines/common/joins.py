"""Punctuation where two pieces of a stream join.

A recogniser ends most clips with a full stop and opens them with a capital, even in mid-sentence. A short
clip that spans the cut shows what belongs there. Only its punctuation and case are used, never its words.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from voicedesk.engines.protocols import Word

CONTEXT_S = 2.5
"""How much speech before the cut that clip needs."""
_MARKS = ".,;:"


@dataclass(frozen=True)
class Join:
    """How a sentence goes on across a cut."""

    last: Word
    """The last word before the cut, with the punctuation that belongs there."""
    following: str
    """The first word after the cut, as it is written in mid-sentence."""

    def continued(self, words: list[Word]) -> list[Word]:
        """Returns the next piece's words, without the capital that opening a clip gave them."""
        if words and self.following == words[0].text.rstrip(_MARKS).lower():
            return [replace(words[0], text=words[0].text.lower()), *words[1:]]
        return words


def find_join(last: Word, across: Sequence[Word]) -> Join | None:
    """Returns None unless the words heard `across` the cut go on from `last` in the same sentence."""
    bare = last.text.rstrip(_MARKS)
    pairs = [pair for pair in pairwise(across) if pair[0].text.rstrip(_MARKS + "?!").lower() == bare.lower()]
    if not pairs or "." in bare:  # "p.m." keeps its stop
        return None
    same, following = min(pairs, key=lambda pair: abs(pair[0].start_s - last.start_s))
    mark = same.text[len(bare) :]
    if mark not in ("", ",", ";", ":"):
        return None
    return Join(replace(last, text=bare + mark), following.text.rstrip(_MARKS))
