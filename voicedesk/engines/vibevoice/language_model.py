"""The language model.

Classifier-free guidance needs two branches, and one pass over the weights serves both.
"""

from collections.abc import Iterator

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.decoder.config import Config
from voicedesk.engines.decoder.layers import layers
from voicedesk.runtime.backends import Backend
from voicedesk.runtime.blocks import rms_norm
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Workload
from voicedesk.runtime.graph import ABSENT, Graph, Value
from voicedesk.runtime.kv_cache import KVCache
from voicedesk.runtime.weights import Weights

NAME = "model.language_model"
ROWS_PER_RUN = 255
"""The prefill batch size. Nothing pre-empts a voice, so it only bounds memory and the wait to cancel."""
_END = np.iinfo(np.int32).max


class LanguageModel:
    """Both guidance branches.

    The positive one reads everything; the negative, only the speech since START.
    """

    def __init__(self, weights: Weights, config: Config, context: int, backend: Backend) -> None:
        self.context = context
        graph = Graph(weights, backend)
        self._branches = _Branches(graph, config, context)
        x = graph.input("embeddings", np.float32, [1, "rows", config.width])
        x = _rows(graph, layers(graph, x, f"{NAME}.layers", config, self._branches), -2, _END)
        graph.output("hidden", rms_norm(graph, x, f"{NAME}.norm", config.norm_epsilon))
        self.session = graph.session(Workload.STEPS)
        self._prefix: Floats | None = None

    def prefill(self, prefix: Floats, passage: Floats, cancel: CancelToken) -> Iterator[None]:
        """Prefills the positive branch. A prefix that is cached from the last prompt is not read again."""
        if self._prefix is None or not np.array_equal(prefix, self._prefix):
            self._prefix = None  # first, since a cancelled run has already overwritten some of it
            yield from self._read(prefix, 0, cancel)
            self._prefix = prefix
        yield from self._read(passage, len(prefix), cancel)

    def step(self, embedding: Floats, positive: int, negative: int, cancel: CancelToken) -> Floats:
        """Gives both branches one embedding, each at its own position. Returns [1, 2, width]."""
        return self._run(embedding[None], positive, negative, cancel, static_shapes=True)

    def _read(self, embeddings: Floats, position: int, cancel: CancelToken) -> Iterator[None]:
        for part in np.array_split(embeddings, -(-len(embeddings) // ROWS_PER_RUN)):
            self._run(part, position, 0, cancel, static_shapes=False)
            position += len(part)
            yield

    def _run(
        self, rows: Floats, positive: int, negative: int, cancel: CancelToken, *, static_shapes: bool
    ) -> Floats:
        inputs = {
            "embeddings": np.vstack([rows, rows[-1]])[None],
            **self._branches.positive.inputs(positive + len(rows)),
            **self._branches.negative.inputs(negative + 1),
        }
        return self.session.run(inputs, cancel, static_shapes=static_shapes)[0]


class _Branches:
    """Attention in which the last row belongs to the negative branch, and the others to the positive."""

    def __init__(self, graph: Graph, config: Config, context: int) -> None:
        self.positive, self.negative = (
            KVCache(graph, config.attention, context, config.rotary_frequencies, name=name)
            for name in ("positive_", "negative_")
        )

    def attend(
        self, graph: Graph, query: Value, key: Value = ABSENT, value: Value = ABSENT, *, rope: bool = True
    ) -> Value:
        attended = [
            cache.attend(
                graph, *(part and _rows(graph, part, *span) for part in (query, key, value)), rope=rope
            )
            for cache, span in ((self.positive, (0, -1)), (self.negative, (-1, _END)))
        ]
        return graph.op("Concat", *attended, axis=1)


def _rows(graph: Graph, x: Value, start: int, end: int) -> Value:
    return graph.op("Slice", x, graph.integers(start), graph.integers(end), graph.integers(1))
