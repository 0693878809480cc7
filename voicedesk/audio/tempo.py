"""Making speech faster or slower at the same pitch, for voices that have no such control."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from voicedesk.audio import Samples

NOTHING: Samples = np.zeros(0, np.float32)


class Tempo:
    """Time-stretches one stream of audio, to `rate` times its speed.

    A few hundredths of a second stay buffered until `finish`.
    """

    def __init__(self, rate: float, rate_hz: int) -> None:
        self.rate_hz, self._graph = rate_hz, None
        if rate != 1:
            import av.filter  # slow to load, and seldom needed

            self._graph = graph = av.filter.Graph()
            source = graph.add_abuffer(sample_rate=rate_hz, format="flt", layout="mono")
            graph.link_nodes(source, graph.add("atempo", str(rate)), graph.add("abuffersink")).configure()

    def push(self, samples: Samples) -> Samples:
        if self._graph is None or not len(samples):
            return samples
        import av

        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples[None]), "flt", "mono")
        frame.sample_rate = self.rate_hz
        self._graph.push(frame)
        return np.concatenate([NOTHING, *self._ready()])

    def finish(self) -> Samples:
        if self._graph is not None:
            self._graph.push(None)
        return np.concatenate([NOTHING, *self._ready()])

    def _ready(self) -> Iterator[Samples]:
        with suppress(BlockingIOError, EOFError):
            while self._graph is not None:
                yield np.asarray(self._graph.pull().to_ndarray()[0], np.float32)
