"""A watchdog for autoregressive TTS models, which may stall, loop or overflow."""

import os
import re
import zlib
from collections.abc import Iterable, Iterator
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
SEED_VARIABLE = "VOICEDESK_VOICE_SEED"

_STALLS_S = (2.0, 2.0, 10.0)
"""The silence that ends each attempt from one point in a text. The last waits, as it may be only a pause."""
_WINDOW_SAMPLES = 2048  # levels are taken over so few, or the silence around a quiet word would hide it
_SILENT_RMS = 0.001  # stalls have been measured under 0.0004, and quiet last words from 0.003
_AUDIBLE = 0.004
_MAX_PAUSE_S, _MAX_STYLED_PAUSE_S = 0.6, 1.5  # a style tag may ask for a pause
_TYPICAL_S_PER_LETTER, _TYPICAL_S_PER_SYLLABLE = 0.065, 0.195
_FIRST_SYLLABIC_CHARACTER = "\u3040"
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
    """The attempt's index, from 0."""
    kept_samples: int = 0
    """How many of the samples that earlier attempts yielded are kept. This one resumes after them."""

    def random(self, text: str, *keys: int) -> np.random.Generator:
        """Returns fresh random numbers, so that no retry, by the watchdog or the user, repeats a failure.

        With `SEED_VARIABLE` set, they depend only on it, the text, the index and `keys`.
        """
        if not (seed := os.environ.get(SEED_VARIABLE)):
            return np.random.default_rng()
        hashes = (zlib.crc32(each.encode(errors="replace")) for each in (seed, text))
        return np.random.default_rng([*hashes, self.index, *keys])


class Generator(Protocol):
    """An autoregressive TTS model, as the watchdog drives it."""

    @property
    def rate_hz(self) -> int: ...

    @property
    def resumes(self) -> bool:
        """Whether it can resume from the middle of an attempt. If not, only a silent one is retried."""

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
        # These models do not say where words end, so that is estimated from their lengths. Pauses do not
        # count towards it, and the last word counts only once the model has ended its speech.
        words = _STYLE_TAG.sub(" ", text).split()
        ends_s = list(accumulate(_estimated_s(f"{word} ") for word in words[:-1]))
        for samples in _watched(self._generator, text):
            said_s += sum(len(each) for each in _windows(samples) if not is_silent(each)) / rate_hz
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
    return not len(samples) or all(
        np.sqrt(np.square(each).mean()) < _SILENT_RMS for each in _windows(samples)
    )


def require_sound(part: Iterable[Samples]) -> Iterator[Samples]:
    """Yields the audio of one of a text's several parts. Raises `VoiceError` if all of it is silent.

    The sound of the other parts would hide that from the watchdog.
    """
    sounded = False
    for samples in part:
        sounded = sounded or not is_silent(samples)
        yield samples
    if not sounded:
        raise VoiceError("left out a part of its text")


class _PauseShortener:
    """Drops the silence before one text's speech, and cuts each pause in it to `max_pause_samples`."""

    def __init__(self, max_pause_samples: int) -> None:
        self._max_pause_samples, self._pause_samples = max_pause_samples, 0
        self.speech_samples = 0
        """The length of the output up to the end of its last sound."""
        self.silent_samples = 0
        """The length of the input since its last sound."""

    @property
    def in_long_pause(self) -> bool:
        return self._pause_samples == self._max_pause_samples

    def push(self, samples: Samples) -> Samples:
        return np.concatenate([*map(self._shorten, _windows(samples))])

    def _shorten(self, window: Samples) -> Samples:
        if not is_silent(window):
            self.speech_samples += self._pause_samples + len(window)
            self._pause_samples = self.silent_samples = 0
            return window
        kept = window[: self._max_pause_samples - self._pause_samples] if self.speech_samples else NOTHING
        self._pause_samples += len(kept)
        self.silent_samples += len(window)
        return kept


def _watched(generator: Generator, text: str) -> Iterator[Samples]:
    """Yields the model's audio with its pauses shortened, and resumes after each stall.

    Silence does not show whether words are still to come, so this raises unless the model itself ends.
    """
    rate_hz, words = generator.rate_hz, _STYLE_TAG.sub("", text)
    pauses = _PauseShortener(round(rate_hz * (_MAX_PAUSE_S if words == text else _MAX_STYLED_PAUSE_S)))
    max_samples = (_SPARE_S + _MAX_S_PER_BYTE * len(text.encode())) * rate_hz
    min_samples = _COMPLETE_FRACTION * _estimated_s(words) * rate_hz
    attempt, failures = Attempt(), 0
    while failures < len(_STALLS_S):
        position = kept = attempt.kept_samples
        pauses.silent_samples = 0
        for samples in map(validated_audio, generator.generate(text, attempt)):
            position += len(samples)
            if len(ready := pauses.push(samples)):
                kept = position
            if pauses.speech_samples > max_samples:
                raise VoiceError("ran on past its text")
            yield ready
            if not is_silent(samples):
                failures = 0
            if pauses.silent_samples > _STALLS_S[failures if generator.resumes or not kept else -1] * rate_hz:
                break
        else:
            # An end that comes early, and out of a long pause, is a stall too.
            if kept and not (pauses.in_long_pause and pauses.speech_samples < min_samples):
                return
        if kept and not generator.resumes:
            break
        attempt, failures = Attempt(attempt.index + 1, kept), failures + 1
    raise VoiceError("fell silent before the end of its text")


def _windows(samples: Samples) -> list[Samples]:
    return np.array_split(samples, max(len(samples) // _WINDOW_SAMPLES, 1))


def _estimated_s(text: str) -> float:
    """Estimates how many seconds the text takes to say."""
    syllables = sum(character >= _FIRST_SYLLABIC_CHARACTER for character in text)
    return _TYPICAL_S_PER_SYLLABLE * syllables + _TYPICAL_S_PER_LETTER * (len(text) - syllables)
