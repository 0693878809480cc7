"""Recognising again the speech that no word covers.

A recogniser can leave out whole sentences of a clip, most often where the speaker, the level or the language
changes, and yet get them right on their own. The VAD shows where that has happened.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.levels import quietest_point
from voicedesk.audio.voice_activity import FRAME_SAMPLES
from voicedesk.engines.protocols import Span, Word, text_of

Probabilities = NDArray[np.float32]
"""The VAD's speech probability for each frame."""

POSSIBLE_SPEECH = 0.15  # a lone word such as "pause" may get no more
_CLEAR_SPEECH = 0.5
_FRAME_S = FRAME_SAMPLES / SPEECH_RATE_HZ
_PAUSE_S = 0.25  # ends a segment
_CLEAR_PAUSE_S, _SENTENCE_PAUSE_S = 0.35, 0.5
_LEAD_S, _TAIL_S = 0.3, 0.4
# Words are timed early, and Whisper stretches them over speech that it has skipped.
_BEFORE_WORD_S, _AFTER_WORD_S = 0.1, 0.3
_MAX_WORD_S, _MAX_S_PER_LETTER, _MORE_LETTERS_PER_DIGIT = 0.3, 0.08, 4
_PAUSE_WEIGHT = 0.5  # in that length, since a word's time may take in the pause beside it
_LOST_S = 0.4  # of clear speech in a row. Correct transcripts leave up to 0.3 s uncovered
_LOST_WORD_S = 0.04  # of probability times time, in a segment with no word
_MIN_WORD_S = 0.2  # of clear speech
_REPORTED_S = 0.6  # a cough can pass for clear speech almost this long
_MIN_HALF_S = 0.8
# On noise a recogniser hallucinates a word or two, with low confidence except for a few stock words.
_MAX_HALLUCINATED_WORDS = 2
_LOW_CONFIDENCE, _HIGH_CONFIDENCE = 0.5, 0.85
_STOCK_WORDS = re.compile(r"(?:(?:yeah|[aou]h|um|mm?|hmm|ha|okay|well|thanks?|you|bye)\b\W*)+", re.IGNORECASE)


@dataclass(frozen=True)
class SecondPass:
    """Finds and recognises the speech that the first pass missed in one piece of a stream.

    All times count from the start of `audio`.
    """

    audio: Samples
    speech: Probabilities
    recognise: Callable[[Span], list[Word]]

    def complete(self, words: list[Word]) -> list[Word]:
        """Returns the first pass's words, plus those that it missed, less any hallucinated from noise."""
        is_noise = len(words) <= _MAX_HALLUCINATED_WORDS and _longest_clear_s(self.speech) < _MIN_WORD_S
        if is_noise and _may_be_hallucinated(words, is_clear=False):
            words = []
        return self._complete(Span(0, len(self.audio) / SPEECH_RATE_HZ), words, is_retry=False)

    def unheard(self, words: Sequence[Word]) -> list[Span]:
        """Returns the spans of clear speech that these words leave uncovered."""
        runs = _runs(clear := self._uncovered(words) >= _CLEAR_SPEECH)
        return [run for run in runs if clear[_frames(run)].sum() * _FRAME_S >= _REPORTED_S]

    def _complete(self, clip: Span, words: list[Word], *, is_retry: bool) -> list[Word]:
        segments = _segments(self.speech[_frames(clip)], clip.start_s)
        if not segments:
            return words
        completed = []
        for first, last, own, is_lacking in self._groups(segments, words):
            if is_lacking:
                part = _with_margins(segments, first, last, clip)
                is_whole = is_retry and (first, last) == (0, len(segments) - 1)
                again = self._retry_in_halves(part, segments) if is_whole else self._retry(part)
                own = min(own, again, key=lambda each: self._uncovered(each)[_frames(part)].sum())
            completed += own
        return completed

    def _groups(self, segments: list[Span], words: list[Word]) -> Iterator[tuple[int, int, list[Word], bool]]:
        """Yields groups of segments: first index, last index, their words, and whether words are missing.

        Segments that lack words stay together across short pauses, so that a sentence keeps its context.
        """
        owned: list[list[Word]] = [[] for _ in segments]
        ends_s = [segment.end_s for segment in segments[:-1]]
        for word in words:
            owned[bisect_right(ends_s, word.start_s)].append(word)
        uncovered = self._uncovered(words)
        lacking = [
            _lacks_words(self.speech[_frames(each)], uncovered[_frames(each)], own)
            for each, own in zip(segments, owned, strict=True)
        ]
        first = 0
        for last, following in enumerate([*segments[1:], None]):
            is_near = following and following.start_s - segments[last].end_s < _SENTENCE_PAUSE_S
            if not (is_near and lacking[last] and lacking[last + 1]):
                yield first, last, [word for own in owned[first : last + 1] for word in own], lacking[last]
                first = last + 1

    def _retry(self, clip: Span) -> list[Word]:
        words, is_clear = self.recognise(clip), _longest_clear_s(self.speech[_frames(clip)]) >= _LOST_S
        if _may_be_hallucinated(words, is_clear=is_clear):
            words = []
        return self._complete(clip, words, is_retry=True) if is_clear else words

    def _retry_in_halves(self, clip: Span, segments: list[Span]) -> list[Word]:
        """Recognises the clip in two parts, split at the longest pause or else at the quietest point."""
        if pauses := [Span(one.end_s, other.start_s) for one, other in pairwise(segments)]:
            cut_s = fmean(max(pauses, key=lambda pause: pause.end_s - pause.start_s))
        elif (length_s := segments[0].end_s - segments[0].start_s) >= 2 * _MIN_HALF_S:
            start, end = (
                round((segments[0].start_s + length_s * share) * SPEECH_RATE_HZ) for share in (0.25, 0.75)
            )
            cut_s = (start + quietest_point(self.audio[start:end])) / SPEECH_RATE_HZ
        else:
            return []
        return [*self._retry(Span(clip.start_s, cut_s)), *self._retry(Span(cut_s, clip.end_s))]

    def _uncovered(self, words: Sequence[Word]) -> Probabilities:
        """Returns the speech probabilities, with zeros in the frames that these words cover."""
        uncovered = self.speech.copy()
        spoken_s = np.append(0, np.maximum(self.speech, _PAUSE_WEIGHT).cumsum()) * _FRAME_S
        for word in words:
            letters = len(word.text) + _MORE_LETTERS_PER_DIGIT * sum(map(str.isdigit, word.text))
            before_s = spoken_s[min(round(word.start_s / _FRAME_S), len(self.speech))]
            last = np.searchsorted(spoken_s, before_s + _MAX_WORD_S + _MAX_S_PER_LETTER * letters)
            end_s = min(word.end_s, int(last) * _FRAME_S)
            uncovered[_frames(Span(max(0, word.start_s - _BEFORE_WORD_S), end_s + _AFTER_WORD_S))] = 0
        return uncovered


def _may_be_hallucinated(words: list[Word], *, is_clear: bool) -> bool:
    """Whether the words are too unlikely to keep. `is_clear` says that the VAD is sure of speech."""
    if _STOCK_WORDS.fullmatch(text_of(words)):
        needed = _LOW_CONFIDENCE if is_clear else _HIGH_CONFIDENCE
    else:
        needed = 0 if is_clear else _LOW_CONFIDENCE
    return bool(words) and fmean(word.confidence for word in words) < needed


def _lacks_words(speech: Probabilities, uncovered: Probabilities, words: list[Word]) -> bool:
    """Whether a segment holds speech that no word covers. A neighbour's word may cover a wordless one."""
    is_wordless = not words and uncovered.sum() >= max(speech.sum() / 2, _LOST_WORD_S / _FRAME_S)
    return bool(is_wordless) or _longest_clear_s(uncovered) >= _LOST_S


def _segments(speech: Probabilities, offset_s: float) -> list[Span]:
    """Returns the spans of possible speech. A faint sound between two clear ones does not join them."""
    clear = pairwise(_runs(speech >= _CLEAR_SPEECH, offset_s))
    cuts_s = [
        (one.end_s + other.start_s) / 2 for one, other in clear if other.start_s - one.end_s > _CLEAR_PAUSE_S
    ]
    return [
        Span(*edges_s)
        for start_s, end_s in _runs(speech >= POSSIBLE_SPEECH, offset_s)
        for edges_s in pairwise([start_s, *(cut_s for cut_s in cuts_s if start_s < cut_s < end_s), end_s])
    ]


def _longest_clear_s(speech: Probabilities) -> float:
    clear = speech >= _CLEAR_SPEECH
    return max((int(clear[_frames(run)].sum()) for run in _runs(clear)), default=0) * _FRAME_S


def _with_margins(segments: list[Span], first: int, last: int, clip: Span) -> Span:
    """Returns the span of these segments, with some of the pause on each side but no neighbour."""
    earliest_s = segments[first - 1].end_s if first else clip.start_s
    latest_s = segments[last + 1].start_s - _BEFORE_WORD_S if last + 1 < len(segments) else clip.end_s
    return Span(
        max(earliest_s, segments[first].start_s - _LEAD_S), min(latest_s, segments[last].end_s + _TAIL_S)
    )


def _runs(marked: NDArray[np.bool_], offset_s: float = 0) -> list[Span]:
    """Returns the spans of marked frames. Only a pause ends one."""
    frames = np.flatnonzero(marked) + round(offset_s / _FRAME_S)
    runs = np.split(frames, np.flatnonzero(np.diff(frames) * _FRAME_S > _PAUSE_S) + 1)
    return [Span(int(run[0]) * _FRAME_S, int(run[-1] + 1) * _FRAME_S) for run in runs if len(run)]


def _frames(span: Span) -> slice:
    return slice(round(span.start_s / _FRAME_S), round(span.end_s / _FRAME_S))
