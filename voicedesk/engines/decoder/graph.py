"""The transformer as an ONNX graph."""

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.decoder.config import Config
from voicedesk.engines.decoder.layers import layers
from voicedesk.runtime.backends import Backend
from voicedesk.runtime.blocks import linear, rms_norm
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Workload
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.kv_cache import KVCache
from voicedesk.runtime.weights import Weights


class GraphTransformer:
    """The layers and the head, with a KV cache for `context` positions."""

    def __init__(self, config: Config, weights: Weights, backend: Backend, context: int) -> None:
        graph = Graph(weights, backend)
        self._vocabulary = config.vocabulary
        self._cache = KVCache(graph, config.attention, context, config.rotary_frequencies)
        x = graph.input("embeddings", np.float32, [1, "new", config.width])
        x = layers(graph, x, "model.layers", config, self._cache)
        # The head is the largest matrix, so it sees only the positions that are asked for.
        predicting = graph.input("predicting", np.int32, ["predictions"])
        states = graph.op("Gather", rms_norm(graph, x, "model.norm", config.norm_epsilon), predicting, axis=1)
        logits = linear(graph, states, "embedding" if config.tied_head else "head")
        graph.output("both", graph.op("Concat", logits, states, axis=2))  # each output is a wait for a GPU
        self.session = graph.session(Workload.STEPS)
        # The CPU's 4-bit kernels take rows in pairs, and round a row that is left over differently.
        has_four_bits = any(each.bits == 4 for each in weights.matrices.values())
        self._needs_even_runs = has_four_bits and not backend.is_accelerator

    def run(
        self, embeddings: Floats, start: int, predictions: int, cancel: CancelToken
    ) -> tuple[Floats, Floats]:
        """Returns the logits and hidden states of the last rows. The first row is at position `start`."""
        count = len(embeddings)
        if self._needs_even_runs and count % 2 and start + count < self._cache.capacity:
            embeddings = np.vstack([embeddings, embeddings[-1:]])
        inputs = {
            "embeddings": embeddings[None],
            "predicting": np.arange(count - predictions, count, dtype=np.int32),
        }
        inputs |= self._cache.inputs(start + len(embeddings))
        (both,) = self.session.run(inputs, cancel, static_shapes=count == 1)
        logits, states = np.hsplit(both[0], [self._vocabulary])
        return logits, states.copy()  # a view would keep the logits alive
