"""A seeded random codec.pth under the published names, from tiny to full size. It imports no voicedesk."""

import math
import zlib
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from tests.support.pickles import write_pickle


@dataclass(frozen=True)
class Sizes:
    width: int
    inner: int
    layers: int
    encoder_channels: int
    encoder_layers: int
    decoder_channels: int


FULL = Sizes(width=1024, inner=3072, layers=8, encoder_channels=64, encoder_layers=4, decoder_channels=1536)
TINY = Sizes(width=128, inner=192, layers=2, encoder_channels=4, encoder_layers=1, decoder_channels=96)
GAIN, DIRECTION = "parametrizations.weight.original0", "parametrizations.weight.original1"


def write_codec(path, *, semantic_codes=32, residual_codes=32, sizes=TINY, changes=None):
    """`changes` maps names to tensors that replace or join the random ones, or to None to leave one out."""
    tensors = codec_tensors(semantic_codes, residual_codes, sizes) | (changes or {})
    return write_pickle(path, {name: tensor for name, tensor in tensors.items() if tensor is not None})


def write_full_size_codec(path):
    """1.6 GB on disk, in a few seconds and little memory."""
    return write_codec(path, semantic_codes=4096, residual_codes=1024, sizes=FULL)


def codec_tensors(semantic_codes=32, residual_codes=32, sizes=TINY):
    shapes = codec_shapes(semantic_codes, residual_codes, sizes)
    tensors = {name: _random(name, shape) for name, shape in shapes.items()}
    for module in ("encoder.block.4.block.5", "quantizer.pre_module", "quantizer.post_module"):
        tensors[f"{module}.freqs_cis"] = np.zeros((4, 32, 2), ml_dtypes.bfloat16)
        tensors[f"{module}.causal_mask"] = np.tri(4, dtype=bool)
    return tensors


def codec_shapes(semantic_codes, residual_codes, sizes):
    width = sizes.width
    shapes = _encoder(sizes) | _decoder(sizes)
    for stage in ("downsample.0", "downsample.1", "upsample.0", "upsample.1"):
        shapes |= _under(f"quantizer.{stage}.0.conv", _plain(width, width, 2))
        shapes |= _under(f"quantizer.{stage}.1", _convnext(width))
    for module in ("pre_module", "post_module"):
        shapes |= _under(f"quantizer.{module}", _transformer(width, sizes.inner, sizes.layers))
    shapes |= _under("quantizer.semantic_quantizer.quantizers.0", _book(semantic_codes, width))
    for index in range(9):
        shapes |= _under(f"quantizer.quantizer.quantizers.{index}", _book(residual_codes, width))
    return shapes


def _encoder(sizes):
    channels = sizes.encoder_channels
    layers = [_normed(channels, 1, 7)]
    for stride in (2, 4, 8, 8):
        stage = [
            *[_residual_unit(channels)] * 3,
            _snake(channels),
            _normed(2 * channels, channels, 2 * stride),
        ]
        layers.append(_numbered("block", stage))
        channels *= 2
    layers[-1] |= _under("block.5", _transformer(channels, 3 * channels, sizes.encoder_layers))
    return _numbered("encoder.block", [*layers, _snake(channels), _normed(sizes.width, channels, 3)])


def _decoder(sizes):
    channels = sizes.decoder_channels
    layers = [_normed(channels, sizes.width, 7)]
    for stride in (8, 8, 4, 2):
        transposed = _normed(channels, channels // 2, 2 * stride) | {"conv.bias": (channels // 2,)}
        layers.append(
            _numbered("block", [_snake(channels), transposed, *[_residual_unit(channels // 2)] * 3])
        )
        channels //= 2
    return _numbered("decoder.model", [*layers, _snake(channels), _normed(1, channels, 7)])


def _residual_unit(channels):
    wide, pointwise = _normed(channels, channels, 7), _normed(channels, channels, 1)
    return _numbered("block", [_snake(channels), wide, _snake(channels), pointwise])


def _convnext(width):
    parts = {
        "dwconv.conv": _plain(width, 1, 7),
        "norm": _plain(width),
        "pwconv1": _plain(4 * width, width),
        "pwconv2": _plain(width, 4 * width),
    }
    return {"gamma": (width,)} | {
        f"{part}.{name}": parts[part][name] for part in parts for name in parts[part]
    }


def _transformer(width, inner, layers):
    layer = {
        "attention.wqkv.weight": (3 * width, width),
        "attention.wo.weight": (width, width),
        "feed_forward.w1.weight": (inner, width),
        "feed_forward.w2.weight": (width, inner),
        "feed_forward.w3.weight": (inner, width),
    }
    for branch in ("attention", "ffn"):
        layer |= {f"{branch}_norm.weight": (width,), f"{branch}_layer_scale.gamma": (width,)}
    return _numbered("layers", [layer] * layers) | {"norm.weight": (width,)}


def _book(entries, width):
    shapes = {"codebook.weight": (entries, 8)}
    for name, outputs, inputs in (("in_proj", 8, width), ("out_proj", width, 8)):
        shapes |= _under(
            name, {"weight_g": (outputs, 1, 1), "weight_v": (outputs, inputs, 1), "bias": (outputs,)}
        )
    return shapes


def _snake(channels):
    return {"alpha": (1, channels, 1)}


def _plain(*shape):
    return {"weight": shape, "bias": shape[:1]}


def _normed(*shape):
    return _under("conv", {GAIN: (shape[0], 1, 1), DIRECTION: shape, "bias": shape[:1]})


def _under(prefix, shapes):
    return {f"{prefix}.{name}": shape for name, shape in shapes.items()}


def _numbered(prefix, layers):
    return {
        f"{prefix}.{index}.{name}": shape
        for index, layer in enumerate(layers)
        for name, shape in layer.items()
    }


def _random(name, shape):
    """Scaled so that every branch counts, and the waveform neither fades nor clips."""
    random = np.random.default_rng(zlib.crc32(name.encode()))
    if math.prod(shape) >= 1 << 20:  # each row is the last moved along by one, which takes no memory
        row = math.prod(shape[1:])
        values = random.standard_normal(shape[0] + row, np.float32) / math.sqrt(row)
        return np.lib.stride_tricks.sliding_window_view(values, row)[: shape[0]].reshape(shape)
    noise = random.standard_normal(shape, np.float32)
    if name.endswith(("alpha", "norm.weight")):
        return 1 + 0.3 * noise
    if name.endswith("out_proj.weight_g"):  # small, so that the epsilon of the norm after it shows
        return 0.08 * (1 + 0.2 * noise)
    if name.endswith((GAIN, "weight_g", "gamma")):
        quiet = name.endswith(f"block.3.conv.{GAIN}") or name.startswith("decoder.model.6")
        return (0.25 if quiet else 0.9) * (1 + 0.2 * noise)
    if name.endswith("bias"):
        return 0.05 * noise
    return noise if "codebook" in name else noise / math.sqrt(math.prod(shape[1:]))
