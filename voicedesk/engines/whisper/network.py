"""Whisper's two graphs: the encoder, which runs once per clip, and the decoder, which runs once per token."""

from dataclasses import dataclass

import numpy as np

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.engines.whisper.config import Config
from voicedesk.engines.whisper.encoder import add_encoder, encoder_inputs
from voicedesk.engines.whisper.layers import feed_forward
from voicedesk.runtime.backends import Backend
from voicedesk.runtime.blocks import embedding, layer_norm, linear, split
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Workload
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.kv_cache import KVCache
from voicedesk.runtime.weights import Weights


@dataclass(frozen=True)
class Prediction:
    """The decoder's output at one position."""

    logits: Floats
    attention: Floats
    """The cross-attention weights for the next token, [alignment heads, frames]."""


class Network:
    """The encoder's and the decoder's sessions."""

    def __init__(self, config: Config, weights: Weights, backend: Backend) -> None:
        self._config = config
        self.encoder = _encoder(config, Graph(weights, backend)).session(Workload.CLIPS)
        builder = _DecoderBuilder(config, Graph(weights, backend))
        self._cache, self._held = builder.cache, builder.held
        self.decoder = builder.graph.session(Workload.STEPS)

    def encode(self, clip: Samples, cancel: CancelToken) -> None:
        """Encodes the clip, and stores each layer's cross-attention keys and values in the decoder."""
        encoded = self.encoder.run(encoder_inputs(clip, self._config.encoder), cancel)
        for name, array in zip(self._held, encoded, strict=True):
            self.decoder.state.write(name, array)

    def step(self, token: int, position: int, cancel: CancelToken) -> Prediction:
        """Runs the decoder on `token` at `position`. Cached positions after it are discarded."""
        inputs = {"token": np.array([[token]], np.int32), "position": np.array([position], np.int32)}
        logits, attention = self.decoder.run(
            inputs | self._cache.inputs(position + 1), cancel, static_shapes=True
        )
        return Prediction(logits[0, 0], attention[:, 0])


def _encoder(config: Config, graph: Graph) -> Graph:
    encoded = add_encoder(graph, config.encoder)
    for layer in range(config.layers):
        both = linear(graph, encoded, f"decoder.{layer}.cross.kv")
        keys, values = (
            graph.reshape(part, -1, config.attention.heads, config.attention.head_size)
            for part in split(graph, both, config.width, config.width)
        )
        graph.output(f"keys{layer}", graph.transpose(keys, 1, 2, 0))
        graph.output(f"values{layer}", graph.transpose(values, 1, 0, 2))
    return graph


class _DecoderBuilder:
    def __init__(self, config: Config, graph: Graph) -> None:
        self.config, self.graph = config, graph
        self.cache = KVCache(graph, config.attention, config.positions, None)
        self.held: list[Value] = []
        self.attention: list[Value] = []
        token = embedding(graph, graph.input("token", np.int32, [1, 1]), "decoder.embedding")
        position = graph.op(
            "Gather", graph.weight("decoder.positions"), graph.input("position", np.int32, [1])
        )
        x = graph.op("Add", token, position)
        for layer in range(config.layers):
            for part, block in (("attention", self.self_attention), ("cross", self.cross_attention)):
                name = f"decoder.{layer}.{part}"
                attended = block(layer_norm(graph, x, f"{name}.norm"), name)
                x = graph.op("Add", x, linear(graph, attended, f"{name}.out"))
            x = graph.op("Add", x, feed_forward(graph, x, f"decoder.{layer}.mlp"))
        graph.output("logits", linear(graph, layer_norm(graph, x, "decoder.norm"), "decoder.embedding"))
        aligned = [
            graph.op("Gather", self.attention[layer], graph.integers(head))
            for layer, head in config.alignment_heads
        ]
        graph.output("attention", graph.op("Concat", *aligned, axis=0))

    def self_attention(self, x: Value, name: str) -> Value:
        return self.cache.attend(self.graph, linear(self.graph, x, f"{name}.qkv"))

    def cross_attention(self, x: Value, name: str) -> Value:
        """Adds unfused cross-attention: word times come from its weights, which the fused operator hides."""
        graph, frames = self.graph, self.config.encoder.frames
        heads, size = self.config.attention.heads, self.config.attention.head_size
        keys = graph.held(f"{name}.keys", (heads, size, frames))
        values = graph.held(f"{name}.values", (heads, frames, size))
        self.held += [keys, values]
        query = graph.reshape(linear(graph, x, f"{name}.query"), heads, 1, size)
        scaled = graph.op("Mul", query, graph.constant(np.array(size**-0.5, np.float32)))
        self.attention.append(graph.op("Softmax", graph.op("MatMul", scaled, keys)))
        return graph.reshape(graph.op("MatMul", self.attention[-1], values), 1, 1, -1)
