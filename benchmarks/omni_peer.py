"""llama.cpp's side of omni_tokens.py, run by the peers' Python."""

import json
import os
import sys
from pathlib import Path

import gguf
import llama_cpp
import numpy as np

from benchmarks.timing import median_ms

Q4_0, Q6_K = gguf.GGMLQuantizationType.Q4_0, gguf.GGMLQuantizationType.Q6_K
_SCALE_AT = {Q4_0: slice(0, 2), Q6_K: slice(-2, None)}  # within a block
_FIRST_TOKEN = 100


def write_random_model(config: dict, path: Path) -> None:
    """Writes a GGUF file in the types that llama.cpp chooses for Q4_0, with a 6-bit head."""
    width, inner, vocabulary = config["hidden_size"], config["intermediate_size"], config["vocab_size"]
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
    file = gguf.GGUFWriter(path, "llama")
    file.add_context_length(2048)
    file.add_embedding_length(width)
    file.add_block_count(config["num_hidden_layers"])
    file.add_feed_forward_length(inner)
    file.add_head_count(heads)
    file.add_head_count_kv(kv_heads)
    file.add_layer_norm_rms_eps(config["rms_norm_eps"])
    file.add_tokenizer_model("none")
    file.add_vocab_size(vocabulary)
    ones = np.ones(width, np.float32)
    file.add_tensor("token_embd.weight", _random_blocks(vocabulary, width, Q4_0), raw_dtype=Q4_0)
    file.add_tensor("output.weight", _random_blocks(vocabulary, width, Q6_K), raw_dtype=Q6_K)
    file.add_tensor("output_norm.weight", ones)
    shapes = {
        **dict.fromkeys(("attn_q", "attn_output"), (width, width)),
        **dict.fromkeys(("attn_k", "attn_v"), (width // heads * kv_heads, width)),
        **dict.fromkeys(("ffn_gate", "ffn_up"), (inner, width)),
        "ffn_down": (width, inner),
    }
    matrices = {name: _random_blocks(*shape, Q4_0) for name, shape in shapes.items()}
    for layer in range(config["num_hidden_layers"]):
        for name, blocks in matrices.items():
            file.add_tensor(f"blk.{layer}.{name}.weight", blocks, raw_dtype=Q4_0)
        for name in ("attn_norm", "ffn_norm"):
            file.add_tensor(f"blk.{layer}.{name}.weight", ones)
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


def _random_blocks(outputs: int, inputs: int, kind: gguf.GGMLQuantizationType) -> np.ndarray:
    values, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = np.random.default_rng(0).integers(0, 256, (outputs, inputs // values, size), np.uint8)
    blocks[..., _SCALE_AT[kind]] = np.array([0.002], np.float16).view(np.uint8)
    return blocks.reshape(outputs, -1)


def serve(folder: str, prompt_tokens: str, steps: str) -> None:
    write_random_model(json.loads(Path(folder, "config.json").read_text()), path := Path(folder, "peer.gguf"))
    model_settings, settings = (
        llama_cpp.llama_model_default_params(),
        llama_cpp.llama_context_default_params(),
    )
    settings.n_ctx, settings.n_threads, settings.n_threads_batch = 2048, os.cpu_count(), os.cpu_count()
    llama_cpp.llama_backend_init()
    llama_cpp._logger.set_verbose(False)
    # Its `Llama` class insists on a tokenizer.
    model = llama_cpp.llama_model_load_from_file(bytes(path), model_settings)
    context = llama_cpp.llama_init_from_model(model, settings)

    def read(*tokens: int) -> None:
        array = (llama_cpp.llama_token * len(tokens))(*tokens)
        if llama_cpp.llama_decode(context, llama_cpp.llama_batch_get_one(array, len(tokens))):
            raise RuntimeError("llama.cpp could not read the tokens")

    read(*[_FIRST_TOKEN] * int(prompt_tokens))
    print("{}", flush=True)
    for _ in sys.stdin:
        print(
            json.dumps({"step_ms": median_ms(read, range(_FIRST_TOKEN, _FIRST_TOKEN + int(steps)))}),
            flush=True,
        )


if __name__ == "__main__":
    serve(*sys.argv[1:])
