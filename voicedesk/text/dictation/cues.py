"""The phrases that announce a self-correction, told from the same words in their ordinary sense."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from voicedesk.text.dictation.tokens import AUXILIARIES, DETERMINERS, Token, at, keys, word_set


class Strength(Enum):
    """How much else must show that a cue corrects something."""

    SCRATCH = auto()
    """It takes back the sentence."""
    CERTAIN = auto()
    LIKELY = auto()
    """It also opens an aside, so the next words must stand in for the last."""
    FAINT = auto()
    """It is ordinary words, so it counts only between two things of one kind, such as two weekdays."""


@dataclass(frozen=True)
class Cue:
    strength: Strength
    words: Sequence[Token]
    is_set_off: bool
    """Whether a pause, or a word such as "no", parts it from the speech around it."""


_LEAD = r"(?:(?:or|oh|no|nope|wait|actually|(?:i'm )?sorry|oops) )"
_MEAN = r"i meant?(?: to say)?"
_PATTERNS = {
    Strength.SCRATCH: re.compile(rf"{_LEAD}{{0,3}}(?:scratch|strike) that(?: {_MEAN})?(?= |$)"),
    Strength.CERTAIN: re.compile(
        rf"{_LEAD}{{0,3}}(?:no (?:wait|weight)|wait no)(?: no| sorry| actually)*"
        rf"(?: {_MEAN}| make that| make it)?(?= )"
    ),
    Strength.LIKELY: re.compile(
        rf"{_LEAD}{{0,3}}(?>{_MEAN})(?! (?:to|it|that|by|well|no|every|what i)\b)(?= )"
        rf"|{_LEAD}{{1,3}}make that(?= )"
    ),
    Strength.FAINT: re.compile(
        rf"{_LEAD}{{0,3}}(?:make that|correction|sorry|actually|no|oops)(?= )"
        rf"|{_LEAD}{{1,3}}(?:make it|rather)(?= )"
    ),
}
_MAX_CUE_WORDS = 9

_GOVERNS_NEXT = (
    DETERMINERS
    | AUXILIARIES
    | word_set("i we you they to not never so very really hardly just please say said from with there's be")
)
_BEFORE_MEANING = word_set("what that this which whom who and but if when because as know")
_AFTER_NO_WAIT = re.compile(
    r"(?:for (?:me|us|him|her|them|it)|until|till|times?|list|here|up|a (?:min|sec|mom))"
)


def cue_at(tokens: Sequence[Token], index: int, last: Token) -> Cue | None:
    """Returns the cue that begins at this index, if any. `last` is the word that was kept before it."""
    ahead = keys(tokens[index : index + _MAX_CUE_WORDS])
    for strength, pattern in _PATTERNS.items():
        if found := pattern.match(ahead):
            end = index + len(found[0].split())
            is_set_off = not (last.runs_on and tokens[end - 1].runs_on) or bool(re.match(_LEAD, ahead))
            cue = Cue(strength, tokens[index:end], is_set_off)
            return None if _is_ordinary(cue, last, tokens[end : end + 2]) else cue
    return None


def _is_ordinary(cue: Cue, last: Token, after: Sequence[Token]) -> bool:
    said, end = keys(cue.words), cue.words[-1]
    if said.endswith(("no wait i mean", "wait no i mean")):
        return False
    if last.runs_on and (last.key in _GOVERNS_NEXT or last.tag == "MD" or last.key.endswith("n't")):
        return True  # "sorry for the wait", "we can actually make that", "from scratch that"
    match cue.strength:
        case Strength.SCRATCH:
            return _is_scratching_something(cue, at(after, 0))
        case Strength.CERTAIN if end.key == "no":  # "wait no more than", "wait. No one"
            return end.runs_on and (at(after, 0).tag in ("JJR", "RBR") or cue.words[-2].ends_sentence)
        case Strength.CERTAIN:
            is_noun = last.runs_on and last.key in ("almost", "virtually", "and")
            is_verb = end.runs_on and bool(_AFTER_NO_WAIT.match(keys(after)))
            return end.key == "weight" or (end.key == "wait" and (is_noun or is_verb))
        case Strength.LIKELY:
            return last.runs_on and last.key in _BEFORE_MEANING
        case Strength.FAINT:
            return len(cue.words) == 1 and (last.runs_on or (last.mark == "?" and said == "no"))


def _is_scratching_something(cue: Cue, following: Token) -> bool:
    verb, end = at(cue.words, len(cue.words) - 2), cue.words[-1]
    if end.key != "that":
        return False
    is_object = following.tag in ("NN", "") or following.key in ("off", "out", "one", "from", "was", "is")
    return bool(verb.mark) or (end.runs_on and following.word.islower() and is_object)
