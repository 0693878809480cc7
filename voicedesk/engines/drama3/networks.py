"""What `Drama3` needs of the backbone and the tower, and how their ONNX graphs provide it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tts_watchdog import VoiceError
from voicedesk.engines.drama3.backbone import Backbone
from voicedesk.engines.drama3.config import Config
from voicedesk.engines.drama3.sampling import FIRST_CODE_DRAWS, UNKNOWN, Codes, sample_first_code
from voicedesk.engines.drama3.tower import Tower
from voicedesk.runtime.backends import Backend
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Recurrent
from voicedesk.runtime.weights import Weights


@dataclass(frozen=True)
class Embedded:
    """The rows from position `start` on."""

    start: int
    rows: Floats
    detail: Floats
    """The codes of each row that the backbone does not see, embedded for the tower."""


class Networks(Protocol):
    @property
    def run_lengths(self) -> Collection[int]:
        """The numbers of rows that `score` takes."""

    @property
    def state(self) -> Recurrent:
        """The DeltaNets' state."""

    def score(self, embedded: Embedded, following: Codes, cancel: CancelToken) -> tuple[Floats, Floats]:
        """Returns the logits of each `following` row's first code, and of its other codes.

        Where a following row is text, its codes are the book's size.
        """

    def generate(
        self, embedded: Embedded, recent: Collection[int], draws: Floats, cancel: CancelToken
    ) -> Codes | None:
        """Samples the frame after one row, or returns None at the end of the speech."""


class GraphNetworks:
    """`Networks` as two graphs, between which the host samples the first code."""

    def __init__(self, config: Config, weights: Weights, backend: Backend, capacity: int) -> None:
        self._config = config
        self.backbone = Backbone(config, weights, backend, capacity)
        self.tower = Tower(config, weights, backend, capacity)
        self.run_lengths, self.state = self.backbone.sessions.keys(), self.backbone.state

    def score(self, embedded: Embedded, following: Codes, cancel: CancelToken) -> tuple[Floats, Floats]:
        hidden, first = self.backbone.read(embedded.rows, embedded.start, cancel)
        draws = np.zeros((len(hidden), self._config.books - 1), np.float32)
        _, others = self.tower.read(hidden, embedded.detail, following, draws, embedded.start, cancel)
        return _finite(first), _finite(others)

    def generate(
        self, embedded: Embedded, recent: Collection[int], draws: Floats, cancel: CancelToken
    ) -> Codes | None:
        hidden, logits = self.backbone.read(embedded.rows, embedded.start, cancel)
        if (first := sample_first_code(_finite(logits[0]), recent, draws)) == self._config.book_size:
            return None
        codes = np.array([[first, *[UNKNOWN] * (self._config.books - 1)]], np.int32)
        draws = draws[None, FIRST_CODE_DRAWS:]
        codes[:, 1:], logits = self.tower.read(hidden, embedded.detail, codes, draws, embedded.start, cancel)
        _finite(logits)
        return codes.ravel()


def _finite(logits: Floats) -> Floats:
    if not np.isfinite(logits).all():
        raise VoiceError("computed invalid numbers")
    return logits
