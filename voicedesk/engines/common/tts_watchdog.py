"""A watchdog for autoregressive TTS models, which may stall, loop or overflow."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Protocol

import numpy as np

from voicedesk.audio import Samples
from voicedesk.audio.tempo import NOTHING, Tempo
from voicedesk.engines.protocols import AudioChunk
from voicedesk.errors import VoicedeskError

MIN_WORDS = 3
"""The `Voice.min_words` of these models, which are unstable on shorter text."""

_ATTEMPTS = 2
_SILENT_RMS = 0.001  # stalls have been measured under 0.0004, and quiet last words from 0.003
_AUDIBLE = 0.004
_STALL_S = 2.0
_MAX_PAUSE_S = 0.6  # more silence than this is played only once speech has followed it
_TYPICAL_S_PER_BYTE = 0.065
_MAX_S_PER_BYTE, _SPARE_S = 0.14, 3.0
_COMPLETE_FRACTION = 0.7
_STYLE_TAG = re.compile(r"\[[^\]]*\]")


class VoiceError(VoicedeskError):
    """A voice model misbehaved. `fault` completes the sentence "The voice ..."."""

    def __init__(self, fault: str) -> None:
        super().__init__(f"The voice {fault}, so it was stopped. Try again, or choose another voice.")


@dataclass(frozen=True)
class Attempt:
    """One attempt to synthesise a text."""

    index: int = 0
    """The attempt's index, from 0. A retry must use different random numbers."""
    kept_samples: int = 0
    """How many samples of the previous attempt were used. This one resumes after them."""


class Generator(Protocol):
    """An autoregressive TTS model, as the watchdog drives it."""

    @property
    def rate_hz(self) -> int: ...

    @property
    def resumes(self) -> bool:
        """Whether it can resume from the middle of an attempt. If not, `kept_samples` is always 0."""

    def generate(self, text: str, attempt: Attempt) -> Iterator[Samples]:
        """Yields mono audio until the model stops.

        An empty array only gives other work its turn. The iterator of an attempt that fails or is interrupted
        is not run to its end.
        """


class WatchedStream:
    """A `VoiceStream` that runs a `Generator` under the watchdog, and applies the speaking rate.

    These models end every text as if it were the last, so `following` is ignored.
    """

    def __init__(self, generator: Generator, rate: float = 1.0) -> None:
        self._generator, self._rate = generator, rate
        self._words_done = 0
        self._sounded = False

    def speak(self, text: str, following: str = "") -> Iterator[AudioChunk]:
        if not (text := text.strip()):
            return
        rate_hz = self._generator.rate_hz
        tempo, said_s, first = Tempo(self._rate, rate_hz), 0.0, self._words_done
        # These models do not say where words end, so that is estimated from their lengths.
        words = _STYLE_TAG.sub(" ", text).split()
        ends_s = list(accumulate(_estimated_s(f"{word} ") for word in words[:-1]))
        for samples in _watched(self._generator, text):
            said_s += len(samples) / rate_hz
            done = first + int(np.searchsorted(ends_s, said_s))
            yield self._chunk(tempo.push(self._trim_leading_silence(samples)), done)
        yield self._chunk(tempo.finish(), first + len(words))

    def _trim_leading_silence(self, samples: Samples) -> Samples:
        """Drops the silence before the first word, which would only add latency."""
        if self._sounded:
            return samples
        audible = np.flatnonzero(np.abs(samples) > _AUDIBLE)
        self._sounded = len(audible) > 0
        return samples[audible[0] :] if self._sounded else NOTHING

    def _chunk(self, samples: Samples, words_done: int) -> AudioChunk:
        words, self._words_done = range(self._words_done, words_done), words_done
        return AudioChunk(samples, self._generator.rate_hz, words)


def validated_audio(samples: Samples) -> Samples:
    """Returns float32 samples clipped to [-1, 1]. Raises `VoiceError` if any is not finite."""
    if not np.isfinite(samples).all():
        raise VoiceError("computed invalid numbers")
    return samples.astype(np.float32, copy=False).clip(-1, 1)


def is_silent(samples: Samples) -> bool:
    return not len(samples) or bool(np.sqrt(np.square(samples).mean()) < _SILENT_RMS)


def _watched(generator: Generator, text: str) -> Iterator[Samples]:
    """Yields the model's audio without its stalls. A stall causes one retry."""
    rate_hz, kept = generator.rate_hz, 0
    max_samples = (_SPARE_S + _MAX_S_PER_BYTE * len(text.encode())) * rate_hz
    for attempt in range(_ATTEMPTS):
        held: list[Samples] = []
        silent, voiced, stalled = 0, kept > 0, False
        for samples in map(validated_audio, generator.generate(text, Attempt(attempt, kept))):
            if is_silent(samples):
                silent += len(samples)
            else:
                silent, voiced = 0, True
            if stalled := silent > _STALL_S * rate_hz:
                break
            held.append(samples)
            ready = NOTHING
            if voiced and silent <= _MAX_PAUSE_S * rate_hz:
                ready, held = np.concatenate(held), []
            if (kept := kept + len(ready)) > max_samples:
                raise VoiceError("ran on past its text")
            yield ready
        if voiced and not stalled:
            return
        if kept and not generator.resumes:
            break
    # Most stalls come after the last word, where nothing is lost.
    if not kept or kept / rate_hz - _MAX_PAUSE_S < _COMPLETE_FRACTION * _estimated_s(text):
        raise VoiceError("fell silent before the end of its text")


def _estimated_s(text: str) -> float:
    """Estimates how many seconds the text takes to say."""
    return _TYPICAL_S_PER_BYTE * len(text.encode())
