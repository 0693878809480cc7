"""A seeded random Drama 3 under the published names, types and shard layout. It imports no voicedesk."""

import json
import math

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

from tests.support.checkpoints import _byte_level_tokenizer, uniform
from tests.support.drama3_codec import write_codec

BACKBONE = "model.language_model"
_LAYER_TYPES = [*["linear_attention"] * 3, "full_attention"]
_BLOCK = 128

FULL = {
    "model_type": "fish_omni",
    "fish_schema_version": 1,
    "speech_template_version": "reference-bracket-v1",
    "eos_token_id": 248_046,
    "semantic_start_token_id": 248_099,
    "semantic_end_token_id": 252_194,
    "quantization_config": {"weight_block_size": [_BLOCK, _BLOCK]},
    "text_config": {
        "hidden_size": 2048,
        "vocab_size": 252_288,
        "num_hidden_layers": 40,
        "layer_types": _LAYER_TYPES * 10,
        "num_attention_heads": 16,
        "num_key_value_heads": 2,
        "head_dim": 256,
        "rope_parameters": {"partial_rotary_factor": 0.25, "rope_theta": 1e7, "rope_type": "default"},
        "rotary_interleaved": False,
        "linear_num_key_heads": 16,
        "linear_num_value_heads": 32,
        "linear_key_head_dim": 128,
        "linear_value_head_dim": 128,
        "linear_conv_kernel_dim": 4,
        "num_experts": 256,
        "num_experts_per_tok": 8,
        "moe_intermediate_size": 512,
        "shared_expert_intermediate_size": 512,
        "rms_norm_eps": 1e-6,
        "hidden_act": "silu",
        "attn_output_gate": True,
        "use_qk_norm": True,
        "shared_expert_gate": True,
        "layernorm_zero_centered_gamma": True,
    },
    "audio_decoder_config": {
        "dim": 2048,
        "intermediate_size": 6144,
        "n_head": 16,
        "n_local_heads": 2,
        "head_dim": 256,
        "rope_base": 1e7,
        "rotary_percent": 0.25,
        "rotary_interleaved": True,
        "num_codebooks": 10,
        "vocab_size": 4096,
        "shared_enrichment_layers": 4,
        "vq_backbone_codebooks": 1,
        "norm_eps": 1e-6,
        "attention_output_gate": True,
        "attention_qk_norm": False,
        "layernorm_zero_centered_gamma": True,
    },
}


def resized(config, text=(), tower=(), **top):
    inner = {"text_config": dict(text), "audio_decoder_config": dict(tower)}
    return config | top | {key: config[key] | changes for key, changes in inner.items()}


# Sizes differ from each other wherever they can, so that taking one for another shows.
TINY = resized(
    FULL,
    text={
        "hidden_size": 128,
        "vocab_size": 400,
        "num_hidden_layers": 4,
        "layer_types": _LAYER_TYPES,
        "num_attention_heads": 6,
        "head_dim": 64,
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 4,
        "linear_key_head_dim": 32,
        "linear_value_head_dim": 64,
        "num_experts": 8,
        "num_experts_per_tok": 3,
        "moe_intermediate_size": 256,
        "shared_expert_intermediate_size": 192,
    },
    tower={
        "dim": 128,
        "intermediate_size": 320,
        "n_head": 4,
        "head_dim": 64,
        "rope_base": 1e5,
        "vocab_size": 64,
    },
    eos_token_id=2,
    semantic_start_token_id=322,
    semantic_end_token_id=385,
)
TINY_RESIDUAL_CODES = 48
SPOKEN_CODES = (*range(1, 64), 0)
"""The first codes of whatever `write_speaker`'s model says."""


def write_drama3(folder, config=TINY, *, changes=None, coarse=False, residual_codes=TINY_RESIDUAL_CODES):
    """Writes all that `build` reads. `changes` maps names to other tensors, or to None to leave one out.

    `coarse` experts take only values that 4 bits hold exactly.
    """
    folder.mkdir(parents=True, exist_ok=True)
    tensors = {name: random_tensor(name, shape, coarse) for name, shape in tensor_shapes(config).items()}
    tensors = {name: tensor for name, tensor in (tensors | (changes or {})).items() if tensor is not None}
    # No layer, and no expert, lies in one shard.
    files = {name: f"model-{index % 3 + 1:05}-of-00003.safetensors" for index, name in enumerate(tensors)}
    for file in set(files.values()):
        save_file({name: tensors[name] for name in files if files[name] == file}, folder / file)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
    write_text_files(folder, config)
    if residual_codes:
        semantic_codes = config["audio_decoder_config"]["vocab_size"]
        write_codec(folder / "codec.pth", semantic_codes=semantic_codes, residual_codes=residual_codes)
    return folder


def write_speaker(folder):
    """A model that ends its speech, which a random one does not: it counts through `SPOKEN_CODES`."""
    shape = TINY["text_config"]["vocab_size"], TINY["text_config"]["hidden_size"]
    table, head = 40 * uniform("table", shape), np.zeros(shape, np.float32)
    frames = [TINY["semantic_start_token_id"] + code for code in SPOKEN_CODES]
    head[[*frames, TINY["eos_token_id"]]] = table[[_markers(TINY)["<|voice|>"], *frames]] / 80
    changes = {f"{BACKBONE}.embed_tokens.weight": table, "lm_head.weight": head}
    return write_drama3(
        folder, changes={name: each.astype(ml_dtypes.bfloat16) for name, each in changes.items()}
    )


def write_text_files(folder, config):
    markers = _markers(config)
    tokenizer = _byte_level_tokenizer(markers["<|voice|>"])
    vocabulary = tokenizer["model"]["vocab"]
    vocabulary[f"unused{config['eos_token_id']}"] = vocabulary.pop("<|im_end|>")
    taken = set(markers.values())
    tokenizer["model"]["vocab"] = {piece: n for piece, n in vocabulary.items() if n not in taken} | markers
    pieces = tokenizer["model"]["vocab"]
    tokenizer["model"]["merges"] = [pair for pair in tokenizer["model"]["merges"] if "".join(pair) in pieces]
    flags = tokenizer["added_tokens"][0]
    tokenizer["added_tokens"] = [flags | {"id": n, "content": marker} for marker, n in markers.items()]
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "LICENSE").write_text("The licence.\n")


def _markers(config):
    first, last = config["semantic_start_token_id"], config["semantic_end_token_id"]
    markers = {"<|im_start|>": 1, "<|im_end|>": config["eos_token_id"]}
    markers |= {"<|voice|>": first - 2, "<|speaker:0|>": first - 1}
    return markers | {f"<|semantic:{code}|>": first + code for code in range(last - first + 1)}


def random_tensor(name, shape, coarse=False):
    """No norm is the identity, as in a fresh model, where it would hide mistakes."""
    if name.endswith("weight_scale_inv"):  # powers of two, which another implementation's bfloat16 keeps
        return np.exp2(np.rint(uniform(name, shape, mean=-6, deviation=0.7)))
    if ".experts." in name:
        values = uniform(name, shape, deviation=4)
        if coarse:
            values = np.rint(values)
            values[:, ::64] = -8
        return values.astype(ml_dtypes.float8_e4m3fn)
    if len(shape) == 1:
        mean, deviation = {"A_log": (-2, 1), "dt_bias": (0, 1)}.get(name.rpartition(".")[2], (0, 0.3))
        mean += name.endswith("linear_attn.norm.weight")
    else:
        mean, deviation = 0, 1 if "embed" in name else 1 / math.sqrt(shape[-1])
    return uniform(name, shape, mean=mean, deviation=deviation, dtype=ml_dtypes.bfloat16)


def tensor_shapes(config):
    text, tower = config["text_config"], config["audio_decoder_config"]
    width, books, codes = text["hidden_size"], tower["num_codebooks"], tower["vocab_size"]
    shapes = _weights(BACKBONE, embed_tokens=(text["vocab_size"], width), norm=(width,))
    shapes["lm_head.weight"] = (text["vocab_size"], width)
    for index, kind in enumerate(text["layer_types"]):
        layer = f"{BACKBONE}.layers.{index}"
        shapes |= _weights(layer, input_layernorm=(width,), post_attention_layernorm=(width,))
        shapes |= (_attention if kind == "full_attention" else _delta_net)(layer, text) | _mixture(
            layer, text
        )
    shapes |= _weights("audio_decoder", codebook_embeddings=(books * codes, width))
    for index in range(tower["shared_enrichment_layers"]):
        shapes |= _tower_layer(f"audio_decoder_mtp_shared.layers.{index}", tower, "semantic_embedding")
    for index in range(books - 1):
        shapes |= _tower_layer(f"audio_decoder_mtp.layers.{index}", tower, "codebook_embedding")
        shapes[f"audio_decoder_mtp.heads.{index}.weight"] = (codes, width)
    return shapes


def _weights(prefix, **shapes):
    return {f"{prefix}.{name}.weight": shape for name, shape in shapes.items()}


def _attention(layer, text):
    width, size = text["hidden_size"], text["head_dim"]
    query, key = text["num_attention_heads"] * size, text["num_key_value_heads"] * size
    projections = {"q_proj": (2 * query, width), "k_proj": (key, width), "v_proj": (key, width)}
    return _weights(
        f"{layer}.self_attn", **projections, o_proj=(width, query), q_norm=(size,), k_norm=(size,)
    )


def _delta_net(layer, text):
    name, width, heads = f"{layer}.linear_attn", text["hidden_size"], text["linear_num_value_heads"]
    value = heads * text["linear_value_head_dim"]
    mixed = 2 * text["linear_num_key_heads"] * text["linear_key_head_dim"] + value
    outputs = {"qkv": mixed, "z": value, "a": heads, "b": heads}
    return {f"{name}.A_log": (heads,), f"{name}.dt_bias": (heads,)} | _weights(
        name,
        **{f"in_proj_{part}": (size, width) for part, size in outputs.items()},
        conv1d=(mixed, 1, text["linear_conv_kernel_dim"]),
        norm=(text["linear_value_head_dim"],),
        out_proj=(width, value),
    )


def _mixture(layer, text):
    def expert(name, inner):
        return _weights(name, gate_proj=(inner, width), up_proj=(inner, width), down_proj=(width, inner))

    width = text["hidden_size"]
    shapes = _weights(f"{layer}.mlp", gate=(text["num_experts"], width), shared_expert_gate=(1, width))
    for index in range(text["num_experts"]):
        for name, shape in expert(f"{layer}.mlp.experts.{index}", text["moe_intermediate_size"]).items():
            shapes |= {name: shape, f"{name}_scale_inv": (shape[0] // _BLOCK, shape[1] // _BLOCK)}
    return shapes | expert(f"{layer}.mlp.shared_expert", text["shared_expert_intermediate_size"])


def _tower_layer(layer, tower, embedding):
    width, inner, size = tower["dim"], tower["intermediate_size"], tower["head_dim"]
    query, key, block = tower["n_head"] * size, tower["n_local_heads"] * size, f"{layer}.transformer_layer"
    return {
        **_weights(layer, **{embedding: (tower["vocab_size"], width)}, eh_proj=(width, 2 * width)),
        **_weights(layer, enorm=(width,), hnorm=(width,), final_layernorm=(width,)),
        **_weights(block, attention_norm=(width,), ffn_norm=(width,)),
        **_weights(f"{block}.attention", wqkv=(2 * query + 2 * key, width), wo=(width, query)),
        **_weights(f"{block}.attention", q_norm=(size,), k_norm=(size,)),
        **_weights(f"{block}.feed_forward", w1=(inner, width), w3=(inner, width), w2=(width, inner)),
    }
