"""Noticing that a chat model has begun to repeat itself."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

from voicedesk.engines.common.truncation import Truncated

_MAX_PHRASE_WORDS = 60
_MIN_REPEATS, _MIN_REPEATED_WORDS = 3, 18
_WORD = re.compile(r"(?!\d+[.)](?:\s|$))\S+")  # but not a list's numbers, which differ in every round
_LOOKS_BACK_CHARACTERS = 12 * _MIN_REPEATS * _MAX_PHRASE_WORDS

_T = TypeVar("_T")


def until_looping(pieces: Iterable[_T]) -> Iterator[_T | Truncated]:
    """Passes a reply's pieces on, and ends it as truncated once its text loops."""
    text = ""
    for piece in pieces:
        yield piece
        if isinstance(piece, str) and piece:
            text += piece
            if re.search(r"\s", piece) and is_looping(text):
                yield Truncated("repetition")
                return


def is_looping(text: str) -> bool:
    """Whether a text ends in one phrase, three times or more in a row. Code and tables may repeat."""
    if "```" in text[-_LOOKS_BACK_CHARACTERS:] or text.count("```") % 2:
        return False
    words = _WORD.findall(text[-_LOOKS_BACK_CHARACTERS:].lower())[:-1]  # the last may not be whole
    for length in range(1, min(_MAX_PHRASE_WORDS, len(words) // _MIN_REPEATS) + 1):
        run = max(_MIN_REPEATS * length, _MIN_REPEATED_WORDS)
        is_repeated = run <= len(words) and words[-run:-length] == words[length - run :]
        if is_repeated and "|" not in words[-length:]:
            return True
    return False
