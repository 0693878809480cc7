"""The sizes and special tokens of a Drama 3 checkpoint."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from voicedesk.runtime.convert.checkpoint import CheckpointError, read_json, require_settings
from voicedesk.runtime.kv_cache import AttentionShape

BACKBONE = "model.language_model"


@dataclass(frozen=True)
class Attention:
    """The shape and rotary positions of a gated attention layer."""

    shape: AttentionShape
    rope_base: float
    rotated_share: float
    interleaved: bool

    @property
    def widths(self) -> list[int]:
        """The widths of the query, its gate, the key and the value."""
        heads, kv_heads = self.shape.heads, self.shape.kv_heads
        return [count * self.shape.head_size for count in (heads, heads, kv_heads, kv_heads)]

    @property
    def frequencies(self) -> NDArray[np.float64]:
        rotated = int(self.shape.head_size * self.rotated_share)
        return np.power(float(self.rope_base), -np.arange(0, rotated, 2) / rotated)


@dataclass(frozen=True)
class DeltaNet:
    """The shape of a Gated DeltaNet (linear attention) layer."""

    key_heads: int
    key_size: int
    value_heads: int
    value_size: int
    kernel: int

    @property
    def widths(self) -> list[int]:
        """The widths of the query, the key and the value."""
        return [self.key_heads * self.key_size] * 2 + [self.value_heads * self.value_size]


@dataclass(frozen=True)
class Experts:
    """The shape of a mixture of experts, of which `chosen` are active for each row."""

    count: int
    chosen: int
    width: int
    shared_width: int
    published_block: int
    """The side of the square blocks that share a scale in the published FP8 weights."""


@dataclass(frozen=True)
class Config:
    """The architecture of the backbone and the tower. `books` is the number of codebooks."""

    width: int
    vocabulary: int
    norm_epsilon: float
    layer_attends: list[bool]
    """For each layer, whether it has full attention. The others have a DeltaNet."""
    attention: Attention
    delta_net: DeltaNet
    experts: Experts
    tower_attention: Attention
    tower_mlp_width: int
    tower_epsilon: float
    shared_layers: int
    books: int
    book_size: int
    first_audio_token: int
    end_token: int

    @classmethod
    def read(cls, folder: Path) -> Self:
        config = read_json(folder / "config.json")
        require_settings(
            config,
            model_type="fish_omni",
            fish_schema_version=1,
            speech_template_version="reference-bracket-v1",
        )
        try:
            return cls._parse(config, config["text_config"], config["audio_decoder_config"])
        except KeyError as error:
            raise CheckpointError(f"config.json lacks the setting {error}. Download it again.") from error

    @classmethod
    def _parse(cls, config: dict[str, Any], text: dict[str, Any], tower: dict[str, Any]) -> Self:
        require_settings(
            text,
            hidden_act="silu",
            attn_output_gate=True,
            use_qk_norm=True,
            shared_expert_gate=True,
            layernorm_zero_centered_gamma=True,
        )
        # The tower's attention_qk_norm is published as false, yet its norms are there and were trained.
        require_settings(
            tower,
            dim=text["hidden_size"],
            vocab_size=config["semantic_end_token_id"] - config["semantic_start_token_id"] + 1,
            vq_backbone_codebooks=1,
            attention_output_gate=True,
            layernorm_zero_centered_gamma=True,
            window_size=None,
        )
        rope = text["rope_parameters"]
        require_settings(rope, rope_type="default")
        return cls(
            width=text["hidden_size"],
            vocabulary=text["vocab_size"],
            norm_epsilon=text["rms_norm_eps"],
            layer_attends=[kind == "full_attention" for kind in text["layer_types"]],
            attention=Attention(
                AttentionShape(text["num_attention_heads"], text["num_key_value_heads"], text["head_dim"]),
                rope["rope_theta"],
                rope["partial_rotary_factor"],
                text["rotary_interleaved"],
            ),
            delta_net=DeltaNet(
                key_heads=text["linear_num_key_heads"],
                key_size=text["linear_key_head_dim"],
                value_heads=text["linear_num_value_heads"],
                value_size=text["linear_value_head_dim"],
                kernel=text["linear_conv_kernel_dim"],
            ),
            experts=Experts(
                count=text["num_experts"],
                chosen=text["num_experts_per_tok"],
                width=text["moe_intermediate_size"],
                shared_width=text["shared_expert_intermediate_size"],
                published_block=config["quantization_config"]["weight_block_size"][0],
            ),
            tower_attention=Attention(
                AttentionShape(tower["n_head"], tower["n_local_heads"], tower["head_dim"]),
                tower["rope_base"],
                tower["rotary_percent"],
                tower["rotary_interleaved"],
            ),
            tower_mlp_width=tower["intermediate_size"],
            tower_epsilon=tower["norm_eps"],
            shared_layers=tower["shared_enrichment_layers"],
            books=tower["num_codebooks"],
            book_size=tower["vocab_size"],
            first_audio_token=config["semantic_start_token_id"],
            end_token=config["eos_token_id"],
        )

    @property
    def tower_layers(self) -> list[str]:
        """The names of the shared layers, and then of one layer for each code after the first."""
        shared = [f"audio_decoder_mtp_shared.layers.{index}" for index in range(self.shared_layers)]
        return shared + [f"audio_decoder_mtp.layers.{index}" for index in range(self.books - 1)]

    def is_audio(self, tokens: NDArray[np.int32]) -> NDArray[np.bool_]:
        return (tokens >= self.first_audio_token) & (tokens < self.first_audio_token + self.book_size)
