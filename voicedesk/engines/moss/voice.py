"""MOSS as a `Voice`: choosing or cloning the speaker, and synthesising a text passage by passage."""

import re
import zlib
from collections.abc import Iterator, Sequence

import numpy as np
import soxr

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tts_watchdog import MIN_WORDS, Attempt, VoiceError, WatchedStream, is_silent
from voicedesk.engines.moss.layout import MAX_CLONE_FRAMES, Codes, Layout
from voicedesk.engines.moss.model import Moss
from voicedesk.engines.moss.published import encode
from voicedesk.engines.moss.text import passages
from voicedesk.engines.protocols import VoiceOptions, VoiceSample
from voicedesk.errors import VoicedeskError

LANGUAGES = "ar cs da de el en es fa fr hu it ja ko pl pt ru sv tr zh".split()  # noqa: SIM905
_PAUSE_S = 0.24
_MIN_SAMPLE_S = 1.0
_SILENT = 0.001
_FRAMES_TO_END_IN = 25


class MossVoice:
    """A `Voice` with built-in speakers, which caches the encoding of each recording that it clones."""

    min_words = MIN_WORDS

    def __init__(self, moss: Moss, speakers: Sequence[str]) -> None:
        self.moss = moss
        self._speakers = [name for name in speakers if name in moss.layout.voices]
        self._clones: dict[str, Codes] = {}

    def open(self, voice_options: VoiceOptions, cancel: CancelToken) -> WatchedStream:
        """Starts an utterance. The language is only validated, since the model infers it from the text."""
        if voice_options.language and re.split("[-_]", voice_options.language.lower())[0] not in LANGUAGES:
            raise VoicedeskError(
                f"MOSS does not speak {voice_options.language!r}. Choose from {', '.join(LANGUAGES)}."
            )
        voice = (
            self._clone(voice_options.sample, cancel)
            if voice_options.sample
            else self._built_in(voice_options.speaker)
        )
        return WatchedStream(_SpeechGenerator(self.moss, voice, cancel), voice_options.rate)

    def _built_in(self, speaker: str) -> Codes:
        for name in self._speakers:
            if speaker.casefold() in ("", name.casefold()):
                return self.moss.layout.voices[name]
        raise VoicedeskError(f"MOSS offers no speaker {speaker!r}. Choose from {', '.join(self._speakers)}.")

    def _clone(self, sample: VoiceSample, cancel: CancelToken) -> Codes:
        if sample.id not in self._clones:
            layout = self.moss.layout
            self._clones[sample.id] = encode(self.moss.folder, layout, _excerpt(sample, layout), cancel)
        return self._clones[sample.id]


class _SpeechGenerator:
    resumes = False

    def __init__(self, moss: Moss, voice: Codes, cancel: CancelToken) -> None:
        self.rate_hz = moss.layout.rate_hz
        self._moss, self._voice, self._cancel = moss, voice, cancel
        self._pause = np.zeros(0, np.float32)

    def generate(self, text: str, attempt: Attempt) -> Iterator[Samples]:
        moss = self._moss
        if not (pieces := passages(text, lambda piece: len(moss.tokens(piece)))):
            raise VoicedeskError(f"There is nothing to pronounce in {text[:40]!r}. Write it in words.")
        # Seeded by the words, so that they sound the same however early they were begun.
        random = np.random.default_rng([zlib.crc32(text.encode()), attempt.index])
        for piece in pieces:
            yield self._pause
            sounded = False
            for samples in moss.speak(self._voice, moss.tokens(piece), random, self._cancel):
                sounded = sounded or not is_silent(samples)
                yield samples
            if not sounded and len(pieces) > 1:  # the sound of the others would hide it from the watchdog
                raise VoiceError("left out a part of its text")
            self._pause = np.zeros(round(_PAUSE_S * self.rate_hz), np.float32)


def _excerpt(sample: VoiceSample, layout: Layout) -> Samples:
    """Returns as much of the recording as the encoder can take, resampled and ending at a quiet moment."""
    if len(sample.samples) < _MIN_SAMPLE_S * sample.rate_hz:
        raise VoicedeskError("The voice's recording is too short. Make the voice from a longer one.")
    samples = np.asarray(soxr.resample(sample.samples, sample.rate_hz, layout.rate_hz), np.float32)
    if len(samples) > (most := MAX_CLONE_FRAMES * layout.frame_samples):
        levels = samples[:most].reshape(MAX_CLONE_FRAMES, -1)[-_FRAMES_TO_END_IN:].std(axis=1)
        samples = samples[: most - int(levels[::-1].argmin()) * layout.frame_samples]
    if not np.isfinite(samples).all() or samples.std() < _SILENT:
        raise VoicedeskError("The voice's recording is silent or damaged. Make the voice from another.")
    return samples
