"""Finding the words that a spoken repair replaces.

A repair is a rough copy of what it replaces, and leaves a fluent sentence. Each span is scored for both.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from voicedesk.text.dictation.phrases import Phrase, phrases_of
from voicedesk.text.dictation.tokens import DEMONSTRATIVES, Token, is_clause, word_set

# In log-odds, rounded from a fit to the training part of Disfl-QA and to the tuning cases.
_WEIGHTS = {
    "the first words are alike": 3.9,
    "they are two names": -1.0,
    "they share a stem or an ending": 1.7,
    "they share a part of speech": 1.7,
    "the second words are alike": 1.3,
    "words are dropped": -1.1,
    "a verb is dropped": -1.7,
    "a preposition is dropped": -1.1,
    "the sentence starts again": 3.5,
    "a clause starts again": 1.2,
    "a word comes twice": -0.8,
    "the join is ungrammatical": -2.1,
    "words are kept after it": -3.5,
    "the last words are alike": 1.3,
    "the last words share a part of speech": 2.0,
    "its length differs": -1.4,
    "it ends inside a compound": -0.7,
}
_MAX_FRAGMENT_PHRASES = 5
_TAKES_NO_ON = word_set("today tomorrow tonight yesterday next last this")


@dataclass(frozen=True)
class Alignment:
    span: range
    """The indices of the replaced words."""
    old: Sequence[Phrase]
    new: Sequence[Phrase]

    @property
    def is_anchored(self) -> bool:
        """Whether a shared word, or kind of word, shows where the repair begins."""
        return any(map(is_alike, self.old[:2], self.new[:2]))

    @property
    def is_parallel(self) -> bool:
        """Whether the repair begins as what it replaces does, if only in its part of speech."""
        shared = {*self.old[0].parts} & {*self.new[0].parts}
        return self.is_anchored or bool(shared - {"preposition"})


def align(said: Sequence[Token], repair: Sequence[Token]) -> Alignment:
    """Returns the part of `said` that `repair` most likely replaces."""
    old, new = phrases_of(said), phrases_of(repair)

    def score(span: slice) -> float:
        evidence = _evidence(old[: span.start], old[span], old[span.stop :], new)
        return sum(_WEIGHTS[name] * amount for name, amount in evidence)

    best = max(_spans(old, new), key=score)
    offsets = [0, *accumulate(len(phrase.tokens) for phrase in old)]
    return Alignment(range(offsets[best.start], offsets[best.stop]), old[best], new)


def is_alike(one: Phrase, other: Phrase) -> bool:
    return one.key == other.key or "" != one.kind == other.kind


def _spans(old: Sequence[Phrase], new: Sequence[Phrase]) -> Iterator[slice]:
    """Yields the spans to weigh. Only a fragment can reach back: "Monday at noon, I mean Tuesday"."""
    is_fragment = len(new) <= _MAX_FRAGMENT_PHRASES and not _is_clause(new)
    for start in reversed(range(len(old))):
        yield slice(start, len(old))
        if is_fragment:
            yield from (slice(start, stop) for stop in range(start + 1, min(len(old), start + len(new) + 3)))


def _evidence(
    before: Sequence[Phrase], old: Sequence[Phrase], after: Sequence[Phrase], new: Sequence[Phrase]
) -> Iterator[tuple[str, float]]:
    near = new[: len(old) + 2]
    dropped = [phrase for phrase in old[1:] if not any(is_alike(phrase, each) for each in near)]
    yield from _likeness(old, new)
    yield "the second words are alike", any(map(is_alike, old[1:2], new[1:2]))
    yield "words are dropped", math.log1p(len(dropped))
    yield "a verb is dropped", _is_clause(old) and not _is_clause(new)
    yield "a preposition is dropped", _has_preposition(old[1:]) and not _has_preposition(near)
    is_restart = new[0].parts[0] in ("subject", "question")
    yield "the sentence starts again", is_restart and not before
    if before:
        last = before[-1]
        yield "a clause starts again", is_restart and (bool(last.tokens[-1].mark) or last.parts[0] == "CC")
        yield "a word comes twice", last.key in {phrase.key for phrase in new[:3]}
        yield "the join is ungrammatical", _cannot_follow(last, new[0], old[0])
    if after:
        yield "words are kept after it", 1
        yield "the last words are alike", is_alike(old[-1], new[-1])
        yield "the last words share a part of speech", old[-1].parts[0] == new[-1].parts[0]
        yield "its length differs", min(3, abs(len(old) - len(new)))
        yield (
            "it ends inside a compound",
            old[-1].parts[0] == after[0].parts[0] == "noun" and not after[0].kind,
        )


def _likeness(old: Sequence[Phrase], new: Sequence[Phrase]) -> Iterator[tuple[str, float]]:
    one, other = old[0], new[0]
    if is_alike(one, other) or (_opens_day(old) and _opens_day(new)):
        yield "the first words are alike", 1
        yield "they are two names", one.kind == "name" and one.key != other.key
    else:
        yield "they share a stem or an ending", one.key[:4] == other.key[:4] or one.key[-3:] == other.key[-3:]
        yield "they share a part of speech", not {*one.parts}.isdisjoint(other.parts)


def _opens_day(phrases: Sequence[Phrase]) -> bool:
    """Whether they open with a day, as "tomorrow", "on Friday" and "next Monday" do."""
    has_lead = phrases[0].key in ("on", "next", "this") and len(phrases) > 1
    return phrases[has_lead].kind == "day"


def _cannot_follow(last: Phrase, first: Phrase, replaced: Phrase) -> bool:
    """Whether `first` cannot stand after `last`, where `replaced` stood."""
    if not last.tokens[-1].runs_on or last.key in DEMONSTRATIVES:
        return False
    if last.key == "on" and first.tokens[0].key in _TAKES_NO_ON:
        return True
    if first.parts[0] == "preposition":
        return last.parts[0] in ("determiner", "preposition", "auxiliary", "question")
    is_whole = first.parts[0] in ("determiner", "subject") or first.kind == "name" != replaced.kind
    return is_whole and last.parts[0] in ("determiner", "adjective", "question")


def _has_preposition(phrases: Sequence[Phrase]) -> bool:
    return any(phrase.parts[0] == "preposition" for phrase in phrases)


def _is_clause(phrases: Sequence[Phrase]) -> bool:
    return is_clause([token for phrase in phrases for token in phrase.tokens])
