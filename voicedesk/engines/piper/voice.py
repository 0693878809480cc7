"""Piper as a `Voice`: text is synthesised piece by piece, yet sounds like one utterance."""

from collections.abc import Iterator

import numpy as np

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.engines.homographs import CONTEXT_WORDS
from voicedesk.engines.piper.model import FRAME_SAMPLES, Piper
from voicedesk.engines.protocols import AudioChunk, VoiceOptions
from voicedesk.runtime.convert.checkpoint import Floats

_FIRST_CHUNK_FRAMES = 10
_MAX_CHUNK_FRAMES = 96
_CROSSFADE_FRAMES = 2
_MAX_CONTEXT_WORDS = 6
_SENTENCE_PAUSE_S = 0.15
_AUDIBLE = 0.008
_NOTHING: Samples = np.zeros(0, np.float32)


class PiperVoice:
    """A `Voice` that can speak a single word at a time."""

    min_words = 1

    def __init__(self, piper: Piper) -> None:
        self._piper = piper

    def open(self, voice_options: VoiceOptions, cancel: CancelToken) -> "PiperStream":
        return PiperStream(self._piper, voice_options.rate, cancel)


class PiperStream:
    """One utterance.

    A piece of a sentence is planned with the words around it, but only its own are vocoded.
    """

    def __init__(self, piper: Piper, rate: float, cancel: CancelToken) -> None:
        self._piper, self._rate, self._cancel = piper, rate, cancel
        self._words_done = 0
        self._sounded = False
        self._preceding: list[str] = []
        self._said: list[str] = []  # further back, and across sentences
        self._crossfade_tail = _NOTHING  # how the last piece would have gone on

    def speak(self, text: str, following: str = "") -> Iterator[AudioChunk]:
        before, words = self._preceding, text.split()
        if not words:
            return
        # A comma keeps the pitch from falling as if the known words were the last.
        after = f"{following.rstrip(',')},".split() if following else []
        earlier = self._said[: len(self._said) - len(before)]
        plan = self._piper.plan(
            [*before, *words, *after], self._rate, self._cancel, earlier, finished=not following
        )
        self._said = [*self._said, *words][-CONTEXT_WORDS:]
        word_ends = plan.word_ends[len(before) :][: len(words)]
        start = plan.word_ends[len(before) - 1] if before else 0
        end = word_ends[-1] if following else plan.frames
        self._preceding = [*before, *words][-_MAX_CONTEXT_WORDS:] if following else []
        if self._sounded and not before and not text[0].islower():
            yield self._chunk(
                np.zeros(int(_SENTENCE_PAUSE_S / self._rate * self._piper.rate_hz), np.float32), 0
            )
        chunk_frames = _FIRST_CHUNK_FRAMES  # short for low latency, then longer for efficiency
        while start < end or word_ends:
            stop = min(start + chunk_frames, end)
            audio = self._vocode(plan.latents, start, stop, cut=stop == end and bool(following))
            while word_ends and word_ends[0] <= stop:
                word_end = word_ends.pop(0)
                head, audio = np.split(audio, [(word_end - start) * FRAME_SAMPLES])
                yield self._chunk(head, 1)
                start = word_end
            yield self._chunk(audio, 0)
            start = stop
            if self._sounded:
                chunk_frames = min(2 * chunk_frames, _MAX_CHUNK_FRAMES)

    def _vocode(self, latents: Floats, start: int, end: int, *, cut: bool) -> Samples:
        """Vocodes a range of frames, cross-faded with the previous piece.

        If the piece is `cut` from its sentence here, a little more is kept for the next cross-fade.
        """
        audio = self._piper.sound(latents, start, end + _CROSSFADE_FRAMES * cut, self._cancel)
        overlap = min(len(self._crossfade_tail), len(audio))
        fade = np.linspace(0, 1, overlap, dtype=np.float32)
        audio[:overlap] = fade * audio[:overlap] + (1 - fade) * self._crossfade_tail[:overlap]
        audio, self._crossfade_tail = np.split(audio, [(end - start) * FRAME_SAMPLES])
        return audio

    def _chunk(self, audio: Samples, finished_words: int) -> AudioChunk:
        if not self._sounded:  # silence before the first word would only add to the wait
            audible = np.flatnonzero(np.abs(audio) > _AUDIBLE)
            self._sounded = len(audible) > 0
            audio = audio[audible[0] :] if self._sounded else _NOTHING
        words = range(self._words_done, self._words_done + finished_words)
        self._words_done = words.stop
        return AudioChunk(audio, self._piper.rate_hz, words)
