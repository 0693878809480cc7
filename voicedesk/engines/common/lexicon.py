"""The usual parts of speech of some 9,500 common English words, from the homograph classifier's lexicon."""

import re

from voicedesk.engines.homographs.classifier import load_model

# Everyday words that are names too, where the lexicon knows one use at most.
_ALSO_NAMES = re.compile(
    "amber|apple|basil|bob|brook|cherry|chip|chuck|cliff|crystal|daisy|dawn|drew|excel|frank|ginger|hazel"
    "|holly|hunter|iris|ivy|jack|jade|lily|march|nick|olive|outlook|pat|pearl|penny|pepper|poppy|ray|rob"
    "|robin|ruby|sage|sandy|signal|sue|violet|will|willow|zoom"
)
_CONTRACTION = re.compile(r"n't$|'(?:s|m|re|ve|ll|d)$")


def tags_of(word: str) -> list[str]:
    """Returns the word's Penn Treebank tags, the commonest first. An unknown word has none."""
    word = word.lower().replace("’", "'")
    tags = load_model().lexicon.get(word) or load_model().lexicon.get(_CONTRACTION.sub("", word), "")
    return tags.split("/") if tags else []


def may_be_name(word: str) -> bool:
    """Whether a capital may belong to the word itself, as in "Mark", "London" and any unknown word."""
    return bool(_ALSO_NAMES.fullmatch(word.lower())) or "NNP" in (tags_of(word) or ["NNP"])


def is_ordinary(word: str) -> bool:
    """Whether the word is commonly written in lower case, as "will" is and "london" is not."""
    return bool(_ALSO_NAMES.fullmatch(word.lower()) or set(tags_of(word)) - {"NNP", "NNPS"})
