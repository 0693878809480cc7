"""Groups normalised words into phrases, each as soon as a voice could start on it."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate

import regex

from voicedesk.engines import homographs
from voicedesk.text.normalisation import english, european
from voicedesk.text.normalisation.markup import MarkupStripper
from voicedesk.text.normalisation.scanner import WORD_BEGINS, Scanner, Token
from voicedesk.text.normalisation.vocabulary import ENGLISH
from voicedesk.text.normalisation.words import PAUSES, Gap, Word

MAX_PHRASE_WORDS = 35
MAX_PHRASE_CHARS = 300
_MIN_EARLY_S = 0.45
_SECONDS_PER_WORD, _SECONDS_PER_LETTER = 0.08, 0.055
_WORDS_TO_WAIT_FOR_A_BOUNDARY = 6
_PARTIAL_WORD = regex.compile(rf"\s*{WORD_BEGINS.pattern}(\p{{L}}+|[0-9]+)")


@dataclass(frozen=True)
class Phrase:
    """Words to be spoken, single-spaced and with their punctuation. Never empty.

    `written_ends` has, for each word, how many characters of all the pushed text have been said in full
    once that word has been heard. `following` has the words after an early cut, which a voice
    may use as context but does not play.
    """

    text: str
    written_ends: tuple[int, ...]
    ends_sentence: bool
    following: str = ""
    language: str = ENGLISH


class Phraser:
    """Phrases one reply. They are clauses until the first has ended, and whole sentences from then on.

    The words do not depend on how the text is split into deltas, nor on early cuts.
    """

    def __init__(self, min_words: int = 1, language: str = ENGLISH) -> None:
        self.language = language
        self._head_start_s = 0.0
        self._grammar = english.GRAMMAR if language == ENGLISH else european.grammar(language)
        self._min_words = max(1, min_words)
        self._markup = MarkupStripper()
        self._scanner = Scanner()
        self._pending: list[Word] = []
        self._previous_words: list[str] = []
        self._written_end = 0
        self._min_ending_gap = Gap.CLAUSE

    def push(self, delta: str, head_start_s: float = 0.0) -> list[Phrase]:
        """Adds text, and returns the phrases that are now complete.

        A phrase that stops short of its sentence's end takes at least `head_start_s` to say.
        """
        self._head_start_s = head_start_s
        return self._scan(delta, last=False)

    def cut_early(self, *, urgent: bool = False) -> Phrase | None:
        """Returns the pending words up to their best boundary, for a waiting listener. None if too soon.

        `urgent` means that playback would otherwise underrun, which is worse than a poor boundary or a short
        phrase. It stops short of a homograph such as "read" until enough has followed to tell how to say it.
        """
        words = self._pending
        needed_s = 0 if urgent else max(_MIN_EARLY_S, self._head_start_s)
        shortest = max(bisect_left([*accumulate(map(_speech_s, words))], needed_s) + 1, self._min_words)
        if partial_word := self._scanner.peek(_PARTIAL_WORD):  # not to be spoken yet, but good context
            words = [*words, Word(partial_word[1], self._written_end, joined=False)]
        longest = self._count_settled(words)
        if longest < shortest:
            return None
        gap, count = self._best_cut(words, shortest, longest)
        if gap < (Gap.POOR if urgent or len(words) >= _WORDS_TO_WAIT_FOR_A_BOUNDARY else Gap.PLAIN):
            return None
        return self._pop_phrase(count, following=_join(words[count:]))

    def flush(self) -> list[Phrase]:
        """Ends the reply, and returns its remaining phrases."""
        phrases = self._scan("", last=True)
        if self._pending:
            self._pending[-1].pause = Gap.SENTENCE
            phrases.append(self._pop_phrase(len(self._pending)))
        return phrases

    def _scan(self, delta: str, *, last: bool) -> list[Phrase]:
        self._scanner.feed(self._markup.push(delta, last=last), last=last)
        phrases = []
        while token := self._scanner.take(self._grammar):
            if reading := token.text:
                self._add(reading, token)
                phrases += self._pop_complete_phrases()
        return phrases

    def _add(self, reading: str, token: Token) -> None:
        written_end = self._markup.written_ends[token.end - 1]
        if reading in PAUSES or reading in english.SUFFIXES:
            self._extend_last_word(reading, written_end)
            return
        for index, text in enumerate(reading.split()):
            self._pending.append(Word(text, self._written_end, joined=index > 0 or not token.follows_space))
        self._pending[-1].written_end = self._written_end = written_end

    def _extend_last_word(self, ending: str, written_end: int) -> None:
        if not self._pending:
            return
        word = self._pending[-1]
        if word.pause:  # It could have been spoken by now, so its text must stay as it is.
            word.pause = max(word.pause, PAUSES.get(ending, word.pause))
            return
        word.text = word.text.removesuffix(",").removesuffix(ending) + ending
        word.written_end = self._written_end = written_end
        word.pause = PAUSES.get(ending)

    def _pop_complete_phrases(self) -> list[Phrase]:
        phrases = []
        while (fitting := self._count_fitting_words()) < len(self._pending):
            _, count = self._best_cut(
                self._pending, min(max(self._min_words, fitting // 4), fitting), fitting
            )
            phrases.append(self._pop_phrase(count))
        if len(self._pending) >= self._min_words and self._ends_phrase(self._pending[-1].pause):
            phrases.append(self._pop_phrase(len(self._pending)))
        return phrases

    def _ends_phrase(self, pause: Gap | None) -> bool:
        is_long_enough = sum(map(_speech_s, self._pending)) >= self._head_start_s
        return pause is Gap.SENTENCE or (is_long_enough and (pause or 0) >= self._min_ending_gap)

    def _count_settled(self, words: list[Word]) -> int:
        """Counts the first words whose pronunciation is known. The last is only context."""
        if self.language == ENGLISH:
            in_doubt = homographs.first_in_doubt(self._previous_words, [word.text for word in words])
            if in_doubt is not None:
                return in_doubt
        return len(words) - 1

    def _best_cut(self, words: list[Word], shortest: int, longest: int) -> tuple[Gap, int]:
        """Returns the best gap, the latest among equals, and the number of words before it."""
        return max(
            (self._gap(*words[count - 1 : count + 1]), count) for count in range(shortest, longest + 1)
        )

    def _gap(self, before: Word, after: Word) -> Gap:
        if before.pause or after.joined:
            return before.pause or Gap.NEVER
        # The boundaries within a clause are known for no other language.
        return english.score_gap(before.text, after.text) if self.language == ENGLISH else Gap.POOR

    def _count_fitting_words(self) -> int:
        words = self._pending[: max(MAX_PHRASE_WORDS, self._min_words)]
        return sum(chars <= MAX_PHRASE_CHARS + 1 for chars in accumulate(len(w.text) + 1 for w in words))

    def _pop_phrase(self, count: int, following: str = "") -> Phrase:
        words, self._pending = self._pending[:count], self._pending[count:]
        self._previous_words = [*self._previous_words, *(word.text for word in words)][
            -homographs.CONTEXT_WORDS :
        ]
        if words[-1].pause:
            self._min_ending_gap = Gap.SENTENCE
        written_ends = tuple(word.written_end for word in words)
        return Phrase(_join(words), written_ends, words[-1].pause is Gap.SENTENCE, following, self.language)


def _speech_s(word: Word) -> float:
    """Estimates how long the word takes to say."""
    return _SECONDS_PER_WORD + _SECONDS_PER_LETTER * len(word.text)


def _join(words: list[Word]) -> str:
    return " ".join(word.text for word in words)
