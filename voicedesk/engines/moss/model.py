"""Generation: from tokens and a voice to frames, and from frames to audio."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tts_watchdog import VoiceError
from voicedesk.engines.moss.install import TOKENIZER_FILE, read_forms, shortfalls
from voicedesk.engines.moss.layout import Codes, Layout
from voicedesk.engines.moss.published import PublishedBackbone, PublishedCodec, PublishedLocalTransformer
from voicedesk.engines.moss.rebuilt import Backbone, Codec, LocalTransformer
from voicedesk.runtime.backends import CPU, Backend

_log = logging.getLogger(__name__)

_BLOCKS = {0: 1, 8: 2, 16: 4, 32: 8}
"""The codec's batch size from each frame count on. Larger batches are cheaper, once audio is buffered."""
_PRIMING_FRAMES = 8


@dataclass(frozen=True)
class Stream:
    """The parts that hold state while one passage is generated."""

    backbone: Backbone | PublishedBackbone
    codec: Codec | PublishedCodec


class Moss:
    """The loaded model, with each part in the form that was installed: rebuilt or as published."""

    def __init__(self, folder: Path, backend: Backend = CPU) -> None:
        self.folder, self.layout = folder, Layout(folder)
        self._tokenizer = Tokenizer.from_file(folder / TOKENIZER_FILE).compile()
        forms, layout = read_forms(folder), self.layout
        for shortfall in shortfalls(forms):  # it explains a voice that lags
            _log.warning(shortfall)
        rebuilt = {name for name, form in forms.items() if form.rebuilt}
        self.frames = (
            LocalTransformer(folder / "frames", layout, backend)
            if "frames" in rebuilt
            else PublishedLocalTransformer(folder, layout)
        )
        self._first = Stream(
            Backbone(folder / "backbone", layout, backend)
            if "backbone" in rebuilt
            else PublishedBackbone(folder, layout),
            Codec(folder / "codec", layout, backend)
            if "codec" in rebuilt
            else PublishedCodec(folder, layout),
        )
        self._idle = [self._first]

    def tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    @contextmanager
    def stream(self) -> Iterator[Stream]:
        """Lends the last stream used, which may have the voice cached. Passages that overlap get one each."""
        stream = (
            self._idle.pop() if self._idle else Stream(self._first.backbone.fork(), self._first.codec.fork())
        )
        try:
            yield stream
        finally:
            self._idle.append(stream)

    def speak(
        self,
        voice: Codes,
        tokens: list[int],
        random: np.random.Generator,
        cancel: CancelToken,
        said: list[Codes] | None = None,
    ) -> Iterator[Samples]:
        """Synthesises a passage. It yields after every frame, with or without audio.

        It goes on from the frames in `said`, and appends each new one to it.
        """
        said = [] if said is None else said
        with self.stream() as stream:
            stream.codec.reset()
            if said:  # so that the last sound dies away as it would have
                stream.codec.decode(np.stack(said[-_PRIMING_FRAMES:]), cancel)
            waiting, block = [], 1
            for count, frame in enumerate(self.generate(stream, voice, tokens, random, cancel, tuple(said))):
                said.append(frame)
                waiting.append(frame)
                if len(waiting) == (block := _BLOCKS.get(count, block)):
                    yield stream.codec.decode(np.stack(waiting), cancel)
                    waiting.clear()
                else:
                    yield np.zeros(0, np.float32)
            if waiting:
                yield stream.codec.decode(np.stack(waiting), cancel)

    def generate(
        self,
        stream: Stream,
        voice: Codes,
        tokens: list[int],
        random: np.random.Generator,
        cancel: CancelToken,
        said: Sequence[Codes] = (),
    ) -> Iterator[Codes]:
        """Yields the frames that follow those `said`, until the model ends its speech."""
        layout = self.layout
        request = np.vstack([layout.request_rows(tokens), *map(layout.speech_row, said)])
        hidden = stream.backbone.begin(layout.voice_rows(voice), request, cancel)
        seen = np.zeros((layout.codebooks, layout.codes), np.int32)
        for earlier in said:
            seen[np.arange(layout.codebooks), earlier] = 1
        for _ in range(len(said), layout.max_frames):
            if not np.isfinite(hidden).all():
                raise VoiceError("computed invalid numbers")
            draws = random.random(1 + layout.codebooks).astype(np.float32)
            if (frame := self.frames.sample(hidden, seen, draws, cancel)) is None:
                return
            yield frame
            seen[np.arange(layout.codebooks), frame] = 1
            hidden = stream.backbone.step(layout.speech_row(frame), cancel)
        raise VoiceError("ran on past its text")
