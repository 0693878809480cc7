"""MOSS-TTS-Nano's two repositories, in one folder, on random weights of any size."""

import json
import string
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.support import moss_graphs

FRAME_SAMPLES, CHANNELS, RATE_HZ = 3840, 2, 48_000
AUDIO_START, AUDIO_END, VOICE_SLOT, SPEECH_SLOT = 6, 7, 8, 9
CONTROLS = ["<|im_start|>", "<|im_end|>", "<|audio_start|>", "<|audio_end|>", "<|voice|>", "<|speech|>"]
"""Tokens 4 to 9."""
OPTIONS = {"bits": 8, "block": 32, "speakers": ["Ava", "Bella"]}


@dataclass(frozen=True)
class Stage:
    inputs: int
    outputs: int
    layers: int
    context: int


@dataclass(frozen=True)
class Sizes:
    width: int = 64
    heads: int = 2
    layers: int = 2
    vocabulary: int = 512
    codebooks: int = 4
    codes: int = 64
    template: tuple[int, int, int] = (3, 5, 2)
    voice_frames: int = 9
    most_frames: int = 100
    codec_width: int = 32
    codec_heads: int = 2
    latent: tuple[int, int] = (24, 48)
    """The widths of the summed codes, and of their projection."""
    stages: tuple[Stage, ...] = (Stage(24, 40, 2, 7), Stage(20, 1920, 1, 18))
    """Few positions to a frame, as the software GPU attends wrongly to 32 or more in one run."""
    continue_logit: float = 3.0
    """The logit of making another frame, give or take."""
    seed: int = 0


SMALL = Sizes()
FULL = Sizes(
    *(768, 12, 12, 16_384, 16, 1024, (12, 56, 6), 98, 375, 256, 4, (512, 768)),
    stages=(
        Stage(192, 768, 4, 500),
        Stage(384, 768, 2, 800),
        Stage(384, 768, 2, 1200),
        Stage(384, 240, 4, 1600),
    ),
    continue_logit=16.0,
)


def write_published(folder: Path, sizes: Sizes = SMALL, weights=None) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    signatures = moss_graphs.write(folder, sizes, weights or random_weights(sizes))
    documents = {
        "browser_poc_manifest.json": _manifest(sizes),
        "tts_browser_onnx_meta.json": _generator_meta(sizes, signatures),
        "codec_browser_onnx_meta.json": _codec_meta(sizes, signatures),
    }
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document))
    (folder / "tokenizer.model").write_bytes(_tokenizer())
    return folder


def install(source: Path, target: Path, options=OPTIONS) -> Path:
    from voicedesk.engines import moss  # the reference script's environment has only the makers' needs

    target.mkdir(exist_ok=True)
    moss.build(source, target, options, lambda done: None)
    return target


def random_weights(sizes: Sizes) -> dict[str, np.ndarray]:
    """Returns seeded weights under the names that the makers' PyTorch models give them."""
    weights = {}

    def draw(name, shape, spread, mean=0.0):
        random = np.random.default_rng([sizes.seed, zlib.crc32(name.encode())])
        weights[name] = (random.random(shape, np.float32) - 0.5) * np.float32(spread * 12**0.5) + mean

    def linear(name, outputs, inputs, *, bias, gain=1.0, kernel=()):
        draw(f"{name}.weight", (outputs, inputs, *kernel), gain / inputs**0.5)
        if bias:
            draw(f"{name}.bias", outputs, 0.1)

    def norm(name, width):
        draw(f"{name}.weight", width, 0.1, 1.0)
        draw(f"{name}.bias", width, 0.1)
        if name.endswith(("ln_2", "ln_f")):  # the published generator's are equal, and so stored only once
            weights[f"{name}.weight"] = np.ones(width, np.float32)

    width = sizes.width
    draw("transformer.wte.weight", (sizes.vocabulary, width), 2 / width**0.5)
    for book in range(sizes.codebooks):
        draw(f"audio_embeddings.{book}.weight", (sizes.codes, width), 2 / width**0.5)
    for model, layers in {"transformer": sizes.layers, "local_transformer": 1}.items():
        for name in (f"{model}.h.{layer}" for layer in range(layers)):
            norm(f"{name}.ln_1", width)
            linear(f"{name}.attn.c_attn", 3 * width, width, bias=True)
            linear(f"{name}.attn.c_proj", width, width, bias=True, gain=0.5)
            norm(f"{name}.ln_2", width)
            linear(f"{name}.mlp.fc_in", 4 * width, width, bias=True)
            linear(f"{name}.mlp.fc_out", width, 4 * width, bias=True, gain=0.5)
        norm(f"{model}.ln_f", width)
    # With purely random weights it would stop after a frame or two.
    text, lean = weights["transformer.wte.weight"], np.resize(np.float32([1, -1, -1, 1]) / 16, width)
    text[AUDIO_END] = text[SPEECH_SLOT] - lean
    weights["local_transformer.ln_f.bias"] += sizes.continue_logit * lean / (lean @ lean)

    width, (summed, latent) = sizes.codec_width, sizes.latent
    for name in (f"quantizer.quantizers.{book}" for book in range(sizes.codebooks)):
        draw(f"{name}.codebook.weight", (sizes.codes, 8), 1.0)
        linear(f"{name}.out_proj", summed, 8, bias=True, gain=sizes.codebooks**-0.5, kernel=[1])
    linear("quantizer.output_proj", latent, summed, bias=True, kernel=[1])
    for index, stage in enumerate(sizes.stages):
        part, last = f"decoder.{2 * index + 1}", index == len(sizes.stages) - 1
        linear(f"{part}.input_proj", width, stage.inputs, bias=False)
        for name in (f"{part}.transformer.layers.{layer}" for layer in range(stage.layers)):
            for number in (1, 2):
                norm(f"{name}.norm{number}", width)
                draw(f"{name}.layer_scale_{number}.scale", width, 0.1, 0.4)
            linear(f"{name}.self_attn.in_proj", 3 * width, width, bias=False)
            linear(f"{name}.self_attn.out_proj", width, width, bias=False)
            linear(f"{name}.ffn.0", 4 * width, width, bias=False)
            linear(f"{name}.ffn.2", width, 4 * width, bias=False)
        linear(f"{part}.output_proj", stage.outputs, width, bias=False, gain=0.1 if last else 1.0)
    return weights


def _manifest(sizes):
    random = np.random.default_rng(sizes.seed)
    templates = ("user_prompt_prefix", "user_prompt_after_reference", "assistant_prompt_prefix")
    return {
        "format_version": 1,
        "model_files": {
            "tts_meta": "tts_browser_onnx_meta.json",
            "codec_meta": "codec_browser_onnx_meta.json",
            "tokenizer_model": "tokenizer.model",
        },
        "tts_config": _model_config(sizes),
        "prompt_templates": {
            f"{name}_token_ids": random.integers(10, sizes.vocabulary, count).tolist()
            for name, count in zip(templates, sizes.template, strict=True)
        },
        "generation_defaults": {
            "max_new_frames": sizes.most_frames,
            "do_sample": True,
            "sample_mode": "fixed",
        },
        "builtin_voices": [
            {
                "voice": name,
                "prompt_audio_codes": random.integers(
                    sizes.codes, size=(sizes.voice_frames, sizes.codebooks)
                ).tolist(),
            }
            for name in ("Junhao", "Hidden", "Ava", "Bella", "Nathan", "Weiguo", "Yuewen", "Lingyu")
        ],
    }


def _model_config(sizes):
    head_size = sizes.width // sizes.heads
    return {
        "n_vq": sizes.codebooks,
        "hidden_size": sizes.width,
        "global_layers": sizes.layers,
        "global_heads": sizes.heads,
        "head_dim": head_size,
        "local_layers": 1,
        "local_heads": sizes.heads,
        "local_head_dim": head_size,
        "vocab_size": sizes.vocabulary,
        "audio_codebook_sizes": [sizes.codes] * sizes.codebooks,
        "audio_pad_token_id": sizes.codes,
        "audio_start_token_id": AUDIO_START,
        "audio_end_token_id": AUDIO_END,
        "audio_user_slot_token_id": VOICE_SLOT,
        "audio_assistant_slot_token_id": SPEECH_SLOT,
    }


def _generator_meta(sizes, signatures):
    graphs = ("prefill", "decode_step", "local_decoder", "local_fixed_sampled_frame")
    return {
        "format_version": 1,
        "files": {graph: f"moss_tts_{graph}.onnx" for graph in graphs},
        "external_data_files": {
            f"moss_tts_{graph}.onnx": [f"moss_tts_{'local' if 'local' in graph else 'global'}_shared.data"]
            for graph in graphs
        },
        "model_config": _model_config(sizes),
        "onnx": {
            "prefill_output_names": signatures["moss_tts_prefill"][1],
            **_names("decode", signatures["moss_tts_decode_step"]),
            **_names("local_fixed_sampled_frame", signatures["moss_tts_local_fixed_sampled_frame"]),
            "fixed_sampled_frame_constants": moss_graphs.SAMPLING,
        },
    }


def _codec_meta(sizes, signatures):
    files = {graph: f"moss_audio_tokenizer_{graph}.onnx" for graph in ("encode", "decode_step")}
    head_size = sizes.codec_width // sizes.codec_heads
    layers = [(index, stage) for index, stage in enumerate(sizes.stages) for _ in range(stage.layers)]
    caches = [
        {
            "decoder_index": 2 * index + 1,
            "context": stage.context,
            "num_heads": sizes.codec_heads,
            "head_dim": head_size,
            "offset_shape": [1],
            "cache_shape": [1, sizes.codec_heads, stage.context, head_size],
            "positions_shape": [1, stage.context],
            **{f"{part}_input_name": f"attn_{part}_{number}" for part in moss_graphs.CODEC_STATE},
            **{f"{part}_output_name": f"attn_{part}_out_{number}" for part in moss_graphs.CODEC_STATE},
        }
        for number, (index, stage) in enumerate(layers)
    ]
    offsets = [
        {"input_name": f"transformer_offset_{k}", "output_name": f"transformer_offset_out_{k}", "shape": [1]}
        for k in range(len(sizes.stages))
    ]
    return {
        "format_version": 2,
        "files": files,
        "external_data_files": {
            files["encode"]: ["moss_audio_tokenizer_encode.data"],
            files["decode_step"]: ["moss_audio_tokenizer_decode_shared.data"],
        },
        "codec_config": {
            "sample_rate": RATE_HZ,
            "channels": CHANNELS,
            "downsample_rate": FRAME_SAMPLES,
            "num_quantizers": sizes.codebooks,
        },
        "onnx": {
            **_names("encode", signatures["moss_audio_tokenizer_encode"]),
            **_names("decode_step", signatures["moss_audio_tokenizer_decode_step"]),
        },
        "streaming_decode": {"transformer_offsets": offsets, "attention_caches": caches},
    }


def _names(graph, signature):
    return {f"{graph}_input_names": signature[0], f"{graph}_output_names": signature[1]}


def _tokenizer() -> bytes:
    """A SentencePiece model of letters and a few of their pairs."""

    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    normal, unknown, control, user_defined, byte = 1, 2, 3, 4, 6
    pairs = [a + b for a in "▁etaoinsh" for b in "etaoinshr"]
    pieces = [
        *[("<unk>", unknown), ("<s>", control), ("</s>", control), ("<pad>", control)],
        *[(text, user_defined) for text in CONTROLS],
        *[(f"<0x{value:02X}>", byte) for value in range(256)],
        *[(text, normal) for text in [*pairs, "▁", *string.ascii_letters, *".,!?"]],
    ]
    return b"".join(
        field(1, field(1, text.encode()) + b"\x15" + struct.pack("<f", -rank) + bytes([3 << 3, kind]))
        for rank, (text, kind) in enumerate(pieces)
    )
