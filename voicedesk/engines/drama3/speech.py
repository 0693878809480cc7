"""Synthesis in one voice. The prompt's prefix is prefilled once, and every sentence starts from its state."""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from voicedesk.audio import Samples
from voicedesk.audio.tempo import NOTHING
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tts_watchdog import Attempt, is_silent, require_sound
from voicedesk.engines.drama3.codec import FRAME_SAMPLES, RATE_HZ, CodecDecoder, SavedCodec
from voicedesk.engines.drama3.model import Drama3, SavedState
from voicedesk.engines.drama3.prompt import Prompter, Reference
from voicedesk.engines.drama3.sampling import Codes

_PIECE_BYTES = 300
_FRAMES_PER_CHUNK = 4  # on a GPU the codec takes hardly longer for four than for one


@dataclass(frozen=True)
class _CachedPrefix:
    reference: Reference | None
    model: SavedState
    codec: SavedCodec


@dataclass(frozen=True)
class _Frame:
    piece: int
    codes: Codes
    silent: bool


class Pipeline:
    """The loaded models, with the cached prefix of the last voice that was used."""

    def __init__(self, model: Drama3, prompter: Prompter, codec: CodecDecoder) -> None:
        self.model, self.prompter, self.codec = model, prompter, codec
        self._prefix: _CachedPrefix | None = None

    def open(self, reference: Reference | None, cancel: CancelToken) -> Iterator[Samples]:
        """Prefills the prefix for this reference, unless it is cached. It yields only empty audio."""
        if self._prefix and self._prefix.reference is reference:
            return
        self._prefix = None
        self.model.reset()
        yield from (NOTHING for _ in self.model.read(self.prompter.prefix(reference), cancel))
        self.codec.reset()
        if reference:  # from a fresh codec, the first half second is too loud
            for start in range(0, len(reference.codes), _FRAMES_PER_CHUNK):
                self.codec.decode(reference.codes[start : start + _FRAMES_PER_CHUNK], cancel)
                yield NOTHING
        self._prefix = _CachedPrefix(reference, self.model.save(), self.codec.save())

    def rewind(self, *, codec_too: bool) -> None:
        """Returns the model, and optionally the codec, to the end of the prefix."""
        assert self._prefix
        self.model.restore(self._prefix.model)
        if codec_too:
            self.codec.restore(self._prefix.codec)


class SpeechGenerator:
    """The `Generator` of one utterance.

    `voice` may yield None, to give way, before it yields the reference.
    """

    rate_hz = RATE_HZ
    resumes = True

    def __init__(
        self,
        pipeline: Pipeline,
        voice: Callable[[], Iterator[Reference | None]],
        cancel: CancelToken,
        seed: int = 0,
    ) -> None:
        self._pipeline, self._voice, self._cancel, self._seed = pipeline, voice, cancel, seed
        self._frames: list[_Frame] = []
        self._begun = False

    @property
    def codes(self) -> Codes:
        """The frames of the last text, without its trailing silence."""
        return np.array([frame.codes for frame in _without_trailing_silence(self._frames)], np.int32)

    def generate(self, text: str, attempt: Attempt) -> Iterator[Samples]:
        reference = None
        for reference in self._voice():  # noqa: B007
            yield NOTHING
        yield from self._pipeline.open(reference, self._cancel)
        # Resuming from silence would stall again.
        self._frames = _without_trailing_silence(self._frames[: attempt.kept_samples // FRAME_SAMPLES])
        random = attempt.random(text, self._seed)
        first = self._frames[-1].piece if self._frames else 0
        parts = pieces(text)
        for index in range(first, len(parts)):
            audio, has_sounded = self._speak(index, parts[index], random), self._frames and index == first
            yield from audio if len(parts) == 1 or has_sounded else require_sound(audio)

    def _speak(self, piece: int, text: str, random: np.random.Generator) -> Iterator[Samples]:
        pipeline = self._pipeline
        pipeline.rewind(codec_too=not self._begun)
        self._begun = True
        said = [pipeline.prompter.audio(frame.codes[None]) for frame in self._frames if frame.piece == piece]
        prompt = np.vstack([pipeline.prompter.request(text), *said])
        yield from (NOTHING for _ in pipeline.model.read(prompt, self._cancel))
        waiting: list[Codes] = []
        for codes in without_last_click(pipeline.model.frames(prompt, random, self._cancel)):
            waiting.append(codes)
            if len(waiting) == _FRAMES_PER_CHUNK:
                yield self._decode(piece, waiting)
                waiting = []
        if waiting:
            yield self._decode(piece, waiting)

    def _decode(self, piece: int, frames: list[Codes]) -> Samples:
        samples = self._pipeline.codec.decode(np.array(frames), self._cancel)
        for codes, sound in zip(frames, samples.reshape(len(frames), -1), strict=True):
            self._frames.append(_Frame(piece, codes, is_silent(sound)))
        return samples


def _without_trailing_silence(frames: list[_Frame]) -> list[_Frame]:
    return frames[: max((count for count, frame in enumerate(frames, 1) if not frame.silent), default=0)]


def pieces(text: str) -> list[str]:
    """Splits text into pieces short enough for the context. A phrase seldom needs it."""
    bytes_a_character = len(text.encode(errors="replace")) / len(text)
    characters = len(text) / np.ceil(len(text) * bytes_a_character / _PIECE_BYTES)
    return textwrap.wrap(text, min(int(1.2 * characters), int(_PIECE_BYTES / bytes_a_character)))


def without_last_click(frames: Iterator[Codes]) -> Iterator[Codes]:
    """Drops a final frame whose first code is 0. The model often ends on one, and it sounds as a click."""
    held: list[Codes] = []
    for codes in frames:
        yield from held
        held = [codes] if codes[0] == 0 else []
        if not held:
            yield codes
