"""Phrasing a reply whose language is not known before it begins."""

from typing import Protocol

import regex

from voicedesk.engines.protocols import Voice
from voicedesk.text.languages.asking import Expected
from voicedesk.text.languages.identify import identify
from voicedesk.text.normalisation import Phrase, Phraser
from voicedesk.text.normalisation.vocabulary import ENGLISH

# Six words, a sentence of three, or as much in a script without spaces.
_TELLING = regex.compile(r"(?s)\A\s*(?:(?:\S+\s+){6}|(?:\S+\s+){2,5}\S*\pL[.!?]|.{60})|[。！？]")


class VoiceRouter(Protocol):
    """Knows the installed voices. `voicedesk.voices.router` provides it."""

    def voice_for(self, language: str) -> Voice | None: ...

    def remark_on(self, phrase: Phrase) -> None:
        """Tells the user if the phrase, or part of it, goes unspoken."""


class ReplyPhraser:
    """As a `Phraser`. Where English is expected it holds nothing back, so English turns lose no time."""

    def __init__(self, min_words: int) -> None:
        self._min_words = min_words
        self._expected: str | None = None
        self._held = ""
        self._phraser: Phraser | None = None

    def expect(self, piece: Expected) -> None:
        if not self._phraser:
            self._expected = piece.language
            if piece.language == ENGLISH or piece.is_certain:
                self._phraser = Phraser(self._min_words, piece.language)

    def push(self, delta: str) -> list[Phrase]:
        if self._phraser:
            return self._phraser.push(delta)
        self._held += delta
        # A text that nobody announced comes whole, or in large pieces.
        is_enough = _TELLING.search(self._held) if self._expected else self._held.strip()
        return self._settle().push(self._held) if is_enough else []

    def cut_early(self, *, urgent: bool = False, at_least: int = 0) -> Phrase | None:
        return self._phraser.cut_early(urgent=urgent, at_least=at_least) if self._phraser else None

    def flush(self) -> list[Phrase]:
        if self._phraser:
            return self._phraser.flush()
        phraser = self._settle()
        return phraser.push(self._held) + phraser.flush()

    def _settle(self) -> Phraser:
        self._phraser = Phraser(self._min_words, identify(self._held) or self._expected or ENGLISH)
        return self._phraser
