"""Converts the published checkpoint to installed weights, with every constant step folded in."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voicedesk.engines.parakeet.config import MAX_FRAMES, Config
from voicedesk.engines.protocols import Options
from voicedesk.runtime.convert.checkpoint import Checkpoint, Floats, read_json
from voicedesk.runtime.convert.quantise import FLOAT, Precision
from voicedesk.runtime.weights import WeightWriter

PIECES_FILE = "pieces.json"


def build(source: Path, target: Path, options: Options, report: Callable[[float], None]) -> None:
    config, checkpoint = Config.read(source), Checkpoint(source)
    with WeightWriter(target) as writer:
        converter = _Converter(config, checkpoint, writer, Precision(options.get("bits", 8)))
        converter.subsampling()
        for layer in range(config.layers):
            converter.layer(f"encoder.layers.{layer}")
            report((layer + 1) / config.layers)
        converter.transducer()
    checkpoint.require_all_read(ignoring=("num_batches_tracked",))
    shutil.copyfile(source / "config.json", target / "config.json")
    vocabulary = read_json(source / "tokenizer.json")["model"]["vocab"]
    (target / PIECES_FILE).write_text(json.dumps(sorted(vocabulary, key=vocabulary.get)))


@dataclass(frozen=True)
class _Converter:
    config: Config
    checkpoint: Checkpoint
    writer: WeightWriter
    precision: Precision

    def subsampling(self) -> None:
        config, channels = self.config, self.config.subsampling_channels
        for index in (0, 2, 5):
            self._copy(f"encoder.subsampling.layers.{index}", channels, 1, 3, 3)
        for index in (3, 6):
            self._copy(f"encoder.subsampling.layers.{index}", channels, channels, 1, 1)
        self._biased("encoder.subsampling.linear", FLOAT, config.width, channels * config.mel_bins // 8)

    def layer(self, name: str) -> None:
        width, inner = self.config.width, self.config.feed_forward_width
        for norm in ("feed_forward1", "self_att", "conv", "feed_forward2", "out"):
            self._copy(f"{name}.norm_{norm}", width)
        for half in ("feed_forward1", "feed_forward2"):
            self._linear(f"{name}.{half}.linear1", inner, width)
            self._linear(f"{name}.{half}.linear2", width, inner, gain=0.5)
        self._attention(f"{name}.self_attn")
        self._convolution(f"{name}.conv")

    def transducer(self) -> None:
        read, config, width = self.checkpoint.read, self.config, self.config.predictor_width
        self._biased("encoder_projector", FLOAT, width, config.width)
        self.writer.add("decoder.embedding", read("decoder.embedding.weight", config.blank + 1, width))
        for layer in range(self.config.predictor_layers):
            sides = f"ih_l{layer}", f"hh_l{layer}"
            weight = np.hstack([read(f"decoder.lstm.weight_{side}", 4 * width, width) for side in sides])
            bias = np.add(*(read(f"decoder.lstm.bias_{side}", 4 * width) for side in sides))
            self.writer.add_matrix(f"decoder.lstm.{layer}", weight, self.precision, bias)
        self._biased("decoder.decoder_projector", self.precision, width, width)
        self._biased("joint.head", self.precision, config.blank + 1 + len(config.durations), width)

    def _attention(self, name: str) -> None:
        read, width, heads = self.checkpoint.read, self.config.width, self.config.heads
        projections = np.vstack([read(f"{name}.{part}_proj.weight", width, width) for part in "qkv"])
        content_bias, position_bias = (
            read(f"{name}.bias_{part}", heads, self.config.head_size).ravel() for part in "uv"
        )
        self.writer.add_matrix(
            f"{name}.qkv", projections, self.precision, np.pad(content_bias, (0, 2 * width))
        )
        self.writer.add(f"{name}.position_bias", position_bias - content_bias)
        positions = read(f"{name}.relative_k_proj.weight", width, width) @ _relative_positions(width).T
        scaled = positions.reshape(heads, self.config.head_size, -1) / self.config.head_size**0.5
        self.writer.add(f"{name}.positions", scaled)
        self._linear(f"{name}.o_proj", width, width)

    def _convolution(self, name: str) -> None:
        read, width = self.checkpoint.read, self.config.width
        self._linear(f"{name}.pointwise_conv1", 2 * width, width, 1)
        self._linear(f"{name}.pointwise_conv2", width, width, 1)
        # BatchNorm goes into the depthwise kernel and a new bias.
        gain = read(f"{name}.norm.weight", width) / np.sqrt(read(f"{name}.norm.running_var", width) + 1e-5)
        bias = read(f"{name}.norm.bias", width) - read(f"{name}.norm.running_mean", width) * gain
        kernel = (
            read(f"{name}.depthwise_conv.weight", width, 1, self.config.kernel_size) * gain[:, None, None]
        )
        self.writer.add(f"{name}.depthwise.weight", kernel[:, :, None])
        self.writer.add(f"{name}.depthwise.bias", bias)

    def _linear(self, name: str, *shape: int, gain: float = 1.0) -> None:
        weight = self.checkpoint.read(f"{name}.weight", *shape)
        self.writer.add_matrix(name, weight.reshape(shape[:2]) * gain, self.precision)

    def _biased(self, name: str, precision: Precision, outputs: int, inputs: int) -> None:
        weight = self.checkpoint.read(f"{name}.weight", outputs, inputs)
        self.writer.add_matrix(name, weight, precision, self.checkpoint.read(f"{name}.bias", outputs))

    def _copy(self, name: str, *shape: int) -> None:
        self.writer.add(f"{name}.weight", self.checkpoint.read(f"{name}.weight", *shape))
        self.writer.add(f"{name}.bias", self.checkpoint.read(f"{name}.bias", shape[0]))


def _relative_positions(width: int) -> Floats:
    """Returns interleaved sines and cosines of every distance, from furthest behind to furthest ahead."""
    distances = np.arange(MAX_FRAMES - 1, -MAX_FRAMES, -1)
    angles = np.outer(distances, 10_000.0 ** (-np.arange(0, width, 2) / width))
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(-1, width).astype(np.float32)
