"""The two ways in which a row draws on earlier ones. Values are [1, rows, channels]."""

import numpy as np

from voicedesk.engines.drama3.config import Attention, DeltaNet
from voicedesk.runtime.blocks import linear, rms_norm, split
from voicedesk.runtime.graph import ABSENT, Graph, Value
from voicedesk.runtime.kv_cache import KVCache

_UNIT_EPSILON = 1e-6


def add_and_norm(graph: Graph, x: Value, change: Value, name: str, epsilon: float) -> tuple[Value, Value]:
    """The sum, and its norm, in one node."""
    normed, _, _, total = graph.op_with_outputs(
        4, "ms.SkipSimplifiedLayerNormalization", x, change, graph.weight(f"{name}.weight"), epsilon=epsilon
    )
    return total, normed


class GatedAttention:
    """Adds layers to a graph, each with a cache of its own."""

    def __init__(self, graph: Graph, sizes: Attention, epsilon: float, capacity: int, length: Value) -> None:
        self._sizes, self._epsilon = sizes, epsilon
        self._cache = KVCache(
            graph, sizes.shape, capacity, sizes.frequencies, interleaved=sizes.interleaved, length=length
        )

    def __call__(self, graph: Graph, x: Value, name: str) -> Value:
        def norm_heads(x: Value, norm: str) -> Value:
            by_head = graph.reshape(x, 0, 0, -1, self._sizes.shape.head_size)
            return graph.reshape(rms_norm(graph, by_head, f"{name}.{norm}", self._epsilon), 0, 0, -1)

        query, gate, key, value = split(graph, linear(graph, x, f"{name}.in"), *self._sizes.widths)
        attended = self._cache.attend(graph, norm_heads(query, "q_norm"), norm_heads(key, "k_norm"), value)
        return linear(graph, graph.op("Mul", attended, graph.op("Sigmoid", gate)), f"{name}.out")


def delta_net(graph: Graph, x: Value, name: str, net: DeltaNet, epsilon: float) -> Value:
    """Each head keeps a matrix from keys to values, which every row lets fade and then corrects."""
    sizes = sum(net.widths), net.widths[-1], net.value_heads, net.value_heads
    mixed, gate, fading, correcting = split(graph, linear(graph, x, f"{name}.in"), *sizes)
    query, key, value = split(graph, _convolved(graph, mixed, name, net), *net.widths)
    rates = graph.op_with_outputs(
        2,
        "ms.LinearAttentionGate",
        *(fading, graph.weight(f"{name}.decay_bias"), graph.weight(f"{name}.decay_scale"), correcting),
    )
    memory = graph.recurrent((1, net.value_heads, net.key_size, net.value_size))
    recalled, updated = graph.op_with_outputs(
        2,
        "ms.LinearAttention",
        *(
            _unit_heads(graph, query, net.key_size),
            _unit_heads(graph, key, net.key_size),
            value,
            memory,
            *rates,
        ),
        update_rule="gated_delta",
        q_num_heads=net.key_heads,
        kv_num_heads=net.value_heads,
        scale=net.key_size**-0.5,
    )
    graph.update_state(memory, updated)
    gated = graph.op("ms.GatedRMSNorm", recalled, graph.weight(f"{name}.gain"), gate, epsilon=epsilon)
    return linear(graph, gated, f"{name}.out")


def _convolved(graph: Graph, x: Value, name: str, net: DeltaNet) -> Value:
    recent = graph.recurrent((1, net.kernel - 1, sum(net.widths)))
    result, updated = graph.op_with_outputs(
        2,
        "ms.CausalConvWithState",
        *(x, graph.weight(f"{name}.convolution"), ABSENT, recent),
        activation="silu",
        channels_last=1,
    )
    graph.update_state(recent, updated)
    return result


def _unit_heads(graph: Graph, x: Value, size: int) -> Value:
    """A length is a root mean square times the root of the size."""
    gain = graph.constant(np.full(size, size**-0.5, np.float32))
    by_head = graph.reshape(x, 0, 0, -1, size)
    normed = graph.op("SimplifiedLayerNormalization", by_head, gain, epsilon=_UNIT_EPSILON / size)
    return graph.reshape(normed, 0, 0, -1)
