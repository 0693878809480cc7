"""The audio of one reply, generated while its text is being written."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain, repeat

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.engines.decoder.chat import DecodeStep
from voicedesk.engines.decoder.model import Vector
from voicedesk.engines.omni.generator import UnitGenerator, collapse
from voicedesk.engines.omni.vocoder import Vocoder
from voicedesk.engines.protocols import AudioChunk

_CHUNK_FRAMES = (11, 22, 54)
"""The vocoder's chunk sizes: short for low latency, then longer. Few, since a GPU compiles for each."""


class UnitStream:
    """Vocodes units in chunks.

    The vocoder is not causal, so each chunk waits for its right context, and the joins are exact.
    """

    def __init__(self, vocoder: Vocoder, cancel: CancelToken) -> None:
        self._vocoder, self._cancel = vocoder, cancel
        self._units: list[int] = []
        self._frames: list[int] = []
        self._unit_ends = [0]  # in frames, of those whose durations are settled
        self._vocoded = 0
        self._chunk_sizes = chain(_CHUNK_FRAMES, repeat(_CHUNK_FRAMES[-1]))
        self._chunk_frames = next(self._chunk_sizes)

    @property
    def units(self) -> int:
        return len(self._units)

    def units_vocoded(self) -> int:
        return bisect_right(self._unit_ends, self._vocoded) - 1

    def samples_in(self, units: int) -> int:
        return self._unit_ends[units] * self._vocoder.config.frame_samples

    def push(self, units: Iterable[int]) -> Iterator[Samples]:
        self._units.extend(units)
        self._fix_durations(len(self._units) - self._vocoder.config.context_units)
        while self._vocoded + self._chunk_frames + self._vocoder.config.context_frames <= len(self._frames):
            yield self._next_chunk()

    def finish(self) -> Iterator[Samples]:
        self._fix_durations(len(self._units))
        while self._vocoded < len(self._frames):
            yield self._next_chunk()

    def _fix_durations(self, count: int) -> None:
        settled = len(self._unit_ends) - 1
        if count <= settled:
            return
        start = max(0, settled - self._vocoder.config.context_units)
        durations = self._vocoder.durations(self._units[start:])[settled - start : count - start]
        for unit, duration in zip(self._units[settled:count], durations, strict=True):
            self._frames += [unit] * duration
            self._unit_ends.append(len(self._frames))

    def _next_chunk(self) -> Samples:
        receptive_field, size = self._vocoder.config.context_frames, self._vocoder.config.frame_samples
        start, end = self._vocoded, min(self._vocoded + self._chunk_frames, len(self._frames))
        first = max(0, start - receptive_field)
        sound = self._vocoder.vocode(self._frames[first : end + receptive_field], self._cancel)
        self._vocoded, self._chunk_frames = end, next(self._chunk_sizes)
        return sound[(start - first) * size : (end - first) * size]


class ReplySpeech:
    """Turns one reply's decoding steps into audio.

    It holds all the state, so an interruption just drops it.
    """

    def __init__(self, generator: UnitGenerator, vocoder: Vocoder, cancel: CancelToken) -> None:
        self._generator, self._cancel = generator, cancel
        self._stream, self._rate_hz = UnitStream(vocoder, cancel), vocoder.config.rate_hz
        self._states: list[Vector] = []
        self._last_choice = generator.blank
        self._word_ends: list[int] = []  # in units
        self._words_sent = self._samples_sent = 0

    def stream(self, steps: Iterable[DecodeStep]) -> Iterator[str | AudioChunk]:
        """Yields each step's text, and the audio that it completes."""
        text = ""
        for step in steps:
            yield step.text
            if step.state:
                text += step.text
                units = self._units_of(step.state)
                # A state has seen only the tokens before its own, so a word's last units come with the next.
                self._end_words(len(f"{text}…".split()) - 1, self._stream.units + len(units))
                yield from self._chunks(self._stream.push(units))
        self._end_words(len(text.split()), self._stream.units)
        yield from self._chunks(self._stream.finish())

    def _units_of(self, state: Vector) -> list[int]:
        self._states.append(state)
        choices = self._generator.scores(self._states, self._cancel).argmax(axis=1).tolist()
        units = collapse(choices, self._last_choice, self._generator.blank)
        self._last_choice = choices[-1]
        return units

    def _end_words(self, words: int, at_unit: int) -> None:
        self._word_ends += [at_unit] * (words - len(self._word_ends))

    def _chunks(self, audio: Iterable[Samples]) -> Iterator[AudioChunk]:
        """Splits the audio where words end, so that an interruption knows which were played."""
        for samples in audio:
            for end in self._word_ends[self._words_sent :]:
                if end > self._stream.units_vocoded():
                    break
                cut = self._stream.samples_in(end) - self._samples_sent
                yield self._chunk(samples[:cut], words=1)
                samples = samples[cut:]
            if len(samples):
                yield self._chunk(samples, words=0)

    def _chunk(self, samples: Samples, words: int) -> AudioChunk:
        self._samples_sent += len(samples)
        self._words_sent += words
        return AudioChunk(samples, self._rate_hz, range(self._words_sent - words, self._words_sent))
