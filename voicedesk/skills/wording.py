"""Wording answers, and extracting a text's keywords."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from voicedesk.skills.slots.numbers import in_digits
from voicedesk.skills.understanding.words import plain

_MAX_LISTED = 30
_SECOND_PERSON = {
    "i am": "you are",
    "i was": "you were",
    "i": "you",
    "me": "you",
    "my": "your",
    "mine": "yours",
}
_SECOND_PERSON |= {"myself": "yourself", "we": "you", "our": "your", "i'm": "you're"}
_FIRST_PERSON = re.compile(
    rf"\b(?:{'|'.join(sorted(_SECOND_PERSON, key=len, reverse=True))})\b(?![-.]\w)", re.I
)
# From here on the words are a password, a title or a message for someone else.
_QUOTATION = re.compile(
    r"(?:word|code|phrase) is |[\"“]|(?<= )(?:I Am|My|Me|We|Our)\b|\bI (?:\w+ ){1,3}you\b"
)
_STOP_WORD_LIST = """
a about again all also am an and any are as at be been but by called can could did do does for from get go
had has have he her him his how i if in into is it its know like me mine much many my name need no not
now number of on one or our please remember say she should so some tell that the their them there they thing
this to told up us was we were what when where which who why will with would you your
"""
_PRESENT_TENSE = {
    "paid": "pay",
    "bought": "buy",
    "sent": "send",
    "took": "take",
    "taken": "take",
    "fed": "feed",
}
_PRESENT_TENSE |= {"wrote": "write", "written": "write", "made": "make", "rang": "ring", "rung": "ring"}
_STOP_WORDS = frozenset(_STOP_WORD_LIST.split())


def counted(count: int, noun: str) -> str:
    """Returns a count with its noun, such as "1 note" or "3 notes"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], last: str = "and") -> str:
    """Joins items as "a, b and c". A very long list ends with how many more there are."""
    if len(items) > _MAX_LISTED:
        items = [*items[:_MAX_LISTED], f"{len(items) - _MAX_LISTED} more"]
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def sentence(text: str) -> str:
    """Returns the text with a capital letter and a closing stop."""
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "!", "?")) else ".")


def in_second_person(text: str) -> str:
    """Returns the user's words as addressed to them: "my keys" becomes "your keys"."""
    text = text.replace("’", "'")
    cut = quoted.start() if (quoted := _QUOTATION.search(text)) else len(text)
    return (
        _FIRST_PERSON.sub(lambda found: _SECOND_PERSON.get(found[0].lower(), found[0]), text[:cut])
        + text[cut:]
    )


def keywords(text: str) -> set[str]:
    """Returns the stems of the text's words, less stop words.

    "Name" and "number" count if nothing else does.
    """
    words = [word.removesuffix("'s") for word in in_digits(plain(text).replace("wi fi", "wifi")).split()]
    content = [word for word in words if word not in _STOP_WORDS and word[0].isalnum()]
    return {_stem(word) for word in content or {"name", "number"} & set(words)}


def resembles(wanted: str, name: str) -> bool:
    """Whether each keyword of `wanted` is close to one of `name`, as "pastor" is to "pasta".

    It is for picking among a few names, which a recogniser may spell differently each time.
    """
    known = keywords(name)
    return bool(words := keywords(wanted)) and all(
        get_close_matches(word, known, cutoff=0.66) for word in words
    )


def _stem(word: str) -> str:
    word = _PRESENT_TENSE.get(word, word)
    return re.sub(r"(?<=[a-z]{3})(?:ies|ing|ed|es|(?<!s)s|e|y|ic)$", "", word.replace("our", "or"))
