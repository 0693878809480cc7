"""From what the user typed to a search. No character of it is an operator."""

import unicodedata
from dataclasses import dataclass
from itertools import filterfalse

import regex

from voicedesk.history.database import HistoryError

LONGEST_QUERY_CHARACTERS = 500
_EXCERPT_CHARACTERS, _LEADING_WORDS = 120, 2
_TERM = regex.compile(r"[\pL\pN][\pL\pN\pM]*")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")


@dataclass(frozen=True)
class Query:
    """A turn must hold every term."""

    words: tuple[str, ...]
    """Each is the start of a word."""
    runs: tuple[str, ...]
    """In scripts without spaces, where the index sees a whole clause as one word."""

    @classmethod
    def read(cls, text: str) -> "Query":
        if len(text) > LONGEST_QUERY_CHARACTERS:
            raise HistoryError(f"A search has at most {LONGEST_QUERY_CHARACTERS} characters. Shorten it.")
        terms = dict.fromkeys(_TERM.findall(unicodedata.normalize("NFC", text)))
        return cls(tuple(filterfalse(_UNSPACED.search, terms)), tuple(filter(_UNSPACED.search, terms)))

    def __bool__(self) -> bool:
        return bool(self.words or self.runs)

    @property
    def expression(self) -> str:
        return " ".join(f'"{word}"*' for word in self.words)

    def matches(self, title: str) -> bool:
        return all(_folded(term) in _folded(title) for term in (*self.words, *self.runs))

    def excerpt(self, text: str) -> str:
        """One line, from just before the first match."""
        words = text.split()
        terms = [_folded(term) for term in (*self.words, *self.runs)]
        first = next((at for at, word in enumerate(words) if any(map(_folded(word).__contains__, terms))), 0)
        first = max(0, first - _LEADING_WORDS)
        return ("… " if first else "") + " ".join(words[first:])[:_EXCERPT_CHARACTERS]


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return "".join(
        char for char in unicodedata.normalize("NFD", text.lower()) if not unicodedata.combining(char)
    )
