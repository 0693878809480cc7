"""Prompt-lookup drafts for speculative decoding.

Most replies begin by turning the question round: "The capital of Peru is…", "To boil an egg…".
"""

import re

_COMMONEST_START = "The"
_MAX_DRAFT_CHARACTERS = 60
_WORDS = rf"[\w' -]{{0,{_MAX_DRAFT_CHARACTERS}}}"
_ASKS = r"(?:what|who|where|when|why|which|how)"
_VERB = r"(?:is|are|was|were|do|does|did|can|should)"
_OPENINGS = [
    (re.compile(pattern, re.IGNORECASE), reply)
    for pattern, reply in [
        (rf"how (?:do|can|should) (?:I|you) ({_WORDS})", r"To \1"),
        (rf"{_ASKS}(?: \w+)? (can|should) I ({_WORDS})", r"You \1 \2"),
        (rf"(?:what|who|where|when)(?:'s| is) ({_WORDS})", r"\1 is"),
        (rf"(?:what|which) (\w+) is ({_WORDS})", r"The \1 \2"),
        (rf"{_ASKS}(?: \w+){{0,2}}? {_VERB} ({_WORDS})", r"\1"),
        (rf"{_VERB} ({_WORDS})", r"Yes, \1"),
    ]
]


def draft_from_question(question: str, written: str) -> str:
    """Guesses how the reply goes on from what is `written`. The guess may be empty, and is often wrong."""
    if (opening := _opening(question)).startswith(written) and opening != written:
        return opening.removeprefix(written)
    return _after_last_word(question, written)


def _opening(question: str) -> str:
    for pattern, reply in _OPENINGS:
        if (asked := pattern.match(question)) and (words := asked.expand(reply)):
            return words[0].upper() + words[1:]
    return _COMMONEST_START + _after_last_word(question, _COMMONEST_START)


def _after_last_word(question: str, written: str) -> str:
    last = re.escape(written.rpartition(" ")[2])
    found = re.search(rf"(?i)\b{last}({_WORDS})", question) if last else None
    return found[1] if found else ""
