"""Whether a transcript is of a known sentence, allowing for a recogniser's small mishearings."""

import re
from difflib import SequenceMatcher

_MAX_WRONG_WORDS, _MAX_WRONG_LETTERS = 1 / 3, 1 / 5
_MAX_MISSING_LETTERS = 4  # in one place: a short word, or a contraction
_MAX_MISPLACED_LETTERS = 3  # a short word may be misheard as another of the sentence's


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def matches(transcript: str, sentence: str) -> bool:
    """Whether the transcript has the sentence's words once each, in order and to the end.

    A third of the words may be misheard, if that changes no more than a fifth of the letters.
    """
    due, heard = words_of(sentence), words_of(transcript)
    wrong_words = wrong_letters = misplaced_letters = 0
    for kind, start, end, heard_start, heard_end in SequenceMatcher(None, due, heard).get_opcodes():
        if kind == "equal":
            continue
        others = heard[heard_start:heard_end]
        lost, got = "".join(due[start:end]), "".join(others)
        is_cut = start < end == len(due) and 2 * len(got) <= len(lost)
        if is_cut or len(lost) - len(got) > _MAX_MISSING_LETTERS:
            return False
        misplaced_letters += sum(len(word) for word in others if word in due)
        alike = sum(block.size for block in SequenceMatcher(None, lost, got).get_matching_blocks())
        wrong_words += end - start
        wrong_letters += max(len(lost), len(got)) - alike
    return (
        wrong_words <= _MAX_WRONG_WORDS * len(due)
        and wrong_letters <= _MAX_WRONG_LETTERS * sum(map(len, due))
        and misplaced_letters <= _MAX_MISPLACED_LETTERS
    )
