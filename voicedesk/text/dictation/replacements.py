"""The user's own replacements, which no other rule may change."""

import re
from collections.abc import Mapping
from functools import lru_cache

from voicedesk.engines.common.lexicon import is_ordinary

_FIRST_PLACEHOLDER = 0xF0000  # a private-use plane
_PLACEHOLDER = re.compile("(^|[.?!] |\n)?([\U000f0000-\U000ffffd])")


class Replacements:
    """Swaps each listed phrase for a placeholder before the rules run, and for its text afterwards."""

    def __init__(self, written_by_spoken: Mapping[str, str]) -> None:
        phrases = sorted(written_by_spoken, key=len, reverse=True)
        self._written = [written_by_spoken[phrase] for phrase in phrases]
        self._pattern = _any_of(tuple(phrases))

    def hide(self, text: str) -> str:
        if not self._written:
            return text
        return self._pattern.sub(lambda found: chr(_FIRST_PLACEHOLDER + (found.lastindex or 1) - 1), text)

    def restore(self, text: str) -> str:
        return _PLACEHOLDER.sub(self._written_form, text)

    def _written_form(self, found: re.Match[str]) -> str:
        if (index := ord(found[2]) - _FIRST_PLACEHOLDER) >= len(self._written):
            return found[0]
        written = self._written[index]
        if found[1] is not None and written.islower() and is_ordinary(written.split()[0]):
            written = written[0].upper() + written[1:]
        return (found[1] or "") + written


@lru_cache(1)
def _any_of(phrases: tuple[str, ...]) -> re.Pattern[str]:
    """Matches whole words in any case, even with a comma or hyphen that the recogniser put between them."""
    groups = ("[ ,-]*".join(map(re.escape, re.split(r"[\s,-]+", phrase))) for phrase in phrases)
    return re.compile(rf"(?<![\w'’])(?:({')|('.join(groups)}))(?!\w)", re.IGNORECASE)
