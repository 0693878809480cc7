"""The sizes of a VibeVoice checkpoint."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from voicedesk.engines.decoder.config import Config as LanguageConfig
from voicedesk.runtime.convert.checkpoint import CheckpointError, read_json, require_settings

FILES = ("config.json", "preprocessor_config.json")


@dataclass(frozen=True)
class Stage:
    """A resampling layer, and the blocks after it."""

    channels: int
    stride: int
    blocks: int
    exact: bool
    """Whether it stays in float. Quantisation is most audible near the waveform, where weights are few."""


@dataclass(frozen=True)
class Network:
    """A codec's encoder or decoder."""

    name: str
    inputs: int
    outputs: int
    stages: tuple[Stage, ...]
    upsamples: bool
    norm_epsilon: float


@dataclass(frozen=True)
class HeadConfig:
    """The architecture of the diffusion head."""

    width: int
    mlp_width: int
    layers: int
    latent_size: int
    training_steps: int
    norm_epsilon: float


@dataclass(frozen=True)
class Config:
    """The architecture of every part, and the audio format."""

    language: LanguageConfig
    head: HeadConfig
    acoustic_encoder: Network
    acoustic_decoder: Network
    semantic_encoder: Network
    rate_hz: int
    sample_rms: float
    """The RMS level to which a voice sample is normalised."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        config, preprocessor = (read_json(folder / name) for name in FILES)
        require_settings(config, model_type="vibevoice")
        try:
            require_settings(config["decoder_config"], tie_word_embeddings=True)
            audio = preprocessor["audio_processor"]
            return cls(
                language=LanguageConfig.parse(config["decoder_config"]),
                head=_head(config["diffusion_head_config"]),
                acoustic_encoder=_encoder("acoustic", config["acoustic_tokenizer_config"]),
                acoustic_decoder=_decoder(config["acoustic_tokenizer_config"]),
                semantic_encoder=_encoder("semantic", config["semantic_tokenizer_config"]),
                rate_hz=audio["sampling_rate"],
                sample_rms=10 ** (audio["target_dB_FS"] / 20),
            )
        except KeyError as key:
            raise CheckpointError(
                f"{' and '.join(FILES)} have no {key}. Use the files of microsoft/VibeVoice-1.5B."
            ) from None

    @property
    def frame_samples(self) -> int:
        return math.prod(stage.stride for stage in self.acoustic_decoder.stages)


def _head(config: dict[str, Any]) -> HeadConfig:
    require_settings(config, ddpm_beta_schedule="cosine", prediction_type="v_prediction")
    return HeadConfig(
        width=config["hidden_size"],
        mlp_width=int(config["hidden_size"] * config["head_ffn_ratio"]),
        layers=config["head_layers"],
        latent_size=config["latent_size"],
        training_steps=config["ddpm_num_steps"],
        norm_epsilon=config["rms_norm_eps"],
    )


def _encoder(kind: str, config: dict[str, Any]) -> Network:
    require_settings(
        config,
        causal=True,
        conv_norm="none",
        disable_last_norm=True,
        layernorm="RMSNorm",
        mixer_layer="depthwise_conv",
        pad_mode="constant",
    )
    strides = [1, *reversed(config["encoder_ratios"])]
    stages = _stages(config, config["encoder_n_filters"], strides)
    return Network(
        f"model.{kind}_tokenizer.encoder", 1, config["vae_dim"], stages, False, config["layernorm_eps"]
    )


def _decoder(config: dict[str, Any]) -> Network:
    require_settings(config, decoder_depths=None)  # the encoder's, backwards
    strides = [*reversed(config["decoder_ratios"]), 1]
    stages = _stages(config, config["decoder_n_filters"], strides)[::-1]
    return Network(
        "model.acoustic_tokenizer.decoder", config["vae_dim"], 1, stages, True, config["layernorm_eps"]
    )


def _stages(config: dict[str, Any], narrowest: int, strides: list[int]) -> tuple[Stage, ...]:
    """Returns the stages in order from the waveform to the latents."""
    depths = map(int, config["encoder_depths"].split("-"))
    return tuple(
        Stage(narrowest << index, stride, blocks, exact=index < len(strides) / 2)
        for index, (stride, blocks) in enumerate(zip(strides, depths, strict=True))
    )
