"""Tokenising a request into normalised words, each of which knows where it was written."""

import re
import unicodedata
from bisect import bisect_left
from functools import lru_cache

_WORD = re.compile(
    r"""
      https?://\S*[^\s.,!?]
    | (?:[a-z\d-]{1,63}\.){1,6}[a-z]{2,24}\b (?:/(?:\S*[^\s.,!?])?)?     # a web address
    | \b\d['’]\ ?\d\d?["”]?                                           # a height
    | [ap]\.\ ?m\b
    | \bto[ -](?: morrow\b | (?:day|night)(?=[,.?!]|\ (?:to|at)\b|$) )     # as Parakeet may write them
    | (?<![/^])\d+/\d+(?![\d!]|[.,]\d|\ ?\^)                                # a fraction
    | \d{1,3}(?:,\d{3})+(?:\.\d+)? | \d+(?:st|nd|rd|th)\b | \d+(?:[.:,]\d+)* | (?<!\w)\.\d+
    | [^\W\d_]+ (?:['’][^\W\d_]+)*
    | (?<![^\W\d])[-−–](?=[-−–\ $€£]*\.?[\d(])                                  # a minus, but no hyphen
    | (?<=\d)!(?=\ ?[-+*/?])
    | [+*/×÷^%°()$€£√&]
    """,
    re.IGNORECASE | re.VERBOSE,
)
_TOUCHING = re.compile(r"(?:(?<=\d)!|[^\s\w,.!?;:]){1,4}")
_COURTESY = re.compile(
    r"(?:[,.] (?:please|thanks|thank you|cheers|(?:will|would|could) you)|(?<!say)(?<!said) please)[.?!]?$",
    re.IGNORECASE,
)
_POLITE_QUESTION = re.compile(r"(?:\w+,? )?(?:can|could|would|will) you\b", re.IGNORECASE)
_QUOTED = re.compile(r'["“]([^"“”]+)["”]')
_CONTRACTIONS = [
    (re.compile(pattern), full)
    for pattern, full in {
        r"^(what|when|where|who|how|that|there|here)'?s$": r"\1 is",
        r"^(it|time|timer|alarm|weather|music|volume|sound|long|much|whatever|date)'s$": r"\1 is",
        r"^let'?s$": "let us",
        r"^(can'?t|cannot)$": "can not",
        r"^won't$": "will not",
        r"^(do|did|does|is|are)n'?t$": r"\1 not",
        r"'ll$": " will",
        r"'d$": " would",
        r"'ve$": " have",
        r"'re$": " are",
        r"^i'?m$": "i am",
        r"^its$": "it is",
        r"^gonna$": "going to",
        r"^wanna$": "want to",
        r"^([ap])\. ?m$": r"\1m",
        r"^(\d)' ?(\d+).?$": r"\1 foot \2",
        r"^to[ -](day|morrow|night)$": r"to\1",
        r"^tom+or+ow$": "tomorrow",
        r"^gimme$": "give me",
        r"^lemme$": "let me",
        r"^gotta$": "got to",
        r"^&$": "and",
        r"^[−–]$": "-",
    }.items()
]
_AFTER_MIND = "set put add read open turn remind tell check cancel start convert speak repeat slow stop"
_AFTER_MIND += " skip jot play talk launch look work explain"
_VERBS = {f"{verb}{end}": verb for verb in _AFTER_MIND.split() for end in ("ing", f"{verb[-1]}ing")}
_VERBS |= {f"{verb[:-1]}ing": verb for verb in ("take", "make", "pause", "wake", "summarize", "summarise")}


class Words:
    """A request's words. `said` has them in lower case and without contractions, a space after each."""

    def __init__(self, written: str) -> None:
        self._written = written
        self._written_spans: list[tuple[int, int]] = []
        self.starts = [0]
        """Where each word starts in `said`, and then its end."""
        self.clause_starts: list[int] = []
        """The indices of the words that follow a comma or a stop."""
        words: list[str] = []
        for found in _WORD.finditer(written):
            gap = written[self._end_of(len(words) - 1) : found.start()]
            if words and (re.search(r"[,.;!?—]", gap) or found[0] in ("because", "so")):
                self.clause_starts.append(len(words))
            for word in _plain(found[0]).split():
                word = _VERBS.get(word, word) if words[-1:] == ["mind"] else word
                words.append(word)
                self._written_spans.append(found.span())
                self.starts.append(self.starts[-1] + len(word) + 1)
        self.said = "".join(f"{word} " for word in words)

    def __len__(self) -> int:
        return len(self._written_spans)

    def __getitem__(self, index: int) -> str:
        return self.said[self.starts[index] : self.starts[index + 1] - 1]

    def index_at(self, position: int) -> int:
        return bisect_left(self.starts, position)

    def between(self, first: int, last: int) -> tuple[str, str]:
        """Returns the words from index `first` up to but not including `last`, as said and as written."""
        start, end = self._written_spans[first][0], self._written_spans[last - 1][1]
        # Signs that are no words stay with what they touch, as in "#4" and "C#".
        before = self._written[max(self._end_of(first - 1), start - 4) : start]
        after = _TOUCHING.match(self._written, end)
        written = re.split(r"[\s,:;.]", before)[-1] + self._written[start : after.end() if after else end]
        return self.said[self.starts[first] : self.starts[last] - 1], written

    def verbatim(self, first: int, last: int | None = None) -> str:
        """Returns all that was written between the words around these, less what only sets it off.

        Without `last`, that is the rest of the request. After a colon or in quotes, it is kept whole.
        """
        gaps = {index: self._gap_before(index) for index in range(max(first - 2, 1), first + 1)}
        first = next((index for index, gap in gaps.items() if re.search(r':|\s["“]', gap)), first)
        start = self._end_of(first - 1)
        end = len(self._written) if last in (None, len(self)) else self._written_spans[last or 0][0]
        text = re.sub(r"^(?:[\s,:;!?]|\.(?!\w)|[-–—]\s)+", "", self._written[start:end]).rstrip()
        if ":" not in gaps.get(first, ""):
            text = _COURTESY.sub("", text)
            if _POLITE_QUESTION.match(self._written):
                text = text.removesuffix("?")
        text = re.sub(r"(?<!\.)(?<!\.\w)\.$|[,;]$", "", text)
        return quoted[1].removesuffix(".") if (quoted := _QUOTED.fullmatch(text)) else text

    def _gap_before(self, index: int) -> str:
        return self._written[self._end_of(index - 1) : self._written_spans[index][0]]

    def _end_of(self, index: int) -> int:
        return self._written_spans[index][1] if index >= 0 else 0


def plain(text: str) -> str:
    """Returns the text in lower case, without punctuation or accents, and with contractions expanded."""
    return Words(text).said.rstrip()


@lru_cache(4096)
def _plain(word: str) -> str:
    word = word.lower()
    if not word.isascii():
        letters = unicodedata.normalize("NFKD", word.replace("’", "'").replace("²", " squared "))
        word = "".join(each for each in letters if not unicodedata.combining(each)).replace("⁄", "/")
    for pattern, full in _CONTRACTIONS:
        word = pattern.sub(full, word)
    return word
