"""Tiny GGUF files, made from the checkpoints of `checkpoints.py` with llama.cpp's own writer and names."""

import json

import gguf
import numpy as np
from safetensors.numpy import load_file

from tests.support.checkpoints import CONTROL_TOKENS

_SETTINGS = {
    "embedding_length": "hidden_size",
    "feed_forward_length": "intermediate_size",
    "block_count": "num_hidden_layers",
    "attention.head_count": "num_attention_heads",
    "attention.head_count_kv": "num_key_value_heads",
    "attention.key_length": "head_dim",
    "attention.layer_norm_rms_epsilon": "rms_norm_eps",
    "rope.freq_base": "rope_theta",
}


def write_gguf(path, checkpoint, kind="F32", *, metadata=None, tensors=None, **splitting):
    """Returns `path`. `metadata` and `tensors` replace or join the checkpoint's, and None leaves one out."""
    config = _read(checkpoint / "config.json")
    writer = gguf.GGUFWriter(path, config["model_type"], **splitting)
    for key, value in (_metadata(checkpoint, config) | (metadata or {})).items():
        if value is not None:
            writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    for name, tensor in (_tensors(checkpoint, config) | (tensors or {})).items():
        if tensor is not None:
            stored = gguf.GGMLQuantizationType[kind if tensor.ndim > 1 else "F32"]
            writer.add_tensor(name, gguf.quantize(tensor, stored), raw_dtype=stored)
    write(writer)
    return path


def write(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _metadata(checkpoint, config):
    model = _read(checkpoint / "tokenizer.json")["model"]
    tokens = sorted(model["vocab"], key=model["vocab"].get)
    types = [gguf.TokenType.CONTROL if each in CONTROL_TOKENS else gguf.TokenType.NORMAL for each in tokens]
    return {
        **{f"{config['model_type']}.{key}": config.get(name) for key, name in _SETTINGS.items()},
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "smollm",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": list(map(int, types)),
        "tokenizer.ggml.merges": [" ".join(pair) for pair in model["merges"]],
        "tokenizer.ggml.bos_token_id": 1,
        "tokenizer.ggml.eos_token_id": 2,
        "tokenizer.chat_template": _read(checkpoint / "tokenizer_config.json")["chat_template"],
    }


def _tensors(checkpoint, config):
    names = gguf.get_tensor_name_map(
        gguf.MODEL_ARCH[config["model_type"].upper()], config["num_hidden_layers"]
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    tensors = {}
    for name, tensor in load_file(checkpoint / "model.safetensors").items():
        if config["model_type"] in ("llama", "smollm3") and (count := heads.get(name.split(".")[-2])):
            first, second = np.split(tensor.reshape(count, -1, tensor.shape[1]), 2, axis=1)
            tensor = np.stack([first, second], axis=2).reshape(tensor.shape)
        tensors[names.get_name(name, (".weight", ".bias"))] = tensor.astype(np.float32)
    return tensors


def _read(path):
    return json.loads(path.read_text())
