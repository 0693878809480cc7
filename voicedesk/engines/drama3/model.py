"""The backbone and the tower together: rows in, frames of codes out."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tts_watchdog import VoiceError
from voicedesk.engines.drama3.config import Config
from voicedesk.engines.drama3.cuda import CudaNetworks
from voicedesk.engines.drama3.networks import Embedded, GraphNetworks, Networks
from voicedesk.engines.drama3.prompt import Rows
from voicedesk.engines.drama3.sampling import RECENT_FRAMES, Codes
from voicedesk.runtime.backends import Backend
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Snapshot
from voicedesk.runtime.weights import Weights

CAPACITY = 2304
"""The context length in rows: a 30 s reference with its transcript, a piece of text, and 45 s of speech."""


@dataclass(frozen=True)
class SavedState:
    """A saved position and DeltaNet state.

    Restoring an earlier one invalidates it, since the KV caches keep only one history.
    """

    position: int
    delta_nets: Snapshot


class Drama3:
    """The language model: it reads prompt rows and generates frames of codes."""

    def __init__(self, config: Config, weights: Weights, backend: Backend, capacity: int = CAPACITY) -> None:
        self.config, self.capacity = config, capacity
        self._tokens, self._codes = weights.mapped("tokens"), weights.mapped("codes")
        networks = CudaNetworks if backend.has_kernels else GraphNetworks
        self.networks: Networks = networks(config, weights, backend, capacity)
        self._position = 0
        if backend.graph_capture:  # a first run captures the graph, which no sentence should wait for
            for count in self.networks.run_lengths:
                self.score(np.zeros((count + 1, 1 + config.books), np.int32), CancelToken())
            self.reset()

    def reset(self) -> None:
        self._position = 0
        self.networks.state.reset()

    def save(self) -> SavedState:
        return SavedState(self._position, self.networks.state.save())

    def restore(self, saved: SavedState) -> None:
        self._position = saved.position
        self.networks.state.restore(saved.delta_nets)

    def read(self, rows: Rows, cancel: CancelToken) -> Iterator[tuple[Floats, Floats]]:
        """Prefills all but the last row, which the tower only looks ahead to. Yields each run's `score`."""
        while len(rows) > 1:
            count = max(count for count in self.networks.run_lengths if count < len(rows))
            yield self.score(rows[: count + 1], cancel)
            rows = rows[count:]

    def score(self, rows: Rows, cancel: CancelToken) -> tuple[Floats, Floats]:
        """Runs one batch of `read`. Returns the logits of each following row's first code and other codes."""
        following = np.where(self.config.is_audio(rows[1:, :1]), rows[1:, 1:], self.config.book_size)
        logits = self.networks.score(self._embed(rows[:-1]), following, cancel)
        self._position += len(following)
        return logits

    def frames(self, prompt: Rows, random: np.random.Generator, cancel: CancelToken) -> Iterator[Codes]:
        """Yields frames after a `prompt` that has been prefilled, until the model ends its speech."""
        config, row = self.config, prompt[-1:]
        recent = deque(prompt[config.is_audio(prompt[:, 0]), 1], RECENT_FRAMES)
        while True:
            draws = random.random(1 + config.books, np.float32)
            if (codes := self.networks.generate(self._embed(row), recent, draws, cancel)) is None:
                return
            self._position += 1
            recent.append(codes[0])
            row = np.array([[config.first_audio_token + codes[0], *codes]], np.int32)
            yield row[0, 1:]

    def _embed(self, rows: Rows) -> Embedded:
        """The backbone sees only a frame's token, which stands for the first code, and its second code."""
        if self._position + len(rows) > self.capacity:
            raise VoiceError("ran on past its text")
        is_audio, tokens = self.config.is_audio(rows[:, :1]), self._tokens[rows[:, 0]].astype(np.float32)
        frames = (tokens + self._codes[1, rows[:, 2]].astype(np.float32)) / math.sqrt(2)
        unseen = self._codes[np.arange(2, self.config.books), rows[:, 3:]].astype(np.float32).sum(axis=1)
        return Embedded(self._position, np.where(is_audio, frames, tokens), unseen * is_audio)
