"""The backbone: prompt rows in, and for each its hidden state and the logits of the next row's first code."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from voicedesk.cancel import CancelToken
from voicedesk.engines.drama3.config import BACKBONE, Config
from voicedesk.engines.drama3.experts import mixture
from voicedesk.engines.drama3.layers import GatedAttention, add_and_norm, delta_net
from voicedesk.engines.drama3.packed_inputs import pack, unpack
from voicedesk.runtime.backends import Backend
from voicedesk.runtime.blocks import linear, rms_norm
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Session, Workload
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.weights import Weights

_FIXED_RUNS = (1, 4, 16)


class Backbone:
    """The backbone's sessions. With graph capture there is one for each fixed number of rows."""

    def __init__(self, config: Config, weights: Weights, backend: Backend, capacity: int) -> None:
        self._config, self._capacity = config, capacity
        self.sessions: dict[int, Session] = {}
        """The sessions, by the number of rows that one run takes."""
        if backend.graph_capture:
            for rows in _FIXED_RUNS:
                graph = self._build(_SharingGraph(weights, backend), rows)
                self.sessions[rows] = graph.session(Workload.STEPS, share_state_with=self.sessions.get(1))
        else:
            session = self._build(Graph(weights, backend), None).session(Workload.STEPS)
            self.sessions = dict.fromkeys(range(1, backend.tokens_per_step + 1), session)
        self.state = self.sessions[1].state

    def read(self, embedded: Floats, start: int, cancel: CancelToken) -> tuple[Floats, Floats]:
        """Runs the rows from position `start` on, and returns their hidden states and logits.

        There is a logit for each first code, and then one for the end of speech.
        """
        (result,) = self.sessions[len(embedded)].run(pack(start, embedded), cancel, static_shapes=True)
        hidden, logits = np.hsplit(result[0], [self._config.width])
        return hidden, logits[:, : self._config.book_size + 1]

    def _build(self, graph: Graph, rows: int | None) -> Graph:
        config, epsilon = self._config, self._config.norm_epsilon
        x, length = unpack(graph, rows, config.width)
        attention = GatedAttention(graph, config.attention, epsilon, self._capacity, length)
        layers = [f"{BACKBONE}.layers.{index}" for index in range(len(config.layer_attends))]
        norms = [*(f"{layer}.input_layernorm" for layer in layers), f"{BACKBONE}.norm"]
        normed = rms_norm(graph, x, norms[0], epsilon)
        for layer, attends, next_norm in zip(layers, config.layer_attends, norms[1:], strict=True):
            if attends:
                change = attention(graph, normed, f"{layer}.self_attn")
            else:
                change = delta_net(graph, normed, f"{layer}.linear_attn", config.delta_net, epsilon)
            x, normed = add_and_norm(graph, x, change, f"{layer}.post_attention_layernorm", epsilon)
            change = mixture(graph, normed, f"{layer}.mlp", config.experts, rows)
            x, normed = add_and_norm(graph, x, change, next_norm, epsilon)
        graph.output("result", graph.op("Concat", normed, linear(graph, normed, "head"), axis=2))
        return graph


class _SharingGraph(Graph):
    """A graph whose weights are inputs that stay on the device, so that several graphs share one copy."""

    def weight(self, name: str, shape: Sequence[int] | None = None, dtype: DTypeLike | None = None) -> Value:
        stored = self.weights.mapped(name)
        array = stored.view(dtype or stored.dtype).reshape(shape or stored.shape)
        return self.held(name, array.shape, array)
