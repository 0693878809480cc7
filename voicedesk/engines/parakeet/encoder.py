"""The FastConformer encoder: log-mel frames in, one vector every 80 ms out."""

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.parakeet.config import MAX_FRAMES, Config
from voicedesk.runtime.blocks import convolution, full_attention, layer_norm, linear, silu, split
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Workload
from voicedesk.runtime.graph import Graph, Value

_WARM_UP_LENGTHS = (300, 30, 31, 25, 20)


class Encoder:
    """The encoder's session, which takes one whole clip per run."""

    def __init__(self, config: Config, graph: Graph) -> None:
        self._heads, self._mel_bins, self._compiles = config.heads, config.mel_bins, graph.backend.compiles
        self.session = _Builder(config, graph).graph.session(Workload.CLIPS)

    def compile_kernels(self) -> None:
        """Warms up every kernel variant, so that no real clip waits for one to compile."""
        for frames in _WARM_UP_LENGTHS if self._compiles else ():
            self.encode(np.zeros((frames, self._mel_bins), np.float32), CancelToken())

    def encode(self, features: Floats, cancel: CancelToken) -> Floats:
        """Maps [mel frames, bins] to [frames, predictor width]. One unpadded clip needs no masks."""
        frames = -(-len(features) // 8)
        steps = np.arange(frames, dtype=np.int32)
        columns = frames - 1 - steps[:, None] + steps
        (encoded,) = self.session.run(
            {
                "features": features[None, None],
                "first_distance": np.array([MAX_FRAMES - frames]),
                "end_distance": np.array([MAX_FRAMES + frames - 1]),
                "distance_columns": np.tile(columns, (1, self._heads, 1, 1)),
            },
            cancel,
        )
        result: Floats = encoded[0]
        return result


class _Builder:
    def __init__(self, config: Config, graph: Graph) -> None:
        self.config, self.graph = config, graph
        # The part of the installed positions that this clip spans, and each pair of frames' column in it.
        self.distances = [graph.input(f"{edge}_distance", np.int64, [1]) for edge in ("first", "end")]
        self.columns = graph.input("distance_columns", np.int32, [1, config.heads, "frames", "frames"])
        x = self.subsample(graph.input("features", np.float32, [1, 1, "mel_frames", config.mel_bins]))
        for layer in range(config.layers):
            x = self.layer(x, f"encoder.layers.{layer}")
        graph.output("encoded", linear(graph, x, "encoder_projector"))

    def subsample(self, image: Value) -> Value:
        graph, name = self.graph, "encoder.subsampling"
        x = graph.op("Relu", convolution(graph, image, f"{name}.layers.0", stride=2))
        for index in (2, 5):
            x = convolution(
                graph, x, f"{name}.layers.{index}", stride=2, groups=self.config.subsampling_channels
            )
            x = graph.op("Relu", convolution(graph, x, f"{name}.layers.{index + 1}"))
        per_frame = graph.weights.matrices[f"{name}.linear"].inputs
        return linear(
            graph, graph.reshape(graph.transpose(x, 0, 2, 1, 3), 1, -1, per_frame), f"{name}.linear"
        )

    def layer(self, x: Value, name: str) -> Value:
        for norm, part, block in (
            ("norm_feed_forward1", "feed_forward1", self.feed_forward),
            ("norm_self_att", "self_attn", self.attention),
            ("norm_conv", "conv", self.convolve),
            ("norm_feed_forward2", "feed_forward2", self.feed_forward),
        ):
            x = self.graph.op("Add", x, block(layer_norm(self.graph, x, f"{name}.{norm}"), f"{name}.{part}"))
        return layer_norm(self.graph, x, f"{name}.norm_out")

    def feed_forward(self, x: Value, name: str) -> Value:
        graph = self.graph
        return linear(graph, silu(graph, linear(graph, x, f"{name}.linear1")), f"{name}.linear2")

    def attention(self, x: Value, name: str) -> Value:
        graph, config = self.graph, self.config
        query, key, value = split(graph, linear(graph, x, f"{name}.qkv"), *[config.width] * 3)
        shifted = graph.op("Add", query, graph.weight(f"{name}.position_bias"))
        by_head = graph.transpose(graph.reshape(shifted, 1, -1, config.heads, config.head_size), 0, 2, 1, 3)
        positions = graph.op("Slice", graph.weight(f"{name}.positions"), *self.distances, graph.integers(2))
        bias = graph.op("GatherElements", graph.op("MatMul", by_head, positions), self.columns, axis=3)
        return linear(graph, full_attention(graph, query, key, value, config.heads, bias), f"{name}.o_proj")

    def convolve(self, x: Value, name: str) -> Value:
        graph, width = self.graph, self.config.width
        signal, gate = split(graph, linear(graph, x, f"{name}.pointwise_conv1"), width, width)
        gated = graph.op("Mul", signal, graph.op("Sigmoid", gate))
        # As an image one pixel high, because only 2-D depthwise convolutions have a fast kernel.
        image = graph.transpose(graph.reshape(gated, 1, 1, -1, width), 0, 3, 1, 2)
        mixed = convolution(graph, image, f"{name}.depthwise", groups=width)
        frames = graph.reshape(graph.transpose(mixed, 0, 2, 3, 1), 1, -1, width)
        return linear(graph, silu(graph, frames), f"{name}.pointwise_conv2")
