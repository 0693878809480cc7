"""A file's text, divided into sentences."""

import heapq
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import regex

from voicedesk.engines.protocols import Transcript
from voicedesk.errors import VoicedeskError
from voicedesk.text.languages.identify import identify
from voicedesk.text.normalisation.vocabulary import ENGLISH

MAX_CHARACTERS = 2_000_000
TOO_LONG = f"it has over {MAX_CHARACTERS:,} characters, the limit. Split it into parts."

_LANGUAGE_SAMPLES = 15
_ABBREVIATION = (
    r"\b(?:\p{Lu}|Mr|Mrs|Ms|Mx|Dr|Prof|St|Mt|Jr|Sr|Rev|Fig|Ref|Tel|Nr|Art|Sec|vs|cf|ca|approx|e\.g|i\.e)"
)
_BREAK = regex.compile(
    rf"""\n
    | (?<= [.!?]["'”’)\]]{{0,3}} ) (?<! {_ABBREVIATION}\. | (?m:^)\d{{1,3}}\. )
      (?! (?<= \b(?:No|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec|pp?)\. ) [ ]\d )
      [ ] (?! \p{{Ll}} )
    | (?<= [。！？।] )""",
    regex.VERBOSE,
)
# Text without stops is cut at a space, or anywhere if it has none.
_PIECE = regex.compile(r"\S.{0,499}(?<=\S)(?!\S)|\S{1,500}")


class DocumentError(VoicedeskError):
    """A file is refused."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"Cannot open {path.name or path}: {reason}")


class Passage(NamedTuple):
    """A range of a document's text, in characters."""

    start: int
    end: int


@dataclass(frozen=True, eq=False)
class Document:
    """Plain text with a line for each paragraph, heading or list item."""

    path: Path
    text: str = field(repr=False)
    places: Sequence[tuple[int, str]] = field(default=(), repr=False)
    """Where each page or timed word starts in the text, with a name such as "page 2" or "12:05"."""
    transcript: Transcript | None = field(default=None, repr=False)
    """The timed words, if the file is a recording."""
    warning: str = ""
    """Tells of any part of the file that is missing from the text."""
    sentences: Sequence[Passage] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "sentences", tuple(_sentences(self.text)))

    def __getitem__(self, passage: Passage) -> str:
        return self.text[passage.start : passage.end]

    @cached_property
    def language(self) -> str:
        """The code of the language that most of the text is in."""
        longest = heapq.nlargest(_LANGUAGE_SAMPLES, map(self.__getitem__, self.sentences), key=len)
        votes = Counter(filter(None, map(identify, longest)))
        return votes.most_common(1)[0][0] if votes else ENGLISH

    def place_of(self, offset: int) -> str:
        """Returns the page or the time of a character, or "" if the file has neither."""
        index = bisect_right(self.places, offset, key=lambda place: place[0])
        return self.places[index - 1][1] if index else ""

    def sentence_at(self, offset: int) -> int:
        """Returns the index of the sentence that holds a character, or else of the next or the last."""
        return min(bisect_right(self.sentences, offset, key=lambda each: each.end), len(self.sentences) - 1)

    def section_from(self, first: int, max_characters: int) -> Passage:
        """Returns as many whole sentences as fit, from the one with this index on. There is at least one."""
        start = self.sentences[first].start
        after = bisect_right(self.sentences, start + max_characters, first + 1, key=lambda each: each.end)
        return Passage(start, self.sentences[after - 1].end)


def _sentences(text: str) -> Iterator[Passage]:
    start = 0
    for end in [*(each.end() for each in _BREAK.finditer(text)), len(text)]:
        pieces = _PIECE.finditer(text, start, end)
        yield from (Passage(*piece.span()) for piece in pieces if any(map(str.isalnum, piece[0])))
        start = end
