"""Which sentences the English rules may touch. "Um" and "er" are words in German, for one."""

import re
from collections.abc import Sequence
from itertools import groupby

from voicedesk.engines.common.lexicon import tags_of
from voicedesk.text.dictation.fillers import HESITATION
from voicedesk.text.languages import identify
from voicedesk.text.normalisation.vocabulary import ENGLISH

SENTENCE_END = re.compile(r"(?<=[.?!]) ")
_WORD = re.compile(r"[^\W\d_]+(?:'[a-z]+)?")
_COMMAND_WORD = re.compile("(?i)comma|(?:semi)?colon|exclamation|paragraph|hyphen|slash|dash|scratch|dot")
_GERMAN_OPENING = re.compile(r"Er (?:hat|ist|war|will [a-zäöü]+en|kann|muss)\b")  # whose words look English
_MIN_FOREIGN_WORDS = 2


def by_language(pieces: Sequence[str]) -> list[tuple[bool, list[str]]]:
    """Splits the pieces into runs, and says of each whether it is English."""
    sentences = [(index, each) for index, piece in enumerate(pieces) for each in SENTENCE_END.split(piece)]
    whole = _is_english(" ".join(pieces), otherwise=None)
    runs = groupby(sentences, lambda sentence: _is_english(sentence[1], otherwise=whole))
    return [
        (is_english, [" ".join(text for _, text in piece) for _, piece in groupby(run, lambda each: each[0])])
        for is_english, run in runs
    ]


def _is_english(text: str, otherwise: bool | None) -> bool:
    """Goes by the language identifier and the share of English words, or by `otherwise` if they differ."""
    if _GERMAN_OPENING.match(text):
        return False
    words = [word for word in _WORD.findall(text) if not HESITATION.fullmatch(word)]
    known = sum(map(_is_known, words))
    # An unknown word with a capital is likely a name, which belongs to no language.
    unknown = sum(not _is_known(word) for word in words if word.islower())
    language = identify(" ".join(word for word in words if not _COMMAND_WORD.fullmatch(word)))
    if language == ENGLISH and known > 2 * unknown:
        return True
    if language not in (None, ENGLISH) and len(words) - known >= _MIN_FOREIGN_WORDS:
        return False
    if otherwise is not None:
        return otherwise
    if language is None:
        return known >= unknown
    return language == ENGLISH or known == len(words) > 3


def _is_known(word: str) -> bool:
    return bool(tags_of(word) or _COMMAND_WORD.fullmatch(word) or "NN" in tags_of(word.removesuffix("s")))
