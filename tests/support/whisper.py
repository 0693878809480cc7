"""A small Whisper checkpoint of seeded random weights, in the published layout."""

import json
import math

from safetensors.numpy import save_file

from tests.support.checkpoints import _byte_level_tokenizer, uniform

END, START, ENGLISH, GERMAN, CHINESE, TRANSLATE, TRANSCRIBE, NO_SPEECH, NO_TIMESTAMPS = range(320, 329)

# Sizes differ from each other wherever they can, so that taking one for another shows.
CONFIG = {
    "model_type": "whisper",
    "activation_function": "gelu",
    "scale_embedding": False,
    "d_model": 128,
    "num_mel_bins": 80,
    "encoder_layers": 2,
    "encoder_attention_heads": 4,
    "encoder_ffn_dim": 192,
    "max_source_positions": 28,  # WebGPU's kernel for longer attention goes wrong on a software device
    "decoder_layers": 3,
    "decoder_attention_heads": 2,
    "decoder_ffn_dim": 64,
    "max_target_positions": 20,
    "vocab_size": 340,
    "pad_token_id": END,
    "bos_token_id": END,
    "eos_token_id": END,
    "decoder_start_token_id": START,
}
GENERATION = {
    "decoder_start_token_id": START,
    "eos_token_id": END,
    "is_multilingual": True,
    "lang_to_id": {"<|en|>": ENGLISH, "<|de|>": GERMAN, "<|zh|>": CHINESE},
    "task_to_id": {"translate": TRANSLATE, "transcribe": TRANSCRIBE},
    "no_timestamps_token_id": NO_TIMESTAMPS,
    "suppress_tokens": [0, 1, 2, 7],
    "begin_suppress_tokens": [9, END],
    "alignment_heads": [[1, 1], [2, 0], [2, 1]],
}


def write_whisper(folder, *, changes=None, **settings):
    """`changes` maps names to tensors that replace or join the random ones, or to None to leave one out."""
    folder.mkdir(parents=True, exist_ok=True)
    config = CONFIG | settings
    tensors = random_tensors(config) | (changes or {})
    kept = {name: tensor for name, tensor in tensors.items() if tensor is not None}
    save_file(kept, folder / "model.safetensors", {"format": "pt"})
    files = {"config": config, "generation_config": GENERATION, "tokenizer": _byte_level_tokenizer(END)}
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


def random_tensors(config):
    return {name: _random_tensor(name, shape) for name, shape in _shapes(config)}


def _random_tensor(name, shape):
    """No norm is the identity and no bias is zero, as in a fresh model, where they would hide mistakes."""
    if len(shape) == 1:
        return uniform(name, shape, mean=float(name.endswith("norm.weight")), deviation=0.2)
    if "embed" in name:
        return uniform(name, shape, deviation=1.5 if "positions" in name else 0.2)
    return uniform(name, shape, deviation=1 / math.sqrt(math.prod(shape[1:])))


def _shapes(config):
    width = config["d_model"]
    yield from _with_bias("model.encoder.conv1", width, config["num_mel_bins"], 3)
    yield from _with_bias("model.encoder.conv2", width, width, 3)
    yield "model.decoder.embed_tokens.weight", (config["vocab_size"], width)
    for side, positions, attentions in (
        ("encoder", "max_source_positions", ["self_attn"]),
        ("decoder", "max_target_positions", ["self_attn", "encoder_attn"]),
    ):
        yield f"model.{side}.embed_positions.weight", (config[positions], width)
        yield from _with_bias(f"model.{side}.layer_norm", width)
        for layer in range(config[f"{side}_layers"]):
            yield from _layer(f"model.{side}.layers.{layer}", width, config[f"{side}_ffn_dim"], attentions)


def _layer(name, width, inner, attentions):
    for attention in attentions:
        yield from _with_bias(f"{name}.{attention}_layer_norm", width)
        yield f"{name}.{attention}.k_proj.weight", (width, width)
        for part in ("q", "v", "out"):
            yield from _with_bias(f"{name}.{attention}.{part}_proj", width, width)
    yield from _with_bias(f"{name}.final_layer_norm", width)
    yield from _with_bias(f"{name}.fc1", inner, width)
    yield from _with_bias(f"{name}.fc2", width, inner)


def _with_bias(name, *shape):
    return (f"{name}.weight", shape), (f"{name}.bias", shape[:1])
