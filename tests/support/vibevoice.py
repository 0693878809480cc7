"""A small VibeVoice checkpoint in the published layout. Nothing here imports voicedesk."""

import json
import math

import numpy as np
from safetensors.numpy import save_file

from tests.support import checkpoints
from tests.support.checkpoints import uniform

_CODEC = {
    "causal": True,
    "conv_norm": "none",
    "disable_last_norm": True,
    "layernorm": "RMSNorm",
    "layernorm_eps": 1e-5,
    "mixer_layer": "depthwise_conv",
    "pad_mode": "constant",
    "encoder_depths": "3-3-3-3-3-3-8",
    "encoder_n_filters": 32,
    "encoder_ratios": [8, 5, 5, 4, 2, 2],
}
_DECODER = {"decoder_depths": None, "decoder_n_filters": 32, "decoder_ratios": [8, 5, 5, 4, 2, 2]}
FULL = {
    "model_type": "vibevoice",
    "decoder_config": {
        "model_type": "qwen2",
        "hidden_act": "silu",
        "hidden_size": 1536,
        "intermediate_size": 8960,
        "num_attention_heads": 12,
        "num_hidden_layers": 28,
        "num_key_value_heads": 2,
        "rms_norm_eps": 1e-6,
        "rope_theta": 1_000_000.0,
        "tie_word_embeddings": True,
        "vocab_size": 151_936,
    },
    "diffusion_head_config": {
        "ddpm_beta_schedule": "cosine",
        "ddpm_num_steps": 1000,
        "head_ffn_ratio": 3.0,
        "head_layers": 4,
        "hidden_size": 1536,
        "latent_size": 64,
        "prediction_type": "v_prediction",
        "rms_norm_eps": 1e-5,
    },
    "acoustic_tokenizer_config": _CODEC | _DECODER | {"vae_dim": 64},
    "semantic_tokenizer_config": _CODEC | {"vae_dim": 128},
}
PREPROCESSOR = {"audio_processor": {"sampling_rate": 24_000, "target_dB_FS": -25}}

_RATIOS = [16, 10, 5, 4]  # frames as long as the real ones
_SMALL = {"encoder_depths": "1-2-1-1-3", "encoder_n_filters": 8, "encoder_ratios": _RATIOS}
TINY = FULL | {
    "decoder_config": FULL["decoder_config"]
    | {
        "hidden_size": 96,
        "intermediate_size": 160,
        "num_attention_heads": 6,
        "num_hidden_layers": 2,
        "vocab_size": 320,
    },
    "diffusion_head_config": FULL["diffusion_head_config"]
    | {"head_ffn_ratio": 2.0, "head_layers": 3, "hidden_size": 96, "latent_size": 32},
    "acoustic_tokenizer_config": FULL["acoustic_tokenizer_config"]
    | _SMALL
    | {"decoder_n_filters": 8, "decoder_ratios": _RATIOS, "vae_dim": 32},
    "semantic_tokenizer_config": FULL["semantic_tokenizer_config"] | _SMALL | {"vae_dim": 24},
}
STOP, START, END, FRAME = range(4)
CONTROL_TOKENS = ["<|endoftext|>", "<|vision_start|>", "<|vision_end|>", "<|vision_pad|>"]

_LANGUAGE = "model.language_model"
_HEAD = "model.prediction_head"
_SHARDS = 3


def write_checkpoint(folder, changes=None, config=TINY):
    """Writes all that the engine's `build` reads, and returns `folder`.

    It speaks noise, for longer the more words its prompt has, and then stops. `changes` is as for
    `checkpoints.write_checkpoint`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    chosen = {
        name: tensor for name, tensor in (tensors(config) | (changes or {})).items() if tensor is not None
    }
    files = {}
    for number, names in enumerate(np.array_split(list(chosen), _SHARDS), 1):
        file = f"model-{number:05}-of-{_SHARDS:05}.safetensors"
        save_file({name: chosen[name] for name in names.tolist()}, folder / file, {"format": "pt"})
        files |= dict.fromkeys(names.tolist(), file)
    for name, content in {
        "config.json": config,
        "preprocessor_config.json": PREPROCESSOR,
        "model.safetensors.index.json": {"weight_map": files},
        "tokenizer.json": tokenizer(),
    }.items():
        (folder / name).write_text(json.dumps(content))
    return folder


def tensors(config=TINY):
    result = {name: random_tensor(name, shape) for name, shape in tensor_shapes(config).items()}
    _add_stop_rule(result)
    return {name: tensor.astype("bfloat16") for name, tensor in result.items()}


def tokenizer():
    """The control tokens, every byte, and a space joined to each small letter."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    words = [f"Ġ{letter}" for letter in map(chr, range(97, 123))]
    pieces = [*CONTROL_TOKENS, *map(chr, [*printable, *range(256, 512 - len(printable))]), *words]
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False) | {"special": True}
    return {
        "version": "1.0",
        "added_tokens": [{"id": n, "content": token, **flags} for n, token in enumerate(CONTROL_TOKENS)],
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True},
        "model": {
            "type": "BPE",
            "vocab": {piece: n for n, piece in enumerate(pieces)},
            "merges": [list(word) for word in words],
        },
    }


def random_tensor(name, shape):
    """No norm is the identity and no gain near zero, as in a fresh model, where they would hide mistakes."""
    if not shape:
        return np.array(0.2 if "scaling" in name else -0.3, np.float32)
    if name.endswith(("norm.weight", "gamma")):
        return uniform(name, shape, mean=1.0 if "norm" in name else 0.5, deviation=0.2)
    gain = 0.01 if "decoder.head" in name else 1.0  # about as loud as speech
    if len(shape) == 1:
        return uniform(name, shape, deviation=0.2 * gain)
    inputs = 1 if "embed_tokens" in name else 2 * shape[0] if "convtr" in name else math.prod(shape[1:])
    return uniform(name, shape, deviation=gain / math.sqrt(inputs))


def _add_stop_rule(weights):
    """Random weights would stop anywhere, so one attention head weighs words against frames.

    Channel 1 is above zero for a token that begins a word, and below for speech. Channel 0 gets its mean
    over the positions so far, and nothing else. Its sign chooses between FRAME and STOP.
    """
    table, attention = weights[f"{_LANGUAGE}.embed_tokens.weight"], f"{_LANGUAGE}.layers.0.self_attn"
    for name, tensor in weights.items():
        if "connector.fc2" in name or (name.startswith(_LANGUAGE) and ("o_proj" in name or "down" in name)):
            tensor[:2] = 0
    table[:, :2] = 0
    table[[n for piece, n in tokenizer()["model"]["vocab"].items() if piece.startswith("Ġ")], 1] = 2
    weights["model.semantic_connector.fc2.bias"][1] = table[[START, END], 1] = -4
    table[[FRAME, STOP]] *= 0.01
    table[[FRAME, STOP], 0] = 10_000, -10_000
    for part, rows in (("q", slice(16)), ("v", 0)):
        weights[f"{attention}.{part}_proj.weight"][rows] = weights[f"{attention}.{part}_proj.bias"][rows] = 0
    weights[f"{attention}.v_proj.weight"][0, 1] = weights[f"{attention}.o_proj.weight"][0, 0] = 1


def tensor_shapes(config):
    acoustic, semantic = config["acoustic_tokenizer_config"], config["semantic_tokenizer_config"]
    language = checkpoints.tensor_shapes(config["decoder_config"])
    shapes = {"model.speech_bias_factor": (), "model.speech_scaling_factor": ()}
    shapes |= {name.replace("model", _LANGUAGE, 1): shape for name, shape in language.items()}
    width = config["decoder_config"]["hidden_size"]
    for kind, codec in (("acoustic", acoustic), ("semantic", semantic)):
        shapes |= _encoder_shapes(f"model.{kind}_tokenizer.encoder", codec)
        shapes |= _biased(f"model.{kind}_connector.fc1", width, codec["vae_dim"])
        shapes |= _biased(f"model.{kind}_connector.fc2", width, width)
        shapes[f"model.{kind}_connector.norm.weight"] = (width,)
    shapes |= _decoder_shapes("model.acoustic_tokenizer.decoder", acoustic)
    return shapes | _head_shapes(config["diffusion_head_config"])


def _biased(name, *shape):
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def _encoder_shapes(name, codec):
    channels, depths = codec["encoder_n_filters"], map(int, codec["encoder_depths"].split("-"))
    shapes = _biased(f"{name}.downsample_layers.0.0.conv.conv", channels, 1, 7)
    shapes |= _stage_shapes(f"{name}.stages.0", channels, next(depths))
    for index, ratio in enumerate(reversed(codec["encoder_ratios"]), 1):
        shapes |= _biased(f"{name}.downsample_layers.{index}.0.conv.conv", 2 * channels, channels, 2 * ratio)
        shapes |= _stage_shapes(f"{name}.stages.{index}", channels := 2 * channels, next(depths))
    return shapes | _biased(f"{name}.head.conv.conv", codec["vae_dim"], channels, 7)


def _decoder_shapes(name, codec):
    channels = codec["decoder_n_filters"] << len(codec["decoder_ratios"])
    depths = map(int, reversed(codec["encoder_depths"].split("-")))
    shapes = _biased(f"{name}.upsample_layers.0.0.conv.conv", channels, codec["vae_dim"], 7)
    shapes |= _stage_shapes(f"{name}.stages.0", channels, next(depths))
    for index, ratio in enumerate(codec["decoder_ratios"], 1):
        layer, channels = f"{name}.upsample_layers.{index}.0.convtr.convtr", channels // 2
        shapes |= {f"{layer}.weight": (2 * channels, channels, 2 * ratio), f"{layer}.bias": (channels,)}
        shapes |= _stage_shapes(f"{name}.stages.{index}", channels, next(depths))
    return shapes | _biased(f"{name}.head.conv.conv", 1, channels, 7)


def _stage_shapes(name, channels, depth):
    block = dict.fromkeys(("norm.weight", "ffn_norm.weight", "gamma", "ffn_gamma"), (channels,))
    block |= _biased("mixer.conv.conv.conv", channels, 1, 7)
    block |= _biased("ffn.linear1", 4 * channels, channels) | _biased("ffn.linear2", channels, 4 * channels)
    return {f"{name}.{index}.{part}": shape for index in range(depth) for part, shape in block.items()}


def _head_shapes(head):
    width, latent = head["hidden_size"], head["latent_size"]
    inner = int(width * head["head_ffn_ratio"])
    shapes = {
        "noisy_images_proj": (width, latent),
        "cond_proj": (width, width),
        "t_embedder.mlp.0": (width, 256),
        "t_embedder.mlp.2": (width, width),
        "final_layer.adaLN_modulation.1": (2 * width, width),
        "final_layer.linear": (latent, width),
    }
    layer = {
        "norm": (width,),
        "adaLN_modulation.1": (3 * width, width),
        "ffn.gate_proj": (inner, width),
        "ffn.up_proj": (inner, width),
        "ffn.down_proj": (width, inner),
    }
    for index in range(head["head_layers"]):
        shapes |= {f"layers.{index}.{part}": shape for part, shape in layer.items()}
    return {f"{_HEAD}.{name}.weight": shape for name, shape in shapes.items()}
