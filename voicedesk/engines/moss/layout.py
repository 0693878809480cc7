"""The three published metadata files: sizes, the prompt, and each graph's inputs and outputs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voicedesk.runtime.convert.checkpoint import CheckpointError, read_json
from voicedesk.runtime.kv_cache import AttentionShape
from voicedesk.runtime.sampling import Sampler

Codes = NDArray[np.int32]
"""A frame is one code from each codebook. A row of the prompt is a text token and then a frame."""

MANIFEST = "browser_poc_manifest.json"
GENERATOR_META = "tts_browser_onnx_meta.json"
CODEC_META = "codec_browser_onnx_meta.json"

PREFILL = "moss_tts_prefill.onnx"
STEP = "moss_tts_decode_step.onnx"
SAMPLED_FRAME = "moss_tts_local_fixed_sampled_frame.onnx"
FRAME_LOGITS = "moss_tts_local_decoder.onnx"
CODEC_STEP = "moss_audio_tokenizer_decode_step.onnx"
ENCODER = "moss_audio_tokenizer_encode.onnx"

MAX_TEXT_TOKENS = 60  # with more, a slow speaker runs out of frames
MAX_CLONE_FRAMES = 100  # as long as most built-in voices; the encoder's time and memory grow with its square


@dataclass(frozen=True)
class Stack:
    """The shape of one transformer."""

    layers: int
    attention: AttentionShape
    window: int
    """The attention window in positions, or 0 for no limit."""

    @property
    def width(self) -> int:
        return self.attention.heads * self.attention.head_size


@dataclass(frozen=True)
class StateTensor:
    """A state tensor that the published codec passes from one run to the next."""

    input: str
    output: str
    shape: Sequence[int]
    start: np.generic


class Layout:
    """The model's sizes, special tokens, built-in voices and prompt templates."""

    def __init__(self, folder: Path) -> None:
        self.data_files: dict[str, list[str]] = {}
        """The external data files that hold each graph's weights."""
        with _metadata(folder / MANIFEST, version=1) as manifest:
            self._read_prompt(manifest)
        with _metadata(folder / GENERATOR_META, version=1) as meta:
            self._read_generator(meta)
        with _metadata(folder / CODEC_META, version=2) as meta:
            self._read_codec(meta)

    @property
    def default_voice(self) -> Codes:
        return next(iter(self.voices.values()))

    def voice_rows(self, frames: Codes) -> Codes:
        """Returns the prompt's prefix, which depends on the voice but not on the text."""
        before = self._text_rows([*self._before_voice, self._audio_start])
        after = self._text_rows([self.audio_end, *self._before_text])
        return np.vstack([before, np.insert(frames, 0, self._voice_slot, axis=1), after])

    def request_rows(self, tokens: Sequence[int]) -> Codes:
        return self._text_rows([*tokens, *self._after_text, self._audio_start])

    def speech_row(self, frame: Codes) -> Codes:
        return np.insert(frame, 0, self.speech_slot)[None]

    @property
    def max_rows(self) -> int:
        template = len(self.voice_rows(np.zeros((0, self.codebooks), np.int32))) + len(self.request_rows([]))
        voice = max(MAX_CLONE_FRAMES, *map(len, self.voices.values()))
        return template + voice + MAX_TEXT_TOKENS + self.max_frames

    def cache_names(self, prefix: str) -> list[str]:
        return [
            f"{prefix}_{part}_{layer}" for layer in range(self.backbone.layers) for part in ("key", "value")
        ]

    @property
    def signatures(self) -> dict[str, tuple[list[str], list[str]]]:
        """The input names and the output names, in order, of each graph that may be used for synthesis."""
        hidden = ["global_hidden", *self.cache_names("present")]
        codes = ["audio_codes", "audio_code_lengths"]
        return {
            PREFILL: (["input_ids", "attention_mask"], hidden),
            STEP: (["input_ids", "past_valid_lengths", *self.cache_names("past")], hidden),
            SAMPLED_FRAME: (
                ["global_hidden", "repetition_seen_mask", "assistant_random_u", "audio_random_u"],
                ["should_continue", "frame_token_ids"],
            ),
            CODEC_STEP: (
                [*codes, *(each.input for each in self.codec_state)],
                ["audio", "audio_lengths", *(each.output for each in self.codec_state)],
            ),
            ENCODER: (["waveform", "input_lengths"], codes),
        }

    def _text_rows(self, tokens: Sequence[int]) -> Codes:
        rows = np.full((len(tokens), 1 + self.codebooks), self.padding, np.int32)
        rows[:, 0] = tokens
        return rows

    def _read_prompt(self, manifest: Any) -> None:
        templates = manifest["prompt_templates"]
        self._before_voice: list[int] = templates["user_prompt_prefix_token_ids"]
        self._before_text: list[int] = templates["user_prompt_after_reference_token_ids"]
        self._after_text: list[int] = templates["assistant_prompt_prefix_token_ids"]
        self.max_frames: int = manifest["generation_defaults"]["max_new_frames"]
        self.voices: dict[str, Codes] = {
            each["voice"]: np.array(each["prompt_audio_codes"], np.int32)
            for each in manifest["builtin_voices"]
        }

    def _read_generator(self, meta: Any) -> None:
        config, sampling = meta["model_config"], meta["onnx"]["fixed_sampled_frame_constants"]
        self.data_files |= meta["external_data_files"]
        self.vocabulary: int = config["vocab_size"]
        self.codebooks: int = config["n_vq"]
        self.codes: int = max(config["audio_codebook_sizes"])
        self.padding: int = config["audio_pad_token_id"]
        self._audio_start: int = config["audio_start_token_id"]
        self.audio_end: int = config["audio_end_token_id"]
        self._voice_slot: int = config["audio_user_slot_token_id"]
        self.speech_slot: int = config["audio_assistant_slot_token_id"]
        self.backbone = _stack(config["global_layers"], config["global_heads"], config["head_dim"])
        self.local = _stack(config["local_layers"], config["local_heads"], config["local_head_dim"])
        self.sampler = Sampler(*(sampling[f"audio_{name}"] for name in ("temperature", "top_p", "top_k")))
        self.repetition_penalty: float = sampling["audio_repetition_penalty"]
        self.ending_temperature: float = sampling["text_temperature"]

    def _read_codec(self, meta: Any) -> None:
        config, streaming = meta["codec_config"], meta["streaming_decode"]
        self.data_files |= meta["external_data_files"]
        self.rate_hz: int = config["sample_rate"]
        self.channels: int = config["channels"]
        self.frame_samples: int = config["downsample_rate"]
        caches = streaming["attention_caches"]
        stages = [list(layers) for _, layers in groupby(caches, lambda cache: cache["decoder_index"])]
        self.stages = [
            _stack(len(layers), *(layers[0][key] for key in ("num_heads", "head_dim", "context")))
            for layers in stages
        ]
        self.codec_state = [
            StateTensor(each["input_name"], each["output_name"], each["shape"], np.int32(0))
            for each in streaming["transformer_offsets"]
        ]
        parts: list[tuple[str, str, np.generic]] = [
            ("offset", "offset_shape", np.int32(0)),
            ("cached_keys", "cache_shape", np.float32(0)),
            ("cached_values", "cache_shape", np.float32(0)),
            ("cached_positions", "positions_shape", np.int32(-1)),  # at 0, empty slots would count as history
        ]
        self.codec_state += [
            StateTensor(cache[f"{part}_input_name"], cache[f"{part}_output_name"], cache[shape], start)
            for cache in caches
            for part, shape, start in parts
        ]


def _stack(layers: int, heads: int, head_size: int, window: int = 0) -> Stack:
    return Stack(layers, AttentionShape(heads, heads, head_size), window)


@contextmanager
def _metadata(path: Path, version: int) -> Iterator[Any]:
    try:
        document = read_json(path)
        if (found := document["format_version"]) != version:
            raise CheckpointError(f"{path.name} is of version {found}. Use the files of version {version}.")
        yield document
    except (KeyError, ValueError) as error:
        fault = f"lacks {error}" if isinstance(error, KeyError) else "is damaged"
        raise CheckpointError(f"{path.name} {fault}. Download it again.") from error
