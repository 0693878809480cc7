"""Finding the runs of a request's words that a parser accepts."""

from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from voicedesk.skills.understanding.words import Words

_T = TypeVar("_T")
_MAX_WORDS_SEARCHED = 200  # at each end, which keeps a long text quick


class Found(NamedTuple, Generic[_T]):
    """A value, and its words: from index `first` up to but not including `last`."""

    first: int
    last: int
    value: _T


def find_spans(
    words: Words,
    read: Callable[[str, str], _T | None],
    most_words: int,
    may_contain: Callable[[str], bool] = lambda word: True,
) -> list[Found[_T]]:
    """Returns the longest runs that `read` accepts, as said and as written, in order and without overlap."""
    found, first = [], 0
    while first < len(words):
        if _MAX_WORDS_SEARCHED <= first < len(words) - _MAX_WORDS_SEARCHED:
            first = len(words) - _MAX_WORDS_SEARCHED
        furthest = first
        while furthest < min(first + most_words, len(words)) and may_contain(words[furthest]):
            furthest += 1
        for last in range(furthest, first, -1):
            if (value := read(*words.between(first, last))) is not None:
                found.append(Found(first, last, value))
                first = last - 1
                break
        first += 1
    return found


def covered(found: Iterable[Found[_T]]) -> set[int]:
    """Returns the indices of the words that the values were read from."""
    return {index for each in found for index in range(each.first, each.last)}
