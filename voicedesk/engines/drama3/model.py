"""The backbone and the tower together: rows in, frames of codes out."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tts_watchdog import VoiceError
from voicedesk.engines.drama3.backbone import Backbone
from voicedesk.engines.drama3.config import Config
from voicedesk.engines.drama3.prompt import Rows
from voicedesk.engines.drama3.tower import UNKNOWN, Codes, Tower
from voicedesk.runtime.backends import Backend
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Snapshot
from voicedesk.runtime.sampling import NucleusSampler
from voicedesk.runtime.weights import Weights

CAPACITY = 2304
"""The context length in rows: a 30 s reference with its transcript, a piece of text, and 45 s of speech."""
_RECENT_ROWS = 16
_RESAMPLER = NucleusSampler(temperature=1, top_p=0.95, top_k=30)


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
        self.backbone = Backbone(config, weights, backend, capacity)
        self.tower = Tower(config, weights, backend, capacity)
        self._position = 0
        if (
            backend.graph_capture
        ):  # a first run compiles and captures the graph, which no sentence should wait for
            for count in self.backbone.sessions:
                self.score(np.zeros((count + 1, 1 + config.books), np.int32), CancelToken())
            self.reset()

    def reset(self) -> None:
        self._position = 0
        self.backbone.state.reset()

    def save(self) -> SavedState:
        return SavedState(self._position, self.backbone.state.save())

    def restore(self, saved: SavedState) -> None:
        self._position = saved.position
        self.backbone.state.restore(saved.delta_nets)

    def read(self, rows: Rows, cancel: CancelToken) -> Iterator[tuple[Floats, Floats]]:
        """Prefills all but the last row, which the tower only looks ahead to. Yields each run's `score`."""
        while len(rows) > 1:
            count = max(count for count in self.backbone.sessions if count < len(rows))
            yield self.score(rows[: count + 1], cancel)
            rows = rows[count:]

    def score(self, rows: Rows, cancel: CancelToken) -> tuple[Floats, Floats]:
        """Runs one batch of `read`. Returns the logits of each following row's first code and other codes."""
        hidden, logits = self._read_backbone(rows[:-1], cancel)
        following = np.where(self.config.is_audio(rows[1:, :1]), rows[1:, 1:], self.config.book_size)
        draws = np.zeros((len(hidden), self.config.books - 1), np.float32)
        return logits, self._read_tower(rows[:-1], hidden, following, draws, cancel)[1]

    def frames(self, prompt: Rows, random: np.random.Generator, cancel: CancelToken) -> Iterator[Codes]:
        """Yields frames after a `prompt` that has been prefilled, until the model ends its speech."""
        config, row = self.config, prompt[-1:]
        recent = deque(prompt[:, 0] - config.first_audio_token, _RECENT_ROWS)
        while True:
            hidden, logits = self._read_backbone(row, cancel)
            if (first := sample_first_code(logits[0], recent, random)) == config.book_size:
                return
            recent.append(first)
            following = np.array([[first, *[UNKNOWN] * (config.books - 1)]], np.int32)
            draws = random.random((1, config.books - 1), np.float32)
            others, _ = self._read_tower(row, hidden, following, draws, cancel)
            row = np.array([[config.first_audio_token + first, first, *others[0]]], np.int32)
            yield row[0, 1:]

    def _read_backbone(self, rows: Rows, cancel: CancelToken) -> tuple[Floats, Floats]:
        """Runs the backbone.

        It sees only a frame's token, which stands for the first code, and second code.
        """
        if self._position + len(rows) > self.capacity:
            raise VoiceError("ran on past its text")
        tokens = self._tokens[rows[:, 0]].astype(np.float32)
        frames = (tokens + self._codes[1, rows[:, 2]].astype(np.float32)) / math.sqrt(2)
        embedded = np.where(self.config.is_audio(rows[:, :1]), frames, tokens)
        hidden, logits = self.backbone.read(embedded, self._position, cancel)
        return hidden, _finite(logits)

    def _read_tower(
        self, rows: Rows, hidden: Floats, following: Codes, draws: Floats, cancel: CancelToken
    ) -> tuple[Codes, Floats]:
        unseen = self._codes[np.arange(2, self.config.books), rows[:, 3:]].astype(np.float32).sum(axis=1)
        detail = unseen * self.config.is_audio(rows[:, :1])
        codes, logits = self.tower.read(hidden, detail, following, draws, self._position, cancel)
        self._position += len(rows)
        return codes, _finite(logits)


def sample_first_code(logits: Floats, recent: deque[int], random: np.random.Generator) -> int:
    """Samples a frame's first code; the last logit ends the speech.

    A recent code is sampled once more, which breaks loops.
    """
    sampler = NucleusSampler(temperature=1, top_p=0.9, top_k=len(logits))  # a smaller k causes stalls
    code = sampler.pick(logits, random.random())
    return _RESAMPLER.pick(logits, random.random()) if code in recent and code < len(logits) - 1 else code


def _finite(logits: Floats) -> Floats:
    if not np.isfinite(logits).all():
        raise VoiceError("computed invalid numbers")
    return logits
