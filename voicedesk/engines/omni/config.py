"""The sizes of LLaMA-Omni's language model, its unit generator and its vocoder."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from voicedesk.engines.decoder.config import Config as DecoderConfig
from voicedesk.runtime.convert.checkpoint import read_json, require_settings
from voicedesk.runtime.kv_cache import AttentionShape

VOCODER_CONFIG_FILE = "vocoder_config.json"
OUTER_KERNEL = 7
"""The kernel size of the vocoder's first and last convolutions."""


@dataclass(frozen=True)
class Config:
    """The architecture of the language model and the unit generator."""

    language: DecoderConfig
    stop_tokens: list[int]
    frames_per_embedding: int
    """How many of the encoder's outputs are joined into one position of the prompt."""
    generator: DecoderConfig
    slots_per_token: int
    units: int
    """The number of distinct speech units. The generator has one more score, for the CTC blank."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        config = read_json(folder / "config.json")
        require_settings(
            config,
            model_type="omni_speech2s_llama",
            speech_encoder_type="whisper",
            speech_projector_type="linear",
            speech_generator_type="ctc",
            speech_normalize=False,
        )
        language = DecoderConfig.parse(config | {"model_type": "llama"})
        layers, width, heads, mlp_width = map(int, config["ctc_decoder_config"].strip("()").split(","))
        attention = AttentionShape(heads, heads, width // heads)
        return cls(
            language=language,
            stop_tokens=config["eos_token_id"],
            frames_per_embedding=config["speech_encoder_ds_rate"],
            generator=replace(language, layers=layers, width=width, mlp_width=mlp_width, attention=attention),
            slots_per_token=config["ctc_upsample_factor"],
            units=config["unit_vocab_size"],
        )


@dataclass(frozen=True)
class Stage:
    """A transposed convolution that halves the channels, and the residual blocks after it."""

    channels: int
    stride: int
    kernel: int


@dataclass(frozen=True)
class Block:
    """One of HiFi-GAN's residual blocks."""

    kernel: int
    dilations: list[int]

    @property
    def receptive_field(self) -> int:
        """The receptive field on each side, in samples.

        Each dilated convolution is followed by a plain one.
        """
        return sum(self.kernel // 2 * (dilation + 1) for dilation in self.dilations)


@dataclass(frozen=True)
class VocoderConfig:
    """The architecture of the duration predictor and HiFi-GAN."""

    rate_hz: int
    units: int
    width: int
    duration_width: int
    duration_kernel: int
    channels: int
    stages: list[Stage]
    blocks: list[Block]
    """The residual blocks that every stage has."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        config = read_json(folder / VOCODER_CONFIG_FILE)
        channels, predictor = config["upsample_initial_channel"], config["dur_predictor_params"]
        stages = zip(config["upsample_rates"], config["upsample_kernel_sizes"], strict=True)
        return cls(
            rate_hz=config["sampling_rate"],
            units=config["num_embeddings"],
            width=config["embedding_dim"],
            duration_width=predictor["var_pred_hidden_dim"],
            duration_kernel=predictor["var_pred_kernel_size"],
            channels=channels,
            stages=[Stage(channels >> index, *stage) for index, stage in enumerate(stages, 1)],
            blocks=[*map(Block, config["resblock_kernel_sizes"], config["resblock_dilation_sizes"])],
        )

    @property
    def frame_samples(self) -> int:
        return math.prod(stage.stride for stage in self.stages)

    @property
    def context_units(self) -> int:
        """The duration predictor's receptive field on each side, in units."""
        return 2 * (self.duration_kernel // 2)

    @property
    def context_frames(self) -> int:
        """The vocoder's receptive field on each side, in frames."""
        receptive_field, in_blocks = OUTER_KERNEL // 2, max(block.receptive_field for block in self.blocks)
        for stage in reversed(self.stages):
            receptive_field = math.ceil(
                (receptive_field + in_blocks + (stage.kernel - stage.stride) // 2) / stage.stride
            )
        return receptive_field + OUTER_KERNEL // 2
