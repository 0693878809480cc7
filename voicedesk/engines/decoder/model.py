"""The transformer: tokens in, logits out, with a cache of the tokens that it has read."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.decoder.config import Config
from voicedesk.engines.decoder.layers import layers
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.blocks import embedding, linear, rms_norm
from voicedesk.runtime.cache import AttentionCache
from voicedesk.runtime.checkpoint import Floats
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.session import Workload
from voicedesk.runtime.weights import Weights


class Decoder:
    def __init__(self, folder: Path, context: int, backend: Backend = CPU) -> None:
        self.context, self.tokens_per_step = context, backend.tokens_per_step
        config, graph = Config.read(folder), Graph(Weights(folder), backend)
        self._cache = AttentionCache(graph, config.attention, context, config.rotary_frequencies)
        _build(config, graph, self._cache)
        self.session = graph.session(Workload.STEPS)
        self._cached: list[int] = []

    def cached(self, tokens: Sequence[int]) -> int:
        """How many of the leading tokens need not be read again."""
        return common_length(self._cached, tokens)

    def forget(self) -> None:
        self._cached.clear()

    def read(
        self, tokens: Sequence[int], cancel: CancelToken, *, predictions: int = 1, at_least: int = 1
    ) -> Floats:
        """Brings the cache to `tokens`, and returns the logits that follow each of the last few.

        Cached tokens are read again if that is what it takes to read `at_least` so many.
        """
        start = max(0, min(self.cached(tokens), len(tokens) - max(predictions, at_least)))
        del self._cached[start:]  # first, since a cancelled run has already overwritten some layers
        count = len(tokens) - start
        inputs = {
            "tokens": np.array([tokens[start:]], np.int32),
            "predicting": np.arange(count - predictions, count, dtype=np.int32),
        }
        (logits,) = self.session.run(inputs | self._cache.inputs(len(tokens)), cancel, routine=count == 1)
        self._cached += tokens[start:]
        result: Floats = logits[0]
        return result


def common_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (one, other) in pairs if one != other), min(len(first), len(second)))


def _build(config: Config, graph: Graph, cache: AttentionCache) -> None:
    x = embedding(graph, graph.input("tokens", np.int32, [1, "new"]), "embedding")
    x = layers(graph, x, "model.layers", config, cache)
    # The head is the largest matrix, so it sees only the positions that are asked for.
    predicting = graph.input("predicting", np.int32, ["predictions"])
    x = graph.op("Gather", rms_norm(graph, x, "model.norm", config.norm_epsilon), predicting, axis=1)
    graph.output("logits", linear(graph, x, "embedding" if config.tied_head else "head"))
