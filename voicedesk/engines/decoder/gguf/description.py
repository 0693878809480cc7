"""The configuration, tokenizer and chat template that a GGUF file holds, as a checkpoint's JSON files."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from gguf import TokenType, dequantize

from voicedesk.engines.decoder.gguf.file import GgufFile
from voicedesk.engines.decoder.gguf.tokenizer import adds_bos, tokenizer_json
from voicedesk.engines.decoder.prompt import Prompter
from voicedesk.engines.protocols import Message

ROPE_FACTORS = "rope_freqs.weight"
_ARCHITECTURES = ("llama", "qwen2", "qwen3", "smollm3")
# A file names only one or two of the tokens that end a reply.
_USUAL_STOPS = (
    "<|im_end|>",
    "<|endoftext|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|end_of_text|>",
    "<|end|>",
    "</s>",
)
_SAMPLE = [
    Message("system", "Be brief."),
    Message("user", "Why?"),
    Message("assistant", "So."),
    Message("user", "How?"),
]


def require_chat_model(file: GgufFile) -> None:
    """Raises unless the file's metadata describe a chat model that the decoder can run."""
    stated = file.metadata.get
    architecture, whole = file.require("general.architecture"), "Import the file of a whole chat model."
    if stated("general.type") == "adapter":
        raise file.refusal("is an adapter, such as a LoRA, and not a model", whole)
    if architecture == "clip":
        raise file.refusal("is a projector for pictures or sound, and not a model", whole)
    if stated(f"{architecture}.pooling_type"):
        raise file.refusal("is an embedding model, which cannot chat", whole)
    if architecture not in _ARCHITECTURES:
        raise file.refusal(
            f"has the architecture {architecture!r:.40}, and voicedesk runs {', '.join(_ARCHITECTURES)}"
        )
    if stated(f"{architecture}.expert_count"):
        raise file.refusal("is a mixture of experts, which voicedesk does not run")
    scaling = stated(f"{architecture}.rope.scaling.type", "linear")
    factor = stated(f"{architecture}.rope.scaling.factor", stated(f"{architecture}.rope.scale_linear"))
    if scaling != "none" and factor not in (None, 0, 1):
        raise file.refusal(
            f"has {scaling!s:.40} RoPE scaling", "Import the model's edition with the usual context length."
        )
    if "token_embd.weight" not in file.tensors:
        raise file.refusal("holds no model's weights", whole)
    if not stated("tokenizer.chat_template"):
        raise file.refusal(
            "has no chat template", "Import a recent file of the model's Instruct or Chat edition."
        )


def write_description(file: GgufFile, folder: Path) -> None:
    """Writes the JSON files, and tries the template and the tokenizer, before any long conversion."""
    require_chat_model(file)
    try:
        contents = {
            "config.json": _config(file),
            "generation_config.json": {"eos_token_id": _stop_tokens(file)},
            "tokenizer.json": tokenizer_json(file),
            "tokenizer_config.json": _tokenizer_config(file),
        }
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise file.refusal("has metadata that contradict each other", "Download it again.") from error
    for name, content in contents.items():
        (folder / name).write_text(json.dumps(content))
    try:
        Prompter(folder).encode(_SAMPLE)
    except Exception as error:  # a template is a program, which can fail in any way
        reason = " ".join(str(error).split()).rstrip(".")
        raise file.refusal(f"has a chat template or tokenizer that fails here ({reason:.200})") from error


def _config(file: GgufFile) -> dict[str, Any]:
    architecture = file.require("general.architecture")

    def setting(key: str, default: float | None = None) -> Any:
        name = f"{architecture}.{key}"
        return file.require(name) if default is None else file.metadata.get(name, default)

    width, heads = int(setting("embedding_length")), int(setting("attention.head_count"))
    head_size = setting("attention.key_length", width // heads)
    if setting("rope.dimension_count", head_size) != head_size:
        raise file.refusal("applies RoPE to only a part of each head, which voicedesk does not do")
    factors = file.tensors.get(ROPE_FACTORS)
    return {
        "model_type": architecture,
        "hidden_size": width,
        "intermediate_size": int(setting("feed_forward_length")),
        "num_hidden_layers": int(setting("block_count")),
        "num_attention_heads": heads,
        "num_key_value_heads": int(setting("attention.head_count_kv", heads)),
        "head_dim": head_size,
        "vocab_size": file.tensors["token_embd.weight"].shape[0],
        "tie_word_embeddings": "output.weight" not in file.tensors,
        "rms_norm_eps": setting("attention.layer_norm_rms_epsilon"),
        "rope_theta": setting("rope.freq_base", 10_000.0),
        "rope_factors": np.reshape(dequantize(factors.rows(), factors.type), head_size // 2).tolist()
        if factors
        else [],
    }


def _stop_tokens(file: GgufFile) -> list[int]:
    tokens, types = file.require("tokenizer.ggml.tokens"), file.require("tokenizer.ggml.token_type")
    stops = {
        file.require("tokenizer.ggml.eos_token_id"),
        *file.metadata.get("tokenizer.ggml.eos_token_ids", ()),
    }
    stops |= {file.metadata.get(f"tokenizer.ggml.{kind}_token_id") for kind in ("eot", "eom")}
    stops |= {
        id for id, token in enumerate(tokens) if token in _USUAL_STOPS and types[id] != TokenType.NORMAL
    }
    return sorted(stops - {None})


def _tokenizer_config(file: GgufFile) -> dict[str, Any]:
    tokens, template = file.require("tokenizer.ggml.tokens"), file.require("tokenizer.chat_template")
    ids = {name: file.metadata.get(f"tokenizer.ggml.{name}_id") for name in ("bos_token", "eos_token")}
    named = {name: "" if id is None else tokens[id] for name, id in ids.items()}
    if adds_bos(file) and "bos_token" not in template and named["bos_token"] not in template:
        template = "{{ bos_token }}" + template
    return {**named, "chat_template": template}
