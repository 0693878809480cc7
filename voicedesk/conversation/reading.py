"""A long text that is read aloud as a turn of its own."""

import re
import threading
from collections.abc import Callable
from typing import Self

# What would hide the text after it from the voice, or be taken for a style tag.
_MARKUP = re.compile(r"<(?=/?think)|[`~]{3,}|[\[\]]")


def as_prose(text: str) -> str:
    """Returns a text of the same length, with spaces for marks that a chat model uses to steer the voice."""
    return _MARKUP.sub(lambda found: " " * len(found[0]), text)


class Reading(str):
    """An announcement whose progress can be followed from any thread. Any other announcement ends it."""

    ended: threading.Event
    is_complete = False
    """Whether it was played to its end."""
    _played: Callable[[], int]

    def __new__(cls, text: str) -> Self:
        reading = super().__new__(cls, as_prose(text))
        reading.ended, reading._played = threading.Event(), int
        return reading

    @property
    def played(self) -> int:
        """How many of its characters have been played."""
        return self._played()

    def follow(self, played: Callable[[], int]) -> None:
        self._played = played

    def end(self, *, is_complete: bool) -> None:
        played = self.played
        self._played, self.is_complete = lambda: played, is_complete and played > 0
        self.ended.set()
