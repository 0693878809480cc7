"""Scripts without spaces, in which the index would take a whole clause for one word."""

import re

# Thai and Lao, Myanmar, Khmer, kana, and Han. Rows leave the index by the text that they entered it with, so
# these ranges are fixed, where Unicode's scripts grow. Changing them takes a migration that rebuilds it.
_UNSPACED = re.compile(
    r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\uff66-\uff9f"
    r"\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
)


def spaced(text: str) -> str:
    """Puts spaces around each character of an unspaced script, so that a run is found as a phrase."""
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", text)
