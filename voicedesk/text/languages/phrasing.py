"""Phrasing a reply whose language is not known before it begins."""

from typing import Protocol

import regex

from voicedesk.engines.protocols import Voice
from voicedesk.text.languages.identify import identify
from voicedesk.text.languages.prompting import ExpectedLanguage
from voicedesk.text.normalisation import Phrase, Phraser
from voicedesk.text.normalisation.vocabulary import ENGLISH

# Six words, a sentence of three, or as much in a script without spaces.
_ENOUGH_TO_IDENTIFY = regex.compile(r"(?s)\A\s*(?:(?:\S+\s+){6}|(?:\S+\s+){2,5}\S*\pL[.!?]|.{60})|[。！？]")


class VoiceRouter(Protocol):
    """Chooses an installed voice for each language. `voicedesk.voices.router` implements it."""

    def voice_for(self, language: str) -> Voice | None: ...

    def notify_if_unspoken(self, phrase: Phrase) -> None:
        """Notifies the user if the phrase, or part of it, cannot be spoken."""


class ReplyPhraser:
    """A `Phraser` that first buffers enough of a reply to identify its language.

    Where English is expected it buffers nothing, so English turns lose no time.
    """

    def __init__(self, min_words: int) -> None:
        self._min_words = min_words
        self._expected: str | None = None
        self._buffered = ""
        self._phraser: Phraser | None = None

    def expect(self, piece: ExpectedLanguage) -> None:
        if not self._phraser:
            self._expected = piece.language
            if piece.language == ENGLISH or piece.is_certain:
                self._phraser = Phraser(self._min_words, piece.language)

    def push(self, delta: str, head_start_s: float = 0.0) -> list[Phrase]:
        if self._phraser:
            return self._phraser.push(delta, head_start_s)
        self._buffered += delta
        # A text with no expected language comes whole, or in large pieces.
        is_enough = _ENOUGH_TO_IDENTIFY.search(self._buffered) if self._expected else self._buffered.strip()
        return self._choose_language().push(self._buffered, head_start_s) if is_enough else []

    def cut_early(self, *, urgent: bool = False) -> Phrase | None:
        return self._phraser.cut_early(urgent=urgent) if self._phraser else None

    def flush(self) -> list[Phrase]:
        if self._phraser:
            return self._phraser.flush()
        phraser = self._choose_language()
        return phraser.push(self._buffered) + phraser.flush()

    def _choose_language(self) -> Phraser:
        self._phraser = Phraser(self._min_words, identify(self._buffered) or self._expected or ENGLISH)
        return self._phraser
