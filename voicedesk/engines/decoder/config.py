"""The sizes of a Llama or Qwen checkpoint."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from voicedesk.runtime.cache import AttentionShape
from voicedesk.runtime.checkpoint import CheckpointError, read_json, require_settings

_FAMILIES = ("llama", "qwen2", "qwen3")


@dataclass(frozen=True)
class Config:
    width: int
    mlp_width: int
    layers: int
    attention: AttentionShape
    vocabulary: int
    tied_head: bool
    qkv_bias: bool
    head_norms: bool
    norm_epsilon: float
    rope_base: float

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.parse(read_json(folder / "config.json"))

    @classmethod
    def parse(cls, config: dict[str, Any]) -> Self:
        # transformers 5 keeps in one table what earlier versions kept apart.
        rope = config.get("rope_parameters") or {**config, **(config.get("rope_scaling") or {})}
        positions = rope.get("rope_type", rope.get("type", "default"))
        if config["model_type"] not in _FAMILIES or positions != "default":
            raise CheckpointError(
                f"config.json describes a {config['model_type']} model with {positions} rotary positions. "
                f"Use one of {', '.join(_FAMILIES)} with default positions."
            )
        require_settings({"use_sliding_window": False} | config, hidden_act="silu", use_sliding_window=False)
        heads = config["num_attention_heads"]
        head_size = config.get("head_dim") or config["hidden_size"] // heads
        return cls(
            width=config["hidden_size"],
            mlp_width=config["intermediate_size"],
            layers=config["num_hidden_layers"],
            attention=AttentionShape(heads, config["num_key_value_heads"], head_size),
            vocabulary=config["vocab_size"],
            tied_head=config["tie_word_embeddings"],
            qkv_bias=config["model_type"] == "qwen2",
            head_norms=config["model_type"] == "qwen3",
            norm_epsilon=config["rms_norm_eps"],
            rope_base=rope["rope_theta"],
        )

    @property
    def qkv_widths(self) -> list[int]:
        shape = self.attention
        return [count * shape.head_size for count in (shape.heads, shape.kv_heads, shape.kv_heads)]

    @property
    def rotary_frequencies(self) -> NDArray[np.float64]:
        size = self.attention.head_size
        return np.power(float(self.rope_base), -np.arange(0, size, 2) / size)
