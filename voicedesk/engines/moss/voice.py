"""MOSS as a `Voice`: choosing or cloning the speaker, and synthesising a text passage by passage."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import soxr

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tts_watchdog import MIN_WORDS, Attempt, WatchedStream, is_silent, require_sound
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
    resumes = True

    def __init__(self, moss: Moss, voice: Codes, cancel: CancelToken) -> None:
        self.rate_hz = moss.layout.rate_hz
        self._moss, self._voice, self._cancel = moss, voice, cancel
        self._passages: list[str] = []
        """What is left of the text, from the passage that is being spoken."""
        self._frames: list[Codes] = []
        self._voiced_frames = 0
        """How many of that passage's frames come before its trailing silence."""

    def generate(self, text: str, attempt: Attempt) -> Iterator[Samples]:
        if not attempt.kept_samples:
            self._passages = passages(text, lambda passage: len(self._moss.tokens(passage)))
            self._voiced_frames = 0
        if not self._passages:
            raise VoicedeskError(f"There is nothing to pronounce in {text[:40]!r}. Write it in words.")
        random, is_whole = attempt.random(text), not attempt.kept_samples and len(self._passages) == 1
        while True:
            audio = self._speak(self._passages[0], random)
            yield from audio if is_whole or self._voiced_frames else require_sound(audio)
            if len(self._passages) == 1:
                return
            self._passages, self._voiced_frames = self._passages[1:], 0
            yield np.zeros(round(_PAUSE_S * self.rate_hz), np.float32)

    def _speak(self, passage: str, random: np.random.Generator) -> Iterator[Samples]:
        """Yields a passage's audio from after its last voiced frame, since silence leads to more silence."""
        moss, decoded = self._moss, self._voiced_frames
        del self._frames[decoded:]
        for samples in moss.speak(self._voice, moss.tokens(passage), random, self._cancel, self._frames):
            for sound in samples.reshape(-1, moss.layout.frame_samples):
                decoded += 1
                if not is_silent(sound):
                    self._voiced_frames = decoded
            yield samples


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
