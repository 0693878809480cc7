"""The sizes of a Llama, Qwen or SmolLM3 checkpoint."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from voicedesk.runtime.convert.checkpoint import CheckpointError, read_json, require_settings
from voicedesk.runtime.kv_cache import AttentionShape

_FAMILIES = ("llama", "qwen2", "qwen3", "smollm3")


@dataclass(frozen=True)
class RopeScaling:
    """Llama 3.1's RoPE scaling: low frequencies are divided by `factor`, high ones kept, the rest blended."""

    factor: float
    low_freq_factor: float
    high_freq_factor: float
    original_max_position_embeddings: int

    def apply(self, frequencies: NDArray[np.float64]) -> NDArray[np.float64]:
        turns = self.original_max_position_embeddings * frequencies / (2 * np.pi)
        kept = np.interp(turns, [self.low_freq_factor, self.high_freq_factor], [0, 1])
        return frequencies * (kept + (1 - kept) / self.factor)


@dataclass(frozen=True)
class Config:
    """The architecture of a decoder, as its config.json gives it."""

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
    rope_scaling: RopeScaling | None = None
    layers_without_rope: frozenset[int] = frozenset()
    """The layers that attend with no rotary positions."""
    rope_factors: tuple[float, ...] = ()
    """A divisor for each frequency, which is how a GGUF file gives its RoPE scaling."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.parse(read_json(folder / "config.json"))

    @classmethod
    def parse(cls, config: dict[str, Any]) -> Self:
        # transformers 5 keeps in one table what earlier versions kept apart.
        rope = config.get("rope_parameters") or {**config, **(config.get("rope_scaling") or {})}
        positions = rope.get("rope_type", rope.get("type", "default"))
        if config["model_type"] not in _FAMILIES or positions not in ("default", "llama3"):
            raise CheckpointError(
                f"config.json describes a {config['model_type']} model with {positions} rotary positions. "
                f"Use one of {', '.join(_FAMILIES)} with default or llama3 positions."
            )
        usual: dict[str, Any] = {"hidden_act": "silu", "use_sliding_window": False}
        require_settings(usual | config, **usual)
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
            rope_scaling=(
                RopeScaling(*(rope[each.name] for each in fields(RopeScaling)))
                if positions == "llama3"
                else None
            ),
            layers_without_rope=_layers_without_rope(config),
            rope_factors=tuple(config.get("rope_factors", ())),
        )

    @property
    def qkv_widths(self) -> list[int]:
        shape = self.attention
        return [count * shape.head_size for count in (shape.heads, shape.kv_heads, shape.kv_heads)]

    @property
    def rotary_frequencies(self) -> NDArray[np.float64]:
        size = self.attention.head_size
        frequencies = np.power(float(self.rope_base), -np.arange(0, size, 2) / size)
        frequencies /= self.rope_factors or 1
        return self.rope_scaling.apply(frequencies) if self.rope_scaling else frequencies


def _layers_without_rope(config: dict[str, Any]) -> frozenset[int]:
    if config["model_type"] != "smollm3":
        return frozenset()
    if flags := config.get("no_rope_layers"):  # despite the name, 1 marks a layer that has RoPE
        return frozenset(index for index, has_rope in enumerate(flags) if not has_rope)
    interval = config.get("no_rope_layer_interval", 4)
    return frozenset(range(interval - 1, config["num_hidden_layers"], interval))
