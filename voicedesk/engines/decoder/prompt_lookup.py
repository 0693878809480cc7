"""Guessing how a reply opens. Most begin by repeating the question: "The capital of Peru is…"."""

import re

_COMMONEST_START = "The"
_LONGEST_GUESS = 60


def guess_next(question: str, written: str) -> str:
    """What follows the reply's last word in the question. It may be empty, and is often wrong."""
    start = "" if written else _COMMONEST_START
    last = re.escape((written or start).rpartition(" ")[2])
    found = re.search(rf"(?i)\b{last}([\w' -]{{0,{_LONGEST_GUESS}}})", question) if last else None
    return start + (found[1] if found else "")
