"""Putting answers into words, and telling what a question is about."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from voicedesk.skills.slots.numbers import in_digits
from voicedesk.skills.words import plain

_MOST_LISTED = 30
_TURNED = {"i am": "you are", "i was": "you were", "i": "you", "me": "you", "my": "your", "mine": "yours"}
_TURNED |= {"myself": "yourself", "we": "you", "our": "your", "i'm": "you're"}
_FIRST_PERSON = re.compile(rf"\b(?:{'|'.join(sorted(_TURNED, key=len, reverse=True))})\b(?![-.]\w)", re.I)
_SMALL_WORDS = """
a about again all also am an and any are as at be been but by called can could did do does for from get go
had has have he her him his how i if in into is it its know like me mine much many my name need no not
now number of on one or our please remember say she should so some tell that the their them there they thing
this to told up us was we were what when where which who why will with would you your
"""
_PRESENT = {"paid": "pay", "bought": "buy", "sent": "send", "took": "take", "taken": "take", "fed": "feed"}
_PRESENT |= {"wrote": "write", "written": "write", "made": "make", "rang": "ring", "rung": "ring"}
_IGNORED = frozenset(_SMALL_WORDS.split())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], last: str = "and") -> str:
    if len(items) > _MOST_LISTED:
        items = [*items[:_MOST_LISTED], f"{len(items) - _MOST_LISTED} more"]
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "!", "?")) else ".")


def said_back(text: str) -> str:
    """The user's words, addressed to them: "my keys" becomes "your keys"."""
    return _FIRST_PERSON.sub(lambda found: _TURNED.get(found[0].lower(), found[0]), text.replace("’", "'"))


def topics(text: str) -> set[str]:
    """The stems of the words that carry its meaning. A text of small words alone is about those."""
    words = [word.removesuffix("'s") for word in in_digits(plain(text).replace("wi fi", "wifi")).split()]
    telling = [word for word in words if word not in _IGNORED and word[0].isalnum()]
    return {_stem(word) for word in telling or {"name", "number"} & set(words)}


def resembles(wanted: str, name: str) -> bool:
    """For picking among a few names, which a recogniser may spell anew each time: "pastor" is "pasta"."""
    known = topics(name)
    return bool(words := topics(wanted)) and all(
        get_close_matches(word, known, cutoff=0.66) for word in words
    )


def _stem(word: str) -> str:
    word = _PRESENT.get(word, word)
    return re.sub(r"(?<=[a-z]{3})(?:ies|ing|ed|es|(?<!s)s|e|y|ic)$", "", word.replace("our", "or"))
