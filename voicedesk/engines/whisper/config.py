"""The sizes and special tokens of a Whisper checkpoint."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from voicedesk.engines.whisper.encoder import EncoderShape
from voicedesk.runtime.convert.checkpoint import read_json, require_settings
from voicedesk.runtime.kv_cache import AttentionShape

CONFIG_FILES = ("config.json", "generation_config.json")


@dataclass(frozen=True)
class Tokens:
    """The ids of the special tokens."""

    start: int
    languages: dict[str, int]
    """The language tokens, by ISO 639 code."""
    transcribe: int
    no_timestamps: int
    no_speech: int
    end: int
    """The end-of-text token. Text tokens lie below it, and every other special token above."""
    suppressed: list[int]
    suppressed_first: list[int]

    def prompt(self, language: int) -> list[int]:
        return [self.start, language, self.transcribe, self.no_timestamps]


@dataclass(frozen=True)
class Config:
    """The architecture of the encoder and the decoder."""

    encoder: EncoderShape
    layers: int
    attention: AttentionShape
    feed_forward_width: int
    positions: int
    vocabulary: int
    tokens: Tokens
    alignment_heads: list[list[int]]
    """The [layer, head] of each cross-attention head that follows the speech, for word timestamps."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        config, generation = (read_json(folder / name) for name in CONFIG_FILES)
        require_settings(config, model_type="whisper", activation_function="gelu", scale_embedding=False)
        heads = config["decoder_attention_heads"]
        return cls(
            encoder=EncoderShape(
                width=config["d_model"],
                feed_forward_width=config["encoder_ffn_dim"],
                layers=config["encoder_layers"],
                heads=config["encoder_attention_heads"],
                mel_bins=config["num_mel_bins"],
                frames=config["max_source_positions"],
            ),
            layers=config["decoder_layers"],
            attention=AttentionShape(heads, heads, config["d_model"] // heads),
            feed_forward_width=config["decoder_ffn_dim"],
            positions=config["max_target_positions"],
            vocabulary=config["vocab_size"],
            tokens=Tokens(
                start=generation["decoder_start_token_id"],
                languages={name.strip("<|>"): token for name, token in generation["lang_to_id"].items()},
                transcribe=generation["task_to_id"]["transcribe"],
                no_timestamps=generation["no_timestamps_token_id"],
                no_speech=generation["no_timestamps_token_id"] - 1,  # no file lists it
                end=generation["eos_token_id"],
                suppressed=generation["suppress_tokens"],
                suppressed_first=generation["begin_suppress_tokens"],
            ),
            alignment_heads=generation["alignment_heads"],
        )

    @property
    def width(self) -> int:
        return self.encoder.width
