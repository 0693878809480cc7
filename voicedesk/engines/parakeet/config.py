"""The sizes of a Parakeet checkpoint."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from voicedesk.runtime.convert.checkpoint import read_json, require_settings

FRAME_S = 0.08
MAX_FRAMES = 375
"""The longest clip, 30 s, in encoder frames. Position projections are installed up to this length."""


@dataclass(frozen=True)
class Config:
    """The architecture of the encoder and the transducer."""

    width: int
    feed_forward_width: int
    kernel_size: int
    layers: int
    heads: int
    mel_bins: int
    subsampling_channels: int
    predictor_width: int
    predictor_layers: int
    blank: int
    durations: list[int]
    max_tokens_per_frame: int

    @classmethod
    def read(cls, folder: Path) -> Self:
        config = read_json(folder / "config.json")
        require_settings(config, model_type="parakeet_tdt", hidden_act="relu")
        encoder = config["encoder_config"]
        require_settings(encoder, hidden_act="silu", scale_input=False, subsampling_conv_stride=2)
        return cls(
            width=encoder["hidden_size"],
            feed_forward_width=encoder["intermediate_size"],
            kernel_size=encoder["conv_kernel_size"],
            layers=encoder["num_hidden_layers"],
            heads=encoder["num_attention_heads"],
            mel_bins=encoder["num_mel_bins"],
            subsampling_channels=encoder["subsampling_conv_channels"],
            predictor_width=config["decoder_hidden_size"],
            predictor_layers=config["num_decoder_layers"],
            blank=config["blank_token_id"],
            durations=config["durations"],
            max_tokens_per_frame=config["max_symbols_per_step"],
        )

    @property
    def head_size(self) -> int:
        return self.width // self.heads
