"""The transformer: a prompt in, predictions out, with a KV cache of the positions that it has read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.decoder.config import Config
from voicedesk.engines.decoder.cuda import CudaTransformer
from voicedesk.engines.decoder.graph import GraphTransformer
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.blocks import embedding
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Session, Workload
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.weights import Weights

_URGENT_STEPS_IN_ONE = 8
_WARM_UP_LENGTHS = (64, 30, 4, 2)


@dataclass(frozen=True, eq=False)
class Vector:
    """An input embedding in place of a token. It equals only itself, which caches can check quickly."""

    values: Floats


Prompt = Sequence[int | Vector]


@dataclass(frozen=True)
class Prediction:
    """The decoder's outputs, each with a row for every position that was asked for."""

    logits: Floats
    states: Floats
    """The hidden states, after the last norm."""


class Decoder:
    """A decoder-only transformer that reuses the KV cache for a prompt's common prefix."""

    def __init__(
        self, folder: Path, context: int, backend: Backend = CPU, config: Config | None = None
    ) -> None:
        """`config` is for a model whose config.json describes more than its decoder."""
        self.context, self.tokens_per_step = context, backend.tokens_per_step
        self.tokens_per_urgent_step = self.tokens_per_step * (
            _URGENT_STEPS_IN_ONE if backend.is_accelerator else 1
        )
        """The prefill's chunk size while someone waits. A GPU is much faster with large chunks."""
        self.is_on_cpu = not backend.is_accelerator
        config, weights = config or Config.read(folder), Weights(folder)
        transformer = CudaTransformer if backend.has_kernels else GraphTransformer
        self.transformer = transformer(config, weights, backend, context)
        self._embedding_table = _embedding_table(Graph(weights))
        self._cached: list[int | Vector] = []
        self._compiles = backend.compiles

    def compile_kernels(self) -> None:
        """Warms up a backend that compiles kernels by input length, which can take it seconds."""
        for count in _WARM_UP_LENGTHS if self._compiles else ():
            self.read([0] * min(count, self.context), CancelToken())
            self.forget()

    def cached(self, prompt: Prompt) -> int:
        """Returns the length of the prompt's prefix that is in the KV cache."""
        return common_length(self._cached, prompt)

    def forget(self) -> None:
        self._cached.clear()

    def predict(
        self, prompt: Prompt, cancel: CancelToken, *, predictions: int = 1, at_least: int = 1
    ) -> Prediction:
        """Brings the KV cache to `prompt`, and predicts what follows each of its last few positions.

        Cached positions are read again if that is what it takes to read `at_least` so many.
        """
        start = max(0, min(self.cached(prompt), len(prompt) - max(predictions, at_least)))
        del self._cached[start:]  # first, since a cancelled run has already overwritten some layers
        logits, states = self.transformer.run(self._embed(prompt[start:]), start, predictions, cancel)
        self._cached += prompt[start:]
        return Prediction(logits, states)

    def read(self, prompt: Prompt, cancel: CancelToken, *, predictions: int = 1, at_least: int = 1) -> Floats:
        """Returns the logits of `predict`."""
        return self.predict(prompt, cancel, predictions=predictions, at_least=at_least).logits

    def _embed(self, prompt: Prompt) -> Floats:
        tokens = [0 if isinstance(each, Vector) else each for each in prompt]
        embeddings: Floats = self._embedding_table.run({"tokens": np.array([tokens], np.int32)})[0][0]
        for position, each in enumerate(prompt):
            if isinstance(each, Vector):
                embeddings[position] = each.values
        return embeddings


def common_length(first: Prompt, second: Prompt) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (one, other) in pairs if one != other), min(len(first), len(second)))


def _embedding_table(graph: Graph) -> Session:
    """Opens the embedding table. It stays on the CPU, where only the rows in use take any memory."""
    graph.output("embeddings", embedding(graph, graph.input("tokens", np.int32, [1, "new"]), "embedding"))
    return graph.session(Workload.TINY)
