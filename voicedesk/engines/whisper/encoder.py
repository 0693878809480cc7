"""Whisper's encoder: a window of log-mel frames in, one vector every 20 ms out. Other models embed it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from voicedesk.audio import Samples
from voicedesk.engines.common.mel import HOP
from voicedesk.engines.whisper.features import features
from voicedesk.engines.whisper.layers import Converter, Names, feed_forward
from voicedesk.runtime.blocks import convolution, full_attention, gelu, layer_norm, linear, split
from voicedesk.runtime.convert.checkpoint import Checkpoint
from voicedesk.runtime.convert.quantise import Precision
from voicedesk.runtime.executor import Array
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.weights import WeightWriter

_STRIDE = 2
FRAME_SAMPLES = _STRIDE * HOP


@dataclass(frozen=True)
class EncoderShape:
    """The architecture of the encoder."""

    width: int
    feed_forward_width: int
    layers: int
    heads: int
    mel_bins: int
    frames: int
    """The output length, however short the clip: 1500 in the published models, which is 30 s."""

    @property
    def max_samples(self) -> int:
        return self.frames * FRAME_SAMPLES


def convert_encoder(
    shape: EncoderShape,
    checkpoint: Checkpoint,
    writer: WeightWriter,
    precision: Precision,
    *,
    prefix: str,
    names: Names,
    report: Callable[[float], None],
) -> None:
    """Installs the tensors that lie under `prefix`, such as "model.encoder", as "encoder"."""
    converter = Converter(checkpoint, writer, precision, names, shape.width, shape.feed_forward_width)
    converter.copy(f"{prefix}.conv1", "encoder.conv1", shape.width, shape.mel_bins, 3)
    converter.copy(f"{prefix}.conv2", "encoder.conv2", shape.width, shape.width, 3)
    writer.add("encoder.positions", checkpoint.read(f"{prefix}.{names.positions}", shape.frames, shape.width))
    for layer in range(shape.layers):
        converter.layer(f"{prefix}.{names.layers}.{layer}", f"encoder.{layer}")
        report((layer + 1) / shape.layers)
    converter.copy(f"{prefix}.{names.last_norm}", "encoder.norm", shape.width)


def add_encoder(graph: Graph, shape: EncoderShape) -> Value:
    """Adds the encoder to the graph, and returns [1, frames, width]. A run needs `encoder_inputs`."""
    x = graph.input("features", np.float32, [1, shape.mel_bins, _STRIDE * shape.frames])
    x = gelu(graph, convolution(graph, x, "encoder.conv1"))
    x = gelu(graph, convolution(graph, x, "encoder.conv2", stride=_STRIDE))
    x = graph.op("Add", graph.transpose(x, 0, 2, 1), graph.weight("encoder.positions"))
    for layer in range(shape.layers):
        name = f"encoder.{layer}"
        projected = linear(graph, layer_norm(graph, x, f"{name}.attention.norm"), f"{name}.attention.qkv")
        query, key, value = split(graph, projected, *[shape.width] * 3)
        attended = full_attention(graph, query, key, value, shape.heads)
        x = graph.op("Add", x, linear(graph, attended, f"{name}.attention.out"))
        x = graph.op("Add", x, feed_forward(graph, x, f"{name}.mlp"))
    return layer_norm(graph, x, "encoder.norm")


def encoder_inputs(clip: Samples, shape: EncoderShape) -> dict[str, Array]:
    """Returns the graph inputs for `clip`, which is 16 kHz audio of at most `shape.max_samples`."""
    return {"features": features(clip, shape.mel_bins, _STRIDE * shape.frames)[None]}
