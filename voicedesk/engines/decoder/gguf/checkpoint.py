"""A GGUF file's tensors, under the names and in the order of the checkpoint that it was made from."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gguf import GGMLQuantizationType, dequantize
from gguf.quants import Q4_K
from numpy.typing import NDArray

from voicedesk.engines.decoder.gguf.description import ROPE_FACTORS, write_description
from voicedesk.engines.decoder.gguf.file import GgufFile, StoredTensor
from voicedesk.runtime.convert.checkpoint import Checkpoint, Floats
from voicedesk.runtime.convert.quantise import FourBitBlocks

_NAMES = {
    "token_embd": "model.embed_tokens",
    "output_norm": "model.norm",
    "output": "lm_head",
    "attn_norm": "input_layernorm",
    "attn_q": "self_attn.q_proj",
    "attn_k": "self_attn.k_proj",
    "attn_v": "self_attn.v_proj",
    "attn_output": "self_attn.o_proj",
    "attn_q_norm": "self_attn.q_norm",
    "attn_k_norm": "self_attn.k_norm",
    "ffn_norm": "post_attention_layernorm",
    "ffn_gate": "mlp.gate_proj",
    "ffn_up": "mlp.up_proj",
    "ffn_down": "mlp.down_proj",
}
_INTERLEAVING_ARCHITECTURES = ("llama", "smollm3")
_BLOCK = 32
# Bytes for each weight once installed, with scales and offsets. Other types become 8 bits.
_KEPT_TYPES = {
    GGMLQuantizationType.Q4_0: 0.625,
    GGMLQuantizationType.Q4_1: 0.75,
    GGMLQuantizationType.Q4_K: 0.75,
}
_EIGHT_BIT_BYTES = 1.07


class GgufCheckpoint(Checkpoint):
    """Gives each tensor dequantised, or a matrix of 4-bit blocks as it is."""

    def __init__(self, file: GgufFile) -> None:
        self._file = file
        self._tensors = {
            _published_name(name): each for name, each in file.tensors.items() if name != ROPE_FACTORS
        }
        self._files = {name: each.path for name, each in self._tensors.items()}
        self.unread = set(self._files)

    def shape(self, name: str) -> tuple[int, ...]:
        self._require(name)
        return self._tensors[name].shape

    def read_blocks(self, shapes: Mapping[str, tuple[int, int]]) -> FourBitBlocks | None:
        if any(
            self.shape(name) != shape or self._tensors[name].type not in _KEPT_TYPES
            for name, shape in shapes.items()
        ):
            return None
        self.unread -= set(shapes)
        parts = [_unpack(self._rows(name), self._tensors[name].type) for name in shapes]
        codes, scales, offsets = map(np.concatenate, zip(*parts, strict=True))
        self._require_finite(next(iter(shapes)), scales + offsets)
        return FourBitBlocks(codes[..., 0::2] | codes[..., 1::2] << 4, scales, offsets)

    def _load(self, name: str) -> NDArray[Any]:
        kind = self._tensors[name].type
        try:
            values = dequantize(self._rows(name), kind)
        except NotImplementedError:
            raise self._file.refusal(
                f"has weights of the type {kind.name}", "Choose another quantisation, such as Q4_K_M."
            ) from None
        self._require_finite(name, values)
        return values

    def _require_finite(self, name: str, values: Floats) -> None:
        if not np.isfinite(values).all():
            raise self._file.refusal(f"is damaged near {name}", "Download it again.")

    def _rows(self, name: str) -> NDArray[np.uint8]:
        """Reads a tensor, and undoes llama.cpp's interleaving of the halves of each query and key head."""
        rows, stated = self._tensors[name].rows(), self._file.metadata
        architecture = stated["general.architecture"]
        if architecture not in _INTERLEAVING_ARCHITECTURES or not name.endswith(
            ("q_proj.weight", "k_proj.weight")
        ):
            return rows
        heads = stated[f"{architecture}.attention.head_count"]
        if name.endswith("k_proj.weight"):
            heads = stated.get(f"{architecture}.attention.head_count_kv", heads)
        return rows.reshape(heads, -1, 2, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)


def open_gguf(parts: Sequence[Path], folder: Path) -> GgufCheckpoint:
    """Returns a GGUF model's tensors, having written the rest of its checkpoint in `folder`."""
    write_description(file := GgufFile(parts), folder)
    return GgufCheckpoint(file)


def installed_bytes(file: GgufFile) -> int:
    """Returns about how large the model will be once installed, and no less."""

    def size(name: str, tensor: StoredTensor) -> float:
        layer = re.match(r"blk\.\d+\.", name)
        # Queries, keys and values become one matrix, in which the values often have more bits.
        deciding = file.tensors.get(re.sub(r"attn_[qk]\.", "attn_v.", name), tensor)
        each = _KEPT_TYPES.get(deciding.type, _EIGHT_BIT_BYTES) if layer else _EIGHT_BIT_BYTES
        return math.prod(tensor.shape) * (each if len(tensor.shape) > 1 else 4)

    text_bytes = 100 * len(file.require("tokenizer.ggml.tokens"))
    return math.ceil(sum(size(name, tensor) for name, tensor in file.tensors.items())) + text_bytes


def _published_name(name: str) -> str:
    match name.split("."):
        case ["blk", layer, part, kind] if part in _NAMES:
            return f"model.layers.{layer}.{_NAMES[part]}.{kind}"
        case [part, kind] if part in _NAMES:
            return f"{_NAMES[part]}.{kind}"
    return name


def _unpack(rows: NDArray[np.uint8], kind: GGMLQuantizationType) -> tuple[NDArray[np.uint8], Floats, Floats]:
    """Returns codes [rows, blocks, 32], scales and offsets. A weight is scale × (code − 8) + offset."""

    def halves(blocks: NDArray[np.uint8], count: int) -> Floats:
        return blocks[:, : 2 * count].copy().view(np.float16).astype(np.float32)

    if kind == GGMLQuantizationType.Q4_K:  # two factors, eight 6-bit scales and minima, and eight blocks
        blocks = rows.reshape(-1, 144)
        factors, (scale_codes, minimum_codes) = halves(blocks, 2), Q4_K.get_scale_min(blocks[:, 4:16])
        scales, packed = factors[:, :1] * scale_codes, blocks[:, 16:].reshape(-1, _BLOCK)
        offsets = 8 * scales - factors[:, 1:] * minimum_codes
    elif kind == GGMLQuantizationType.Q4_1:  # a scale, a minimum and one block
        blocks = rows.reshape(-1, 20)
        (scales, minima), packed = halves(blocks, 2).T, blocks[:, 4:]
        offsets = 8 * scales + minima
    else:
        blocks = rows.reshape(-1, 18)
        scales, packed = halves(blocks, 1), blocks[:, 2:]
        offsets = np.zeros_like(scales)
    codes = np.hstack([packed & 15, packed >> 4]).reshape(len(rows), -1, _BLOCK)
    return codes, scales.reshape(len(rows), -1), offsets.reshape(len(rows), -1)
