"""The multi-token prediction (MTP) tower: a chain of small transformers that adds a frame's other codes.

Every layer has a KV cache along time, over text rows too. At each position the chain is conditioned on the
next row.
"""

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.drama3.config import Config
from voicedesk.engines.drama3.layers import GatedAttention, add_and_norm
from voicedesk.engines.drama3.packed_inputs import pack, unpack
from voicedesk.engines.drama3.sampling import Codes, other_codes_sampler
from voicedesk.runtime.backends import Backend
from voicedesk.runtime.blocks import embedding, gated_mlp, linear, rms_norm
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Workload
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.weights import Weights


class Tower:
    """The whole chain as one graph, which also samples the codes."""

    def __init__(self, config: Config, weights: Weights, backend: Backend, capacity: int) -> None:
        self._config = config
        self._sampler = other_codes_sampler(weights)
        graph = Graph(weights, backend, precise=True)  # its makers report values beyond 65,504
        self._build(graph, capacity)
        self.session = graph.session(Workload.STEPS)

    def read(
        self, hidden: Floats, detail: Floats, following: Codes, draws: Floats, start: int, cancel: CancelToken
    ) -> tuple[Codes, Floats]:
        """Returns the `following` rows' codes after the first, with their logits.

        `detail` embeds the codes of each row that the backbone did not see. Where a following row is text,
        its codes are the book's size. Where all but its first are UNKNOWN, `draws` choose them.
        """
        (result,) = self.session.run(
            pack(start, hidden, detail, following, draws), cancel, static_shapes=True
        )
        codes, logits = np.hsplit(result[0], [draws.shape[1]])
        return codes.astype(np.int32), logits.reshape(*draws.shape, -1)

    def _build(self, graph: Graph, capacity: int) -> None:
        def column(value: Value, index: int) -> Value:
            return graph.op("Gather", value, graph.constant(np.array([index], np.int32)), axis=2)

        def embedded(code: Value, layer: str) -> Value:
            return embedding(graph, graph.reshape(graph.cast(code, np.int32), 1, -1), f"{layer}.embedding")

        config = self._config
        widths = config.width, config.width, config.books, config.books - 1
        state, detail, following, draws, length = unpack(graph, None, *widths)
        self._attention = GatedAttention(
            graph, config.tower_attention, config.tower_epsilon, capacity, length
        )
        unknown = graph.op("Less", column(following, 1), graph.constant(np.zeros(1, np.float32)))
        code, codes, logits = column(following, 0), [], []
        first, *others = config.tower_layers[: config.shared_layers]
        state = self._layer(graph, state, graph.op("Add", embedded(code, first), detail), first)
        for layer in others:
            state = self._layer(graph, state, embedded(code, layer), layer)
        for index, layer in enumerate(config.tower_layers[config.shared_layers :]):
            state = self._layer(graph, state, embedded(code, layer), layer)
            logits.append(linear(graph, state, f"heads.{index}"))
            drawn = self._sampler.pick_in_graph(graph, logits[-1], column(draws, index))
            codes.append(code := graph.op("Where", unknown, drawn, column(following, index + 1)))
        graph.output("result", graph.op("Concat", *codes, *logits, axis=2))

    def _layer(self, graph: Graph, state: Value, embedded: Value, name: str) -> Value:
        epsilon, block = self._config.tower_epsilon, f"{name}.transformer_layer"
        normed = (
            rms_norm(graph, embedded, f"{name}.enorm", epsilon),
            rms_norm(graph, state, f"{name}.hnorm", epsilon),
        )
        x = linear(graph, graph.op("Concat", *normed, axis=2), f"{name}.eh_proj")
        change = self._attention(
            graph, rms_norm(graph, x, f"{block}.attention_norm", epsilon), f"{block}.attention"
        )
        x, inner = add_and_norm(graph, x, change, f"{block}.ffn_norm", epsilon)
        change = gated_mlp(graph, inner, f"{block}.feed_forward")
        return add_and_norm(graph, x, change, f"{name}.final_layernorm", epsilon)[1]
