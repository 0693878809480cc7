"""Prompt-lookup drafts for speculative decoding.

Most replies begin by repeating the question: "The capital of Peru is…".
"""

import re

_COMMONEST_START = "The"
_MAX_DRAFT_CHARACTERS = 60


def draft_from_question(question: str, written: str) -> str:
    """Returns what follows the reply's last word in the question. It may be empty, and is often wrong."""
    start = "" if written else _COMMONEST_START
    last = re.escape((written or start).rpartition(" ")[2])
    found = re.search(rf"(?i)\b{last}([\w' -]{{0,{_MAX_DRAFT_CHARACTERS}}})", question) if last else None
    return start + (found[1] if found else "")
