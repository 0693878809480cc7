"""A sentence as phrases: a number, a name or "next week" is one, and any other word stands alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from voicedesk.engines.common.lexicon import may_be_name, tags_of
from voicedesk.text.dictation.dates import MONTH, ORDINAL, WEEKDAY
from voicedesk.text.dictation.tokens import (
    AUXILIARIES,
    DEMONSTRATIVES,
    DETERMINERS,
    PREPOSITIONS,
    QUESTION_WORDS,
    Token,
    at,
    keys,
)
from voicedesk.text.number_words import SCALES, SMALL

_NUMBER = rf"(?:(?:{'|'.join([*SMALL, *SCALES])}|{ORDINAL}|-)+|[$£€]?\d[\w.,:%-]*)(?!\S)"
_KINDS = {
    "day": f"{WEEKDAY}|today|tomorrow|tonight|yesterday|(?:next|last|this) (?:week|weekend|month|year)",
    "month": MONTH,
    "number": rf"(?:(?:half|quarter) (?:past|to) )?{_NUMBER}"
    rf"(?: (?:point |oh |(?<=hundred )and |(?<=thousand )and )?{_NUMBER})*|noon|midnight",
    "half of day": "am|pm",
    "part of day": "morning|afternoon|evening|night",
    "colour": "red|orange|yellow|green|blue|purple|pink|brown|black|white|gr[ae]y|silver|gold",
    "direction": "left|right|north|south|east|west|upstairs|downstairs",
    "question": f"(?:{'|'.join(sorted(QUESTION_WORDS))})(?:'s)?",
}
_KIND = re.compile("|".join(rf"({pattern})(?!\S)" for pattern in _KINDS.values()))
_MAX_PHRASE_WORDS = 10
_PARTS_BY_TAG = {"VB": "verb", "JJ": "adjective", "NN": "noun", "RB": "adverb", "RP": "adverb"}


@dataclass(frozen=True)
class Phrase:
    tokens: Sequence[Token]
    key: str
    kind: str
    """The class of things that it names, such as "day" or "name". It is empty for most words."""
    parts: tuple[str, ...]
    """The parts of speech that it can be, the likeliest first."""


def phrases_of(tokens: Sequence[Token]) -> list[Phrase]:
    phrases, start = [], 0
    while start < len(tokens):
        kind, length = _kind_at(tokens[start : start + _MAX_PHRASE_WORDS])
        words = tokens[start : start + length]
        phrases.append(Phrase(words, keys(words), kind, _parts_of_speech(words[0], kind)))
        start += length
    return phrases


def _kind_at(tokens: Sequence[Token]) -> tuple[str, int]:
    """Returns the kind of the phrase that the tokens open with, and its number of words."""
    unbroken = tokens[: next((count for count, each in enumerate(tokens, 1) if not each.runs_on), None)]
    if (found := _KIND.match(keys(unbroken))) and found.lastindex and tokens[0].word not in ("may", "am"):
        return list(_KINDS)[found.lastindex - 1], len(found[0].split())
    length = 0
    while (word := at(unbroken, length)).word.istitle() and may_be_name(word.word):
        if length and _KIND.match(word.key):
            break
        length += 1
    return ("name", length) if length else ("", 1)


def _parts_of_speech(token: Token, kind: str) -> tuple[str, ...]:
    if kind in ("question", "number"):
        return (kind,)
    if kind in ("name", "day"):
        return ("noun", "determiner")  # it can stand for a whole noun phrase
    if token.is_subject or token.key in ("let's", "please"):
        return ("subject",)
    if token.key.removesuffix("n't") in AUXILIARIES or token.tag == "MD" or token.key in ("can't", "won't"):
        return ("auxiliary",)
    if token.key in DETERMINERS | DEMONSTRATIVES | {"next", "last"}:
        return ("determiner",)
    if token.key in PREPOSITIONS:
        return ("preposition",)
    tags = [tag for tag in tags_of(token.word) if not tag.startswith("NNP")]
    guess = "VB" if token.key.endswith("ed") else "RB" if token.key.endswith("ly") else "NN"
    return tuple(_PARTS_BY_TAG.get(tag[:2], tag) for tag in tags or [guess])
