"""Text to sound in one voice. What precedes the text is read once, and every sentence starts from there."""

import textwrap
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from voicedesk.audio import Samples
from voicedesk.audio.tempo import NOTHING
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tts_watchdog import Take, is_silent
from voicedesk.engines.drama3.codec import FRAME_SAMPLES, RATE_HZ, CodecDecoder, SavedCodec
from voicedesk.engines.drama3.model import Bookmark, Drama3
from voicedesk.engines.drama3.prompt import Prompter, Reference
from voicedesk.engines.drama3.tower import Codes

_PIECE_BYTES = 300
_FRAMES_A_CHUNK = 4  # on a GPU the codec takes hardly longer for four than for one


@dataclass(frozen=True)
class _Opening:
    reference: Reference | None
    model: Bookmark
    codec: SavedCodec


@dataclass(frozen=True)
class _Frame:
    piece: int
    codes: Codes
    silent: bool


class Stage:
    """The loaded models. They keep the opening of the last voice that was used."""

    def __init__(self, model: Drama3, prompter: Prompter, codec: CodecDecoder) -> None:
        self.model, self.prompter, self.codec = model, prompter, codec
        self._opening: _Opening | None = None

    def open(self, reference: Reference | None, cancel: CancelToken) -> Iterator[Samples]:
        """Yields no sound."""
        if self._opening and self._opening.reference is reference:
            return
        self._opening = None
        self.model.forget()
        yield from (NOTHING for _ in self.model.read(self.prompter.opening(reference), cancel))
        self.codec.reset()
        if reference:  # from a fresh codec, the first half second is too loud
            for start in range(0, len(reference.codes), _FRAMES_A_CHUNK):
                self.codec.decode(reference.codes[start : start + _FRAMES_A_CHUNK], cancel)
                yield NOTHING
        self._opening = _Opening(reference, self.model.bookmark(), self.codec.save())

    def rewind(self, *, codec_too: bool) -> None:
        assert self._opening
        self.model.return_to(self._opening.model)
        if codec_too:
            self.codec.restore(self._opening.codec)


class Speech:
    """The `Generator` of one utterance. Its `voice` may take steps before it gives the reference."""

    rate_hz = RATE_HZ
    resumes = True

    def __init__(
        self,
        stage: Stage,
        voice: Callable[[], Iterator[Reference | None]],
        cancel: CancelToken,
        seed: int = 0,
    ) -> None:
        self._stage, self._voice, self._cancel, self._seed = stage, voice, cancel, seed
        self._frames: list[_Frame] = []
        self._begun = False

    @property
    def codes(self) -> Codes:
        """Of the last text, up to its last sound."""
        return np.array([frame.codes for frame in _to_last_sound(self._frames)], np.int32)

    def generate(self, text: str, take: Take) -> Iterator[Samples]:
        reference = None
        for reference in self._voice():  # noqa: B007
            yield NOTHING
        yield from self._stage.open(reference, self._cancel)
        # Going on from silence would stall again.
        self._frames = _to_last_sound(self._frames[: take.kept_samples // FRAME_SAMPLES])
        random = np.random.default_rng([self._seed, zlib.crc32(text.encode(errors="replace")), take.attempt])
        first = self._frames[-1].piece if self._frames else 0
        for index, piece in list(enumerate(pieces(text)))[first:]:
            yield from self._speak(index, piece, random)

    def _speak(self, piece: int, text: str, random: np.random.Generator) -> Iterator[Samples]:
        stage = self._stage
        stage.rewind(codec_too=not self._begun)
        self._begun = True
        said = [stage.prompter.audio(frame.codes[None]) for frame in self._frames if frame.piece == piece]
        prompt = np.vstack([stage.prompter.request(text), *said])
        yield from (NOTHING for _ in stage.model.read(prompt, self._cancel))
        waiting: list[Codes] = []
        for codes in without_last_click(stage.model.frames(prompt, random, self._cancel)):
            waiting.append(codes)
            if len(waiting) == _FRAMES_A_CHUNK:
                yield self._sound(piece, waiting)
                waiting = []
        if waiting:
            yield self._sound(piece, waiting)

    def _sound(self, piece: int, frames: list[Codes]) -> Samples:
        samples = self._stage.codec.decode(np.array(frames), self._cancel)
        for codes, sound in zip(frames, samples.reshape(len(frames), -1), strict=True):
            self._frames.append(_Frame(piece, codes, is_silent(sound)))
        return samples


def _to_last_sound(frames: list[_Frame]) -> list[_Frame]:
    return frames[: max((count for count, frame in enumerate(frames, 1) if not frame.silent), default=0)]


def pieces(text: str) -> list[str]:
    """Short enough to be spoken within the context. A phrase is seldom cut."""
    bytes_a_character = len(text.encode(errors="replace")) / len(text)
    characters = len(text) / np.ceil(len(text) * bytes_a_character / _PIECE_BYTES)
    return textwrap.wrap(text, min(int(1.2 * characters), int(_PIECE_BYTES / bytes_a_character)))


def without_last_click(frames: Iterator[Codes]) -> Iterator[Codes]:
    """The model often ends on a frame whose first code is 0, which sounds as a click."""
    held: list[Codes] = []
    for codes in frames:
        yield from held
        held = [codes] if codes[0] == 0 else []
        if not held:
            yield codes
