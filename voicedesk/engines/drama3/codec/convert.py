"""Converts codec.pth to installed weights.

Snake(x) = x + sin²(αx)/α is installed as u + sin²(u), with u = αx. The convolution after it takes over the
division, and the one before it the multiplication, where nothing else needs its output.
"""

import itertools
from pathlib import Path

import numpy as np

from voicedesk.engines.drama3.codec import layout
from voicedesk.engines.drama3.codec.published import PublishedCodec
from voicedesk.runtime import convolutions
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.convert.quantise import FLOAT, Precision
from voicedesk.runtime.weights import WeightWriter

_EIGHT_BITS = Precision(8, 32)
_MIN_ALPHA = 1e-9


def convert_codec(path: Path, writer: WeightWriter, precision: Precision = _EIGHT_BITS) -> int:
    """Converts the codec, and returns the size of each residual codebook.

    `precision` is that of the decoder's layers that see one to four rows per frame, whose cost is in reading
    their weights. Those that shape the waveform stay in float, and so does the encoder.
    """
    published = PublishedCodec(path)
    converter = _Converter(published, writer)
    residual_entries = converter.codebooks()
    converter.decoder(precision)
    converter.encoder()
    published.require_all_read()
    return residual_entries


class _Converter:
    def __init__(self, published: PublishedCodec, writer: WeightWriter) -> None:
        self._published, self._read, self._writer = published, published.read, writer
        self._width = published.size("quantizer.post_module.norm.weight", multiple_of=layout.HEAD_SIZE)

    def codebooks(self) -> int:
        residual = [f"quantizer.quantizer.quantizers.{index}" for index in range(layout.CODEBOOKS - 1)]
        sources = ["quantizer.semantic_quantizer.quantizers.0", *residual]
        first, rest = (self._published.size(f"{source}.codebook.weight") for source in sources[:2])
        size = self._published.size(f"{sources[0]}.codebook.weight", 1)
        expansions = []
        for index, source in enumerate(sources):
            name = f"codec.book.{index}"
            rows = self._read(f"{source}.codebook.weight", rest if index else first, size)
            self._writer.add(f"{name}.rows", rows)
            directions = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)
            self._writer.add_matrix(f"{name}.likeness", directions, FLOAT)
            reduction = self._convolution(f"{source}.in_proj", size, self._width, 1)
            expansions.append(self._convolution(f"{source}.out_proj", self._width, size, 1))
            convolutions.add_causal(self._writer, f"{name}.reduce", *reduction)
            convolutions.add_causal(self._writer, f"{name}.expand", *expansions[-1])
        weights, biases = zip(*expansions, strict=True)
        convolutions.add_causal(self._writer, "codec.books", np.hstack(weights), np.sum(biases, axis=0))
        return rest

    def decoder(self, precision: Precision) -> None:
        width = self._width
        self._transformer("quantizer.post_module", "codec.decoder.frames", width, precision)
        for index, stride in enumerate(reversed(layout.LATENT_STRIDES)):
            source, name = f"quantizer.upsample.{index}", f"codec.decoder.latent.{index}"
            weight, bias = self._convolution(f"{source}.0.conv", width, width, stride)
            convolutions.add_causal_transposed(
                self._writer, f"{name}.resample", weight, bias, stride=stride, precision=precision
            )
            self._convnext(f"{source}.1", name, precision)
        channels = self._published.size("decoder.model.0.conv.bias")
        first = self._convolution("decoder.model.0.conv", channels, width, layout.KERNEL)
        convolutions.add_causal(self._writer, "codec.decoder.first", *first)
        for index, stride in enumerate(reversed(layout.WAVE_STRIDES)):
            source, name = f"decoder.model.{index + 1}.block", f"codec.decoder.wave.{index}"
            alpha = self._snake(f"{source}.0", f"{name}.resample", channels)
            weight = self._published.kernel(f"{source}.1.conv", channels, channels // 2, 2 * stride)
            channels //= 2
            bias = self._read(f"{source}.1.conv.bias", channels)
            convolutions.add_causal_transposed(
                self._writer, f"{name}.resample", weight / alpha[:, None, None], bias, stride=stride
            )
            for unit in range(len(layout.DILATIONS)):
                self._residual_unit(f"{source}.{unit + 2}.block", f"{name}.{unit}", channels)
        self._snake_and_convolution("decoder.model", 5, "codec.decoder.last", (1, channels, layout.KERNEL))

    def encoder(self) -> None:
        width, channels = self._width, self._published.size("encoder.block.0.conv.bias")
        first = self._convolution("encoder.block.0.conv", channels, 1, layout.KERNEL)
        convolutions.add_causal(self._writer, "codec.encoder.first", *first)
        for index, stride in enumerate(layout.WAVE_STRIDES):
            source, name = f"encoder.block.{index + 1}.block", f"codec.encoder.wave.{index}"
            for unit in range(len(layout.DILATIONS)):
                self._residual_unit(f"{source}.{unit}.block", f"{name}.{unit}", channels)
            shape = (2 * channels, channels, 2 * stride)
            self._snake_and_convolution(source, 3, f"{name}.resample", shape, stride)
            channels *= 2
        self._transformer("encoder.block.4.block.5", "codec.encoder.latents", channels, FLOAT)
        shape = (width, channels, layout.LATENT_KERNEL)
        self._snake_and_convolution("encoder.block", 5, "codec.encoder.last", shape)
        for index, stride in enumerate(layout.LATENT_STRIDES):
            source, name = f"quantizer.downsample.{index}", f"codec.encoder.latent.{index}"
            weight, bias = self._convolution(f"{source}.0.conv", width, width, stride)
            convolutions.add_causal(self._writer, f"{name}.resample", weight, bias, stride=stride)
            self._convnext(f"{source}.1", name, FLOAT)
        self._transformer("quantizer.pre_module", "codec.encoder.frames", width, FLOAT)

    def _convolution(self, source: str, *shape: int) -> tuple[Floats, Floats]:
        return self._published.kernel(source, *shape), self._read(f"{source}.bias", shape[0])

    def _alpha(self, source: str, channels: int) -> Floats:
        alpha = self._read(f"{source}.alpha", 1, channels, 1).ravel()
        return np.where(np.abs(alpha) < _MIN_ALPHA, np.float32(_MIN_ALPHA), alpha)

    def _snake(self, source: str, name: str, channels: int) -> Floats:
        self._writer.add(f"{name}.alpha", alpha := self._alpha(source, channels))
        return alpha

    def _snake_and_convolution(
        self, source: str, index: int, name: str, shape: tuple[int, int, int], stride: int = 1
    ) -> None:
        alpha = self._snake(f"{source}.{index}", name, shape[1])
        weight, bias = self._convolution(f"{source}.{index + 1}.conv", *shape)
        convolutions.add_causal(self._writer, name, weight / alpha[:, None], bias, stride=stride)

    def _residual_unit(self, source: str, name: str, channels: int) -> None:
        outer = self._snake(f"{source}.0", f"{name}.dilated", channels)
        inner = self._alpha(f"{source}.2", channels)
        weight, bias = self._convolution(f"{source}.1.conv", channels, channels, layout.KERNEL)
        weight = weight * inner[:, None, None] / outer[:, None]
        convolutions.add_causal(self._writer, f"{name}.dilated", weight, bias * inner)
        weight, bias = self._convolution(f"{source}.3.conv", channels, channels, 1)
        convolutions.add_causal(self._writer, f"{name}.pointwise", weight / inner[:, None], bias)

    def _convnext(self, source: str, name: str, precision: Precision) -> None:
        width, inner = (
            self._width,
            self._published.size(f"{source}.pwconv1.bias", multiple_of=layout.HEAD_SIZE),
        )
        depthwise = self._convolution(f"{source}.dwconv.conv", width, 1, layout.KERNEL)
        convolutions.add_kernel(self._writer, f"{name}.depthwise", *depthwise)
        for part in ("norm.weight", "norm.bias"):
            self._writer.add(f"{name}.{part}", self._read(f"{source}.{part}", width))
        up, bias = (
            self._read(f"{source}.pwconv1.weight", inner, width),
            self._read(f"{source}.pwconv1.bias", inner),
        )
        self._writer.add_matrix(f"{name}.up", up, precision, bias)
        gamma = self._read(f"{source}.gamma", width)
        down = self._read(f"{source}.pwconv2.weight", width, inner) * gamma[:, None]
        self._writer.add_matrix(
            f"{name}.down", down, precision, self._read(f"{source}.pwconv2.bias", width) * gamma
        )

    def _transformer(self, source: str, name: str, width: int, precision: Precision) -> None:
        self._writer.add(f"{name}.norm.weight", self._read(f"{source}.norm.weight", width))
        for index in itertools.count():
            self._layer(f"{source}.layers.{index}", f"{name}.{index}", width, precision)
            if not self._published.has_any(f"{source}.layers.{index + 1}."):
                break

    def _layer(self, source: str, name: str, width: int, precision: Precision) -> None:
        def read(part: str, *shape: int) -> Floats:
            return self._read(f"{source}.{part}.weight", *shape)

        def scale(branch: str) -> Floats:
            return self._read(f"{source}.{branch}_layer_scale.gamma", width)[:, None]

        inner = self._published.size(f"{source}.feed_forward.w1.weight", multiple_of=layout.HEAD_SIZE)
        matrices = {
            "qkv": read("attention.wqkv", 3 * width, width),
            "out": read("attention.wo", width, width) * scale("attention"),
            "gate_up": np.vstack([read(f"feed_forward.{part}", inner, width) for part in ("w1", "w3")]),
            "down": read("feed_forward.w2", width, inner) * scale("ffn"),
        }
        for part, matrix in matrices.items():
            self._writer.add_matrix(f"{name}.{part}", matrix, precision)
        for part in ("attention_norm", "ffn_norm"):
            self._writer.add(f"{name}.{part}.weight", read(part, width))
