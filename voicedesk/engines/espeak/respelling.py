"""Writes in eSpeak NG's phonemes the English words that it would otherwise have to guess at."""

import re
from collections.abc import Sequence

from voicedesk.engines import homographs

_LETTER_A = "[['eI]]"
_AFTER_THE_LETTER = re.compile(
    r". (?:is|equals|and|or|times|divided by|(?:plus|minus|squared|cubed) (?:\w|plus|minus|equals))(?![\w-])"
    r"|A (?:plus|minus|positive|negative|sharp|flat)(?:[.,;?!]| (?:is|and|or|blood|major|minor)\b)"
)
_IN_A_TITLE = re.compile("[A-Z][a-z]")
_CLOSES_A_CLAUSE = re.compile(r"[.!?:,;]\W*\Z")


def respell(words: Sequence[str], earlier: Sequence[str], *, finished: bool, american: bool) -> list[str]:
    """Returns `words`, one for one, with homographs and the letter A written as eSpeak phonemes.

    Unless they are `finished`, a comma after the last is disregarded.
    """
    known = [*earlier, *words]
    if words and not finished:
        known[-1] = known[-1].removesuffix(",")
    respelled = [
        _LETTER_A if _is_the_letter_a(known, index) else word for index, word in enumerate([*earlier, *words])
    ]
    # From the end, so that a change leaves the places before it as they were.
    for choice in reversed([*homographs.choose(known, finished=finished)]):
        token, word = choice.token, respelled[choice.token.word]
        head, tail = word[: token.start], word[token.start + len(token.text) :]
        if not tail.startswith(("'", "’")):  # after phonemes, eSpeak would spell out a possessive's "s"
            sound = choice.reading.american if american else choice.reading.british
            respelled[token.word] = f"{head}[[{sound}]]{tail}"
    return respelled[len(earlier) :]


def _is_the_letter_a(words: Sequence[str], index: int) -> bool:
    """Whether this word is the letter A, as in "type A negative".

    eSpeak reads it as the article whenever a word follows.
    """
    if words[index] not in ("A", "a") or index + 1 == len(words):
        return False
    if _AFTER_THE_LETTER.match(" ".join(words[index : index + 3])):
        return True
    in_mid_clause = index > 0 and not _CLOSES_A_CLAUSE.search(words[index - 1])
    return words[index] == "A" and in_mid_clause and not _IN_A_TITLE.match(words[index + 1])
