"""Finding the words that a spoken repair replaces."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby

from voicedesk.engines.common.lexicon import may_be_name
from voicedesk.text.dictation.dates import MONTH, ORDINAL, WEEKDAY
from voicedesk.text.dictation.tokens import DEMONSTRATIVES, DETERMINERS, PREPOSITIONS, Token, at, is_clause
from voicedesk.text.number_words import SCALES, SMALL

_KINDS = {
    "day": f"{WEEKDAY}|today|tomorrow|tonight|yesterday",
    "month": MONTH,
    "number": rf"(?:{'|'.join([*SMALL, *SCALES])}|{ORDINAL}|-)+|[$£€]?\d[\w.,:%]*|noon|midnight",
    "half of day": "am|pm",
    "part of day": "morning|afternoon|evening|night",
    "colour": "red|orange|yellow|green|blue|purple|pink|brown|black|white|gr[ae]y|silver|gold",
    "direction": "left|right|north|south|east|west|upstairs|downstairs",
}
_KIND = re.compile("|".join(f"(?P<_{index}>{pattern})" for index, pattern in enumerate(_KINDS.values())))
_MAX_OFFSET = 2


def kind_of(token: Token) -> str:
    """Returns the class of things that the word names, such as "day" or "name", or ""."""
    if (found := _KIND.fullmatch(token.key)) and found.lastgroup and token.word not in ("may", "am"):
        return list(_KINDS)[int(found.lastgroup[1:])]
    return "name" if token.word.istitle() and may_be_name(token.word) else ""


def align(said: Sequence[Token], repair: Sequence[Token], *, may_guess: bool) -> range | None:
    """Returns the indices of the words in `said` that `repair` replaces.

    A shared word or kind of word shows where they begin. Failing that, `may_guess` goes by parts of speech.
    """
    start = _anchor(said, repair)
    if start is None and may_guess:
        start = _guess(said, repair)
    return None if start is None else range(start, _end(said, start, repair))


def _anchor(said: Sequence[Token], repair: Sequence[Token]) -> int | None:
    first = repair[0]
    kind = kind_of(first)
    if kind and (start := _last(said, lambda token: kind_of(token) == kind)) is not None:
        return _start_of_run(said, start, kind, repair)
    if same := [index for index, token in enumerate(said) if token.key == first.key]:
        return max(same, key=lambda index: (_likeness(said[index:], repair), index))
    if first.is_subject or first.key == "let's":
        return None
    for offset, token in enumerate(repair[1 : _MAX_OFFSET + 1], 1):
        if token.key in DETERMINERS | PREPOSITIONS and not first.tag.startswith("VB"):
            break
        found = _last(said, partial(_is_alike, token))
        if found is not None:
            has_counterpart = found >= offset and _role(said[found - offset]) == _role(first)
            return found - offset if has_counterpart else found
    return None


def _start_of_run(said: Sequence[Token], index: int, kind: str, repair: Sequence[Token]) -> int:
    """Returns where a number or name of several words begins. "Two adults" prefers one before "adults"."""
    noun = next((token.key for token in repair if kind_of(token) != kind), "")
    counted = [each for each in range(index) if kind_of(said[each]) == kind and said[each + 1].key == noun]
    if counted and at(said, index + 1).key != noun:
        index = counted[-1]
    while at(said, index - 1).runs_on:
        if kind_of(said[index - 1]) == kind:
            index -= 1
        elif kind == "number" == kind_of(at(said, index - 2)) and _links_digits(said[index - 2 : index]):
            index -= 2
        else:
            break
    return index


def _links_digits(pair: Sequence[Token]) -> bool:
    return pair[1].key in ("point", "oh") or (pair[1].key == "and" and pair[0].key in SCALES)


def _guess(said: Sequence[Token], repair: Sequence[Token]) -> int:
    first = repair[0]
    if first.is_subject or first.key in ("let's", "let", "please") or is_clause(repair[1:3]):
        comma = _last(said[:-1], lambda token: token.mark == ",")
        return 0 if comma is None else comma + 1
    role = _role(first)
    if role == "verb" and _role(said[-1]) == "noun" and len(repair) == 1:  # many nouns are verbs too
        role = "noun"
    start = _last(said, lambda token: _role(token) == role)
    if start is None:
        return len(said) - 1
    return start


def _end(said: Sequence[Token], start: int, repair: Sequence[Token]) -> int:
    """Returns where the replaced words end: "Monday at noon, I mean Tuesday" keeps its "at noon"."""
    old, new = _units(said[start:]), _units(repair)
    if len(new) >= len(old) or not all(
        _is_alike(a[0], b[0]) for a, b in zip(old[: len(new) - 1], new, strict=False)
    ):
        return len(said)
    last_old, last_new, following = old[len(new) - 1][0], new[-1][0], old[len(new)][0]
    is_phrase_end = following.key in PREPOSITIONS and _role(last_old) == _role(last_new)
    is_single = len(new) == 1 and _role(last_old) == _role(last_new) != "noun"
    if _is_alike(last_old, last_new) or is_phrase_end or is_single:
        return start + sum(map(len, old[: len(new)]))
    return len(said)


def _units(tokens: Sequence[Token]) -> list[list[Token]]:
    """Groups the words of each number or name."""

    def group(index: int) -> object:
        is_link = kind_of(at(tokens, index - 1)) == "number" and _links_digits(tokens[index - 1 : index + 1])
        return "number" if is_link else kind_of(tokens[index]) or index

    return [[tokens[index] for index in run] for _, run in groupby(range(len(tokens)), group)]


def _likeness(old: Sequence[Token], new: Sequence[Token]) -> int:
    return sum(_is_alike(one, other) for one, other in zip(old, new, strict=False))


def _is_alike(one: Token, other: Token) -> bool:
    return one.key == other.key or "" != kind_of(one) == kind_of(other)


def _role(token: Token) -> str:
    if token.key in DETERMINERS | DEMONSTRATIVES | {"next", "last"}:
        return "determiner"
    if token.key in PREPOSITIONS:
        return "preposition"
    return {"VB": "verb", "JJ": "adjective", "NN": "noun", "": "noun"}.get(token.tag[:2], token.tag)


def _last(tokens: Sequence[Token], test: Callable[[Token], bool]) -> int | None:
    return next((index for index in reversed(range(len(tokens))) if test(tokens[index])), None)
