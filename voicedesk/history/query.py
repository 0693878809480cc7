"""Full-text search queries. No character that the user types is an operator."""

import unicodedata
from dataclasses import dataclass

import regex

from voicedesk.history.database import HistoryError
from voicedesk.history.spacing import spaced

MAX_QUERY_CHARACTERS = 500
_EXCERPT_CHARACTERS, _LEADING_WORDS = 120, 2
_TERM = regex.compile(r"[\pL\pN][\pL\pN\pM]*")


@dataclass(frozen=True)
class Query:
    """A search for the turns that hold every one of some words."""

    words: tuple[str, ...]
    """The search terms, each matched as a prefix."""

    @classmethod
    def read(cls, text: str) -> "Query":
        if len(text) > MAX_QUERY_CHARACTERS:
            raise HistoryError(f"A search has at most {MAX_QUERY_CHARACTERS} characters. Shorten it.")
        return cls(tuple(dict.fromkeys(_TERM.findall(unicodedata.normalize("NFC", text)))))

    def __bool__(self) -> bool:
        return bool(self.words)

    @property
    def expression(self) -> str:
        """The query in FTS5's syntax."""
        return " ".join(f'"{spaced(word)}"*' for word in self.words)

    def matches(self, title: str) -> bool:
        return all(_folded(term) in _folded(title) for term in self.words)

    def excerpt(self, text: str) -> str:
        """Returns one line of the text, from just before the first match."""
        words = text.split()
        terms = [_folded(term) for term in self.words]
        first = next((at for at, word in enumerate(words) if any(map(_folded(word).__contains__, terms))), 0)
        first = max(0, first - _LEADING_WORDS)
        return ("… " if first else "") + " ".join(words[first:])[:_EXCERPT_CHARACTERS]


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return "".join(
        char for char in unicodedata.normalize("NFD", text.lower()) if not unicodedata.combining(char)
    )
