"""The Llama and Qwen layer, for every model that is built on it."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from voicedesk.engines.decoder.config import Config
from voicedesk.runtime.blocks import gated_mlp, linear, rms_norm, split
from voicedesk.runtime.convert.checkpoint import Checkpoint
from voicedesk.runtime.convert.gptq import Hessian
from voicedesk.runtime.convert.quantise import Precision
from voicedesk.runtime.graph import ABSENT, Graph, Value
from voicedesk.runtime.weights import WeightWriter


class Attention(Protocol):
    """A `KVCache`, or an object that distributes the rows among several."""

    def attend(
        self, graph: Graph, query: Value, key: Value = ABSENT, value: Value = ABSENT, *, rope: bool = True
    ) -> Value: ...


def layers(graph: Graph, x: Value, name: str, config: Config, cache: Attention) -> Value:
    """Adds the transformer layers NAME.0, NAME.1 and so on to the graph, without a final norm."""
    for index in range(config.layers):
        x = layer(graph, x, name, index, config, cache)
    return x


def layer(graph: Graph, x: Value, stack: str, index: int, config: Config, cache: Attention) -> Value:
    name, rope = f"{stack}.{index}", index not in config.layers_without_rope
    normed = rms_norm(graph, x, f"{name}.input_layernorm", config.norm_epsilon)
    attended = cache.attend(
        graph, *_queries_keys_values(graph, normed, f"{name}.self_attn", config), rope=rope
    )
    x = graph.op("Add", x, linear(graph, attended, f"{name}.self_attn.out"))
    normed = rms_norm(graph, x, f"{name}.post_attention_layernorm", config.norm_epsilon)
    return graph.op("Add", x, gated_mlp(graph, normed, f"{name}.mlp"))


def _queries_keys_values(graph: Graph, x: Value, name: str, config: Config) -> list[Value]:
    """Returns the three, or one value that holds them side by side."""

    def norm_heads(x: Value, norm: str) -> Value:
        by_head = graph.reshape(x, 0, 0, -1, config.attention.head_size)
        return graph.reshape(rms_norm(graph, by_head, f"{name}.{norm}", config.norm_epsilon), 0, 0, -1)

    packed = linear(graph, x, f"{name}.qkv")
    if not config.head_norms:
        return [packed]
    query, key, value = split(graph, packed, *config.qkv_widths)
    return [norm_heads(query, "q_norm"), norm_heads(key, "k_norm"), value]


def convert_layer(
    config: Config,
    checkpoint: Checkpoint,
    writer: WeightWriter,
    precision: Precision,
    layer: str,
    hessians: Mapping[str, Hessian] | None = None,
    exceptions: Mapping[str, Precision] | None = None,
) -> None:
    """Converts one layer's weights. Projections of the same input are fused into one matrix.

    `exceptions` names the matrices, such as mlp.down, that have another precision.
    """

    def join(name: str, inputs: int, *, biased: bool = False, **outputs: int) -> None:
        block = f"{layer}.{name.partition('.')[0]}"
        parts = {f"{block}.{part}_proj": size for part, size in outputs.items()}
        shapes = {f"{part}.weight": (size, inputs) for part, size in parts.items()}
        biases = [checkpoint.read(f"{part}.bias", size) for part, size in parts.items() if biased]
        bias = np.hstack(biases) if biases else None
        if blocks := checkpoint.read_blocks(shapes):
            writer.add_blocks(f"{layer}.{name}", blocks, bias)
            return
        matrix = np.vstack([checkpoint.read(part, *shape) for part, shape in shapes.items()])
        hessian = (hessians or {}).get(f"{layer}.{name}")
        writer.add_matrix(f"{layer}.{name}", matrix, (exceptions or {}).get(name, precision), bias, hessian)

    query, key, value = config.qkv_widths
    join("self_attn.qkv", config.width, biased=config.qkv_bias, q=query, k=key, v=value)
    join("self_attn.out", query, o=config.width)
    join("mlp.gate_up", config.width, gate=config.mlp_width, up=config.mlp_width)
    join("mlp.down", config.mlp_width, down=config.width)
    norms = dict.fromkeys(["input_layernorm", "post_attention_layernorm"], config.width)
    if config.head_norms:
        norms |= dict.fromkeys(["self_attn.q_norm", "self_attn.k_norm"], config.attention.head_size)
    for norm, size in norms.items():
        writer.add(f"{layer}.{norm}.weight", checkpoint.read(f"{layer}.{norm}.weight", size))
