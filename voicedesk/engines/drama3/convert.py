"""Converts the published shards to installed weights. Projections of the same input are fused."""

import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voicedesk.engines.drama3.codec import convert_codec
from voicedesk.engines.drama3.config import BACKBONE, Config
from voicedesk.engines.drama3.experts import EXPERT_PRECISION
from voicedesk.engines.drama3.prompt import Prompter
from voicedesk.engines.protocols import Options
from voicedesk.runtime.convert.checkpoint import Checkpoint, Floats
from voicedesk.runtime.convert.quantise import Precision, in_blocks
from voicedesk.runtime.convert.steps import ConversionStep, convert_in_steps
from voicedesk.runtime.weights import WeightWriter

_KEPT_FILES = ("config.json", "tokenizer.json", "LICENSE")
_NOTICE = """\
These Fish Audio Materials are licensed under the Fish Audio Community License, Version 1.0. \
Copyright © 39 AI, INC. All Rights Reserved.

Built with Fish Audio.

Changes: voicedesk rounded the experts to 4 bits and the other matrices to {bits}, joined and reordered \
projections, left out the outputs that speech never uses, and stored the result with the codec in weights.bin.
"""
_THREADS = 8
_ROWS_PER_TILE = 16  # a GPU's fast kernels need a multiple of this


def build(source: Path, target: Path, options: Options, report: Callable[[float], None]) -> None:
    config = Config.read(source)
    Prompter(source, config)  # a tokenizer that does not fit is better found now than after the work

    def plan(checkpoint: Checkpoint, writer: WeightWriter) -> list[ConversionStep]:
        converter = Converter(config, checkpoint, writer, Precision(options["bits"], options.get("block", 0)))
        return [
            lambda: converter.tower(codec_book_size=convert_codec(source / "codec.pth", writer)),
            converter.ends,
            *(partial(converter.layer, index) for index in range(len(config.layer_attends))),
        ]

    convert_in_steps(source, target, plan, report).require_all_read()
    for name in _KEPT_FILES:
        shutil.copyfile(source / name, target / name)
    (target / "Notice").write_text(_NOTICE.format(bits=options["bits"]), "utf-8")


class Converter:
    """Converts the backbone and the tower, one part for each public method."""

    def __init__(
        self, config: Config, checkpoint: Checkpoint, writer: WeightWriter, precision: Precision
    ) -> None:
        self._config, self._checkpoint, self._writer = config, checkpoint, writer
        self._add_matrix = partial(writer.add_matrix, precision=precision)

    def ends(self) -> None:
        """Converts the embeddings, the final norm and the head. The embeddings are only read on the host."""
        config, stored = self._config, self._checkpoint.read_stored
        table = config.vocabulary, config.width
        self._writer.add("tokens", stored(f"{BACKBONE}.embed_tokens.weight", *table))
        codes = stored(
            "audio_decoder.codebook_embeddings.weight", config.books * config.book_size, config.width
        )
        self._writer.add("codes", codes.reshape(config.books, config.book_size, config.width))
        self._norms(BACKBONE, config.width, "norm")
        spoken = [
            *range(config.first_audio_token, config.first_audio_token + config.book_size),
            config.end_token,
        ]
        self._add_matrix("head", _tiled(stored("lm_head.weight", *table)[spoken].astype(np.float32)))

    def layer(self, index: int) -> None:
        name = f"{BACKBONE}.layers.{index}"
        self._norms(name, self._config.width, "input_layernorm", "post_attention_layernorm")
        if self._config.layer_attends[index]:
            self._attention(f"{name}.self_attn")
        else:
            self._delta_net(f"{name}.linear_attn")
        self._shared_expert(f"{name}.mlp")
        self._routed_experts(f"{name}.mlp.experts")

    def tower(self, codec_book_size: int) -> None:
        config, width = self._config, self._config.width
        for index, name in enumerate(config.tower_layers):
            kind = "semantic" if index < config.shared_layers else "codebook"
            table = self._read(name, width, **{f"{kind}_embedding": config.book_size})
            self._add_matrix(f"{name}.embedding", np.pad(table, [(0, 1), (0, 0)]))  # text gets the zeros
            self._norms(name, width, "enorm", "hnorm", "final_layernorm")
            self._add_matrix(f"{name}.eh_proj", self._read(name, 2 * width, eh_proj=width))
            self._tower_block(f"{name}.transformer_layer")
        for index in range(config.books - 1):
            head = self._read("audio_decoder_mtp.heads", width, **{str(index): config.book_size})
            self._add_matrix(f"heads.{index}", head[:codec_book_size])  # no other code has a sound

    def _tower_block(self, name: str) -> None:
        config, width, inner = self._config, self._config.width, self._config.tower_mlp_width
        attention, mlp, widths = f"{name}.attention", f"{name}.feed_forward", config.tower_attention.widths
        self._norms(name, width, "attention_norm", "ffn_norm")
        self._norms(attention, config.tower_attention.shape.head_size, "q_norm", "k_norm")
        self._add_matrix(f"{attention}.in", self._read(attention, width, wqkv=sum(widths)))
        self._add_matrix(f"{attention}.out", self._read(attention, widths[0], wo=width))
        self._add_matrix(f"{mlp}.gate_up", self._read(mlp, width, w1=inner, w3=inner))
        self._add_matrix(f"{mlp}.down", self._read(mlp, inner, w2=width))

    def _attention(self, name: str) -> None:
        """Converts to the tower's layout. As published, each head's gate comes straight after its query."""
        width, size = self._config.width, self._config.attention.shape.head_size
        query, gate, key, value = self._config.attention.widths
        paired = self._read(name, width, q_proj=query + gate).reshape(-1, 2, size, width)
        apart = paired.swapaxes(0, 1).reshape(-1, width)
        self._add_matrix(f"{name}.in", np.vstack([apart, self._read(name, width, k_proj=key, v_proj=value)]))
        self._add_matrix(f"{name}.out", self._read(name, query, o_proj=width))
        self._norms(name, size, "q_norm", "k_norm")

    def _delta_net(self, name: str) -> None:
        net, width, read = self._config.delta_net, self._config.width, self._checkpoint.read
        mixed, value, heads = sum(net.widths), net.widths[-1], net.value_heads
        joined = self._read(name, width, in_proj_qkv=mixed, in_proj_z=value, in_proj_a=heads, in_proj_b=heads)
        self._add_matrix(f"{name}.in", joined)
        self._add_matrix(f"{name}.out", self._read(name, value, out_proj=width))
        self._writer.add(f"{name}.convolution", read(f"{name}.conv1d.weight", mixed, 1, net.kernel))
        self._writer.add(f"{name}.decay_bias", read(f"{name}.dt_bias", heads))
        self._writer.add(f"{name}.decay_scale", -np.exp(read(f"{name}.A_log", heads)))
        self._writer.add(f"{name}.gain", read(f"{name}.norm.weight", net.value_size))  # not zero-centred

    def _shared_expert(self, name: str) -> None:
        experts, width, shared = self._config.experts, self._config.width, f"{name}.shared_expert"
        parts = [
            self._read(shared, width, gate_proj=experts.shared_width, up_proj=experts.shared_width),
            self._read(name, width, gate=experts.count, shared_expert_gate=1),
        ]
        self._add_matrix(f"{name}.in", _tiled(np.vstack(parts)))
        self._add_matrix(f"{name}.shared_down", self._read(shared, experts.shared_width, down_proj=width))

    def _routed_experts(self, name: str) -> None:
        names = [f"{name}.{index}" for index in range(self._config.experts.count)]
        with ThreadPoolExecutor(_THREADS) as pool:  # nine tenths of the model
            parts = zip(*pool.map(self._expert, names), strict=True)
        for kind, each in zip(("up.codes", "up.scales", "down.codes", "down.scales"), parts, strict=True):
            self._writer.add(f"{name}.{kind}", np.stack([part.reshape(len(part), -1) for part in each]))

    def _expert(self, name: str) -> tuple[NDArray[np.uint8], Floats, NDArray[np.uint8], Floats]:
        inner, width = self._config.experts.width, self._config.width
        gate, up = (self._scaled(f"{name}.{part}_proj", inner, width) for part in ("gate", "up"))
        alternating = np.stack([gate, up], axis=1).reshape(-1, width)
        down = self._scaled(f"{name}.down_proj", width, inner)
        return *in_blocks(alternating, EXPERT_PRECISION), *in_blocks(down, EXPERT_PRECISION)

    def _scaled(self, name: str, outputs: int, inputs: int) -> Floats:
        """Returns a dequantised FP8 matrix. Despite their name, the published scales are multipliers."""
        side = self._config.experts.published_block
        scales = self._checkpoint.read(f"{name}.weight_scale_inv", outputs // side, inputs // side)
        matrix = self._checkpoint.read(f"{name}.weight", outputs, inputs)
        matrix.reshape(len(scales), side, -1, side)[:] *= scales[:, None, :, None]
        return matrix

    def _read(self, name: str, inputs: int, **outputs: int) -> Floats:
        read = self._checkpoint.read
        return np.vstack([read(f"{name}.{part}.weight", size, inputs) for part, size in outputs.items()])

    def _norms(self, name: str, size: int, *norms: str) -> None:
        """Converts norm gains, which are published as their difference from 1."""
        for norm in norms:
            self._writer.add(
                f"{name}.{norm}.weight", self._checkpoint.read(f"{name}.{norm}.weight", size) + 1
            )


def _tiled(matrix: Floats) -> Floats:
    return np.pad(matrix, [(0, -len(matrix) % _ROWS_PER_TILE), (0, 0)])
