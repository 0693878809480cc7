"""Seeded random checkpoints under the published tensor names, from tiny to full size.

A config is the published config.json, as a dict. Nothing here imports voicedesk, so that the same files
can be given to another implementation.
"""

import itertools
import json
import math
import string
import zlib

import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from safetensors.numpy import save_file

PARAKEET = {
    "model_type": "parakeet_tdt",
    "torch_dtype": "float32",
    "encoder_config": {
        "model_type": "parakeet_encoder",
        "hidden_size": 1024,
        "intermediate_size": 4096,
        "num_hidden_layers": 24,
        "num_attention_heads": 8,
        "num_key_value_heads": 8,
        "num_mel_bins": 128,
        "hidden_act": "silu",
        "conv_kernel_size": 9,
        "subsampling_conv_channels": 256,
        "subsampling_conv_kernel_size": 3,
        "subsampling_conv_stride": 2,
        "subsampling_factor": 8,
        "attention_bias": False,
        "convolution_bias": False,
        "scale_input": False,
    },
    "hidden_act": "relu",
    "decoder_hidden_size": 640,
    "num_decoder_layers": 2,
    "vocab_size": 8193,
    "blank_token_id": 8192,
    "pad_token_id": 2,
    "durations": [0, 1, 2, 3, 4],
    "max_symbols_per_step": 10,
}
QWEN3_4B = {
    "model_type": "qwen3",
    "torch_dtype": "bfloat16",
    "hidden_size": 2560,
    "intermediate_size": 9728,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "hidden_act": "silu",
    "rms_norm_eps": 1e-6,
    "rope_theta": 5_000_000,
    "rope_scaling": None,
    "vocab_size": 151_936,
    "tie_word_embeddings": True,
}
SMOLLM3_3B = {
    "model_type": "smollm3",
    "torch_dtype": "bfloat16",
    "hidden_size": 2048,
    "intermediate_size": 11_008,
    "num_hidden_layers": 36,
    "num_attention_heads": 16,
    "num_key_value_heads": 4,
    "hidden_act": "silu",
    "rms_norm_eps": 1e-6,
    "rope_theta": 5_000_000.0,
    "pad_token_id": None,
    "vocab_size": 128_256,
    "tie_word_embeddings": True,
}
LLAMA_8B = {
    "model_type": "llama",
    "torch_dtype": "bfloat16",
    "hidden_size": 4096,
    "intermediate_size": 14_336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "hidden_act": "silu",
    "rms_norm_eps": 1e-5,
    "rope_theta": 500_000.0,
    "rope_scaling": None,  # Llama 3.1 rescales its positions, which changes no shape and no cost
    "vocab_size": 128_256,
    "tie_word_embeddings": False,
}

# Sizes differ from each other wherever they can, so that taking one for another shows.
TINY_PARAKEET = PARAKEET | {
    "encoder_config": PARAKEET["encoder_config"]
    | {
        "hidden_size": 192,
        "intermediate_size": 320,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 4,
        "subsampling_conv_channels": 8,
    },
    "decoder_hidden_size": 64,
    "vocab_size": 33,
    "blank_token_id": 32,
}
_TINY = {
    "hidden_size": 192,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "vocab_size": 320,
}
TINY_DECODERS = {
    "llama-tied": LLAMA_8B | _TINY | {"tie_word_embeddings": True, "torch_dtype": "float32"},
    "llama-untied": LLAMA_8B | _TINY | {"num_key_value_heads": 3, "torch_dtype": "float16"},
    "qwen2": LLAMA_8B | _TINY | {"model_type": "qwen2", "rope_theta": 10_000.0, "rms_norm_eps": 1e-3},
    "qwen3": QWEN3_4B | _TINY | {"head_dim": 64},
    "smollm3": SMOLLM3_3B | _TINY | {"num_hidden_layers": 3, "no_rope_layers": [1, 0, 1]},
}

PARAKEET_PIECES = [
    *("<unk>", "<|nospeech|>", "<pad>", "<|endoftext|>"),
    *string.digits,
    *("<|spk0|>", "▁", ",", ".", "'", "▁Hel", "lo", "▁world", "▁it", "s", "▁é", "<"),
]
CONTROL_TOKENS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
_CHAT_TEMPLATE = """\
{% for tool in tools or [] %}
    {% set described = tool | tojson %}
<|im_start|>tool {{ described + eos_token }}
{% endfor %}
{% for message in messages %}
<|im_start|>{{ message.role }}
{{ message.content + eos_token }}
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
{% endif %}
"""
_VALUES_AT_ONCE = 1 << 18


def write_checkpoint(folder, config, *, seed=0, shard_bytes=1 << 30, changes=None):
    """Writes all that an engine's `build` reads, and returns `folder`.

    Memory holds one shard: `shard_bytes`, or one tensor if that is larger. `changes` maps names to tensors
    that replace or join the random ones, or to None to leave one out.
    """
    folder.mkdir(parents=True, exist_ok=True)
    _write_tensors(folder, config, seed, shard_bytes, changes or {})
    text_files = _parakeet_files(config) if "encoder_config" in config else _chat_files(config)
    for name, content in {"config.json": config, **text_files}.items():
        (folder / name).write_text(json.dumps(content))
    return folder


def tensor_shapes(config):
    return _parakeet_shapes(config) if "encoder_config" in config else _decoder_shapes(config)


def uniform(name, shape, *, seed=0, mean=0.0, deviation=1.0, dtype=np.float32):
    """Made from raw PCG64 words, since numpy promises to keep those, but not its distributions."""
    source = np.random.PCG64([seed, zlib.crc32(name.encode())])
    step = np.float32(deviation * math.sqrt(3) / 2**15)
    values = np.empty(math.prod(shape), dtype)
    for start in range(0, len(values), _VALUES_AT_ONCE):
        part = values[start : start + _VALUES_AT_ONCE]
        part[:] = source.random_raw(-(-len(part) // 4)).view(np.int16)[: len(part)] * step + np.float32(mean)
    return values.reshape(shape)


def _write_tensors(folder, config, seed, shard_bytes, changes):
    shapes = tensor_shapes(config) | {
        name: None if tensor is None else tensor.shape for name, tensor in changes.items()
    }
    value_bytes = np.dtype(config["torch_dtype"]).itemsize
    sizes = {name: math.prod(shape) * value_bytes for name, shape in shapes.items() if shape is not None}
    shards = _shards(sizes, shard_bytes)
    for file, names in shards.items():
        save_file(
            {
                name: changes[name] if name in changes else _random_tensor(config, name, shapes[name], seed)
                for name in names
            },
            folder / file,
            {"format": "pt"},
        )
    if len(shards) > 1:
        files = {name: file for file, names in shards.items() for name in names}
        index = {"metadata": {"total_size": sum(sizes.values())}, "weight_map": files}
        (folder / "model.safetensors.index.json").write_text(json.dumps(index))


def _shards(sizes, shard_bytes):
    shards, room = [], 0
    for name, size in sizes.items():
        if size > room:
            shards.append([])
            room = shard_bytes
        shards[-1].append(name)
        room -= size
    if len(shards) == 1:
        return {"model.safetensors": shards[0]}
    return {f"model-{n:05}-of-{len(shards):05}.safetensors": names for n, names in enumerate(shards, 1)}


def _random_tensor(config, name, shape, seed):
    """No norm is the identity and no bias is zero, as in a fresh model, where they would hide mistakes."""
    if name.endswith("num_batches_tracked"):
        return np.zeros(shape, np.int64)
    if "norm" in name and name.endswith(("weight", "running_var")):
        mean, deviation = 1.0, 0.29
    elif len(shape) == 1 or "bias" in name:
        mean, deviation = 0.0, 0.2
    elif name == "decoder.embedding.weight":
        mean, deviation = 0.0, 1.0
    elif name.startswith("decoder."):
        mean, deviation = 0.0, 3 / math.sqrt(shape[1])  # so that the predictor has a say in the joint
    else:
        gain = 1.5 if "encoder_config" in config else 1.0
        mean, deviation = 0.0, gain / math.sqrt(math.prod(shape[1:]))
    tensor = uniform(name, shape, seed=seed, mean=mean, deviation=deviation, dtype=config["torch_dtype"])
    if name == "joint.head.bias":
        tensor[config["blank_token_id"]] += 2  # or a blank would hardly ever win
    return tensor


def _under(prefix, shapes):
    return {f"{prefix}.{name}": shape for name, shape in shapes.items()}


def _with_bias(name, *shape):
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def _parakeet_shapes(config):
    encoder, predictor_width = config["encoder_config"], config["decoder_hidden_size"]
    width, channels = encoder["hidden_size"], encoder["subsampling_conv_channels"]
    shapes = _with_bias("encoder.subsampling.linear", width, channels * encoder["num_mel_bins"] // 8)
    for index in (0, 2, 5):
        shapes |= _with_bias(f"encoder.subsampling.layers.{index}", channels, 1, 3, 3)
    for index in (3, 6):
        shapes |= _with_bias(f"encoder.subsampling.layers.{index}", channels, channels, 1, 1)
    for layer in range(encoder["num_hidden_layers"]):
        shapes |= _under(f"encoder.layers.{layer}", _conformer_layer_shapes(encoder))
    shapes |= _with_bias("encoder_projector", predictor_width, width)
    shapes["decoder.embedding.weight"] = (config["vocab_size"], predictor_width)
    for layer, side in itertools.product(range(config["num_decoder_layers"]), ("ih", "hh")):
        shapes[f"decoder.lstm.weight_{side}_l{layer}"] = (4 * predictor_width, predictor_width)
        shapes[f"decoder.lstm.bias_{side}_l{layer}"] = (4 * predictor_width,)
    shapes |= _with_bias("decoder.decoder_projector", predictor_width, predictor_width)
    return shapes | _with_bias("joint.head", config["vocab_size"] + len(config["durations"]), predictor_width)


def _conformer_layer_shapes(encoder):
    width, inner, heads = encoder["hidden_size"], encoder["intermediate_size"], encoder["num_attention_heads"]
    shapes = {
        **{f"feed_forward{half}.linear1.weight": (inner, width) for half in (1, 2)},
        **{f"feed_forward{half}.linear2.weight": (width, inner) for half in (1, 2)},
        **{f"self_attn.{part}_proj.weight": (width, width) for part in (*"qkvo", "relative_k")},
        **{f"self_attn.bias_{part}": (heads, width // heads) for part in "uv"},
        "conv.pointwise_conv1.weight": (2 * width, width, 1),
        "conv.depthwise_conv.weight": (width, 1, encoder["conv_kernel_size"]),
        "conv.pointwise_conv2.weight": (width, width, 1),
        **{f"conv.norm.{part}": (width,) for part in ("weight", "bias", "running_mean", "running_var")},
        "conv.norm.num_batches_tracked": (),
    }
    for norm in ("feed_forward1", "self_att", "conv", "feed_forward2", "out"):
        shapes |= _with_bias(f"norm_{norm}", width)
    return shapes


def _decoder_shapes(config):
    table = (config["vocab_size"], config["hidden_size"])
    shapes = {"model.embed_tokens.weight": table}
    for layer in range(config["num_hidden_layers"]):
        shapes |= _under(f"model.layers.{layer}", _decoder_layer_shapes(config))
    shapes["model.norm.weight"] = (config["hidden_size"],)
    return shapes if config["tie_word_embeddings"] else shapes | {"lm_head.weight": table}


def _decoder_layer_shapes(config):
    width, inner, heads = config["hidden_size"], config["intermediate_size"], config["num_attention_heads"]
    head_size = config.get("head_dim", width // heads)
    outputs = {"q": heads * head_size} | dict.fromkeys("kv", config["num_key_value_heads"] * head_size)
    shapes = {
        **{f"self_attn.{part}_proj.weight": (size, width) for part, size in outputs.items()},
        "self_attn.o_proj.weight": (width, outputs["q"]),
        "mlp.gate_proj.weight": (inner, width),
        "mlp.up_proj.weight": (inner, width),
        "mlp.down_proj.weight": (width, inner),
        "input_layernorm.weight": (width,),
        "post_attention_layernorm.weight": (width,),
    }
    if config["model_type"] == "qwen2":
        shapes |= {f"self_attn.{part}_proj.bias": (size,) for part, size in outputs.items()}
    if config["model_type"] == "qwen3":
        shapes |= {f"self_attn.{part}_norm.weight": (head_size,) for part in "qk"}
    return shapes


def _parakeet_files(config):
    made_up = (f"▁{word}" for word in _words("w"))
    pieces = itertools.islice(itertools.chain(PARAKEET_PIECES, made_up), config["blank_token_id"])
    # Sorted, as a JSON tool may leave it: only the ids say which piece is which.
    vocabulary = dict(sorted(zip(pieces, itertools.count())))
    return {"tokenizer.json": {"model": {"type": "BPE", "vocab": vocabulary, "merges": []}}}


def _chat_files(config):
    end = CONTROL_TOKENS[2]
    return {
        "tokenizer.json": _byte_level_tokenizer(config["vocab_size"]),
        "tokenizer_config.json": {"eos_token": end, "chat_template": _CHAT_TEMPLATE},
        "generation_config.json": {"eos_token_id": [CONTROL_TOKENS.index(end), 0]},
    }


def _byte_level_tokenizer(size):
    """The control tokens, every byte, and then " a", " b", … " aa" and so on until it is full."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    stand_ins = range(256, 512 - len(printable))  # for the other bytes; a space is "Ġ"
    pieces = [*CONTROL_TOKENS, *map(chr, [*printable, *stand_ins])]
    words = list(itertools.islice(_words("Ġ"), size - len(pieces)))
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False) | {"special": True}
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    return {
        "version": "1.0",
        "added_tokens": [{"id": n, "content": token, **flags} for n, token in enumerate(CONTROL_TOKENS)],
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {
            "type": "BPE",
            "vocab": {piece: n for n, piece in enumerate(pieces + words)},
            "merges": [[word[:-1], word[-1]] for word in words],
        },
    }


def _words(prefix):
    for length in itertools.count(1):
        for letters in itertools.product(string.ascii_lowercase, repeat=length):
            yield prefix + "".join(letters)
