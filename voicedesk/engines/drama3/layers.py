"""The two token mixers: gated attention and Gated DeltaNet. Values are [1, rows, channels]."""

import numpy as np

from voicedesk.engines.drama3.config import Attention, DeltaNet
from voicedesk.runtime.blocks import linear, rms_norm, split
from voicedesk.runtime.graph import ABSENT, Graph, Value
from voicedesk.runtime.kv_cache import KVCache

_UNIT_EPSILON = 1e-6


def add_and_norm(graph: Graph, x: Value, change: Value, name: str, epsilon: float) -> tuple[Value, Value]:
    """Adds a fused residual sum and RMS norm, and returns both."""
    normed, _, _, total = graph.op_with_outputs(
        4, "ms.SkipSimplifiedLayerNormalization", x, change, graph.weight(f"{name}.weight"), epsilon=epsilon
    )
    return total, normed


class GatedAttention:
    """Adds gated attention layers to a graph, each with a KV cache of its own."""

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
    """Adds a Gated DeltaNet. Each head keeps a key-to-value matrix, which every row decays and updates."""
    sizes = sum(net.widths), net.widths[-1], net.value_heads, net.value_heads
    mixed, gate, decay, beta = split(graph, linear(graph, x, f"{name}.in"), *sizes)
    query, key, value = split(graph, _convolved(graph, mixed, name, net), *net.widths)
    rates = graph.op_with_outputs(
        2,
        "ms.LinearAttentionGate",
        *(decay, graph.weight(f"{name}.decay_bias"), graph.weight(f"{name}.decay_scale"), beta),
    )
    memory = graph.recurrent((1, net.value_heads, net.key_size, net.value_size))
    recalled, updated = graph.op_with_outputs(
        2,
        "ms.LinearAttention",
        *(
            _l2_normalised(graph, query, net.key_size),
            _l2_normalised(graph, key, net.key_size),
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


def _l2_normalised(graph: Graph, x: Value, size: int) -> Value:
    """L2-normalises each head, as an RMS norm divided by the root of the head's size."""
    gain = graph.constant(np.full(size, size**-0.5, np.float32))
    by_head = graph.reshape(x, 0, 0, -1, size)
    normed = graph.op("SimplifiedLayerNormalization", by_head, gain, epsilon=_UNIT_EPSILON / size)
    return graph.reshape(normed, 0, 0, -1)
