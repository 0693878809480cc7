"""A seeded random LLaMA-Omni in the published layout: four shards, a tokenizer and the vocoder's pickle.

Nothing here imports voicedesk, so that the same files can be given to another implementation.
"""

import itertools
import json
import math
import re
from dataclasses import dataclass, replace

import numpy as np
from safetensors.numpy import save_file

from tests.support import checkpoints
from tests.support.checkpoints import uniform
from tests.support.pickles import write_pickle

REPLY = "The capital of France is Paris."
"""What `write_checkpoint`'s model answers, whatever it is asked."""

SYSTEM = (
    "You are a helpful language and speech assistant. You are able to understand the speech content that "
    "the user provides, and assist the user with a variety of tasks using natural language."
)
AFTER_SPEECH = "\nPlease directly answer the questions in the user's speech."
CONTROLS = ["<|begin_of_text|>", "<|end_of_text|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"]
BEGIN, END_OF_TURN = 0, 4


@dataclass(frozen=True)
class Sizes:
    config: dict
    vocoder: dict
    # config.json has none of these.
    encoder_width: int
    encoder_layers: int
    projector_width: int
    encoder_frames: int = 1500

    def changed(self, **config):
        return replace(self, config=self.config | config)


PUBLISHED = Sizes(
    checkpoints.LLAMA_8B
    | {
        "model_type": "omni_speech2s_llama",
        "torch_dtype": "float16",
        "eos_token_id": [1, END_OF_TURN],
        "rope_scaling": {
            "rope_type": "llama3",
            "factor": 8.0,
            "low_freq_factor": 1.0,
            "high_freq_factor": 4.0,
            "original_max_position_embeddings": 8192,
        },
        "speech_encoder_type": "whisper",
        "speech_encoder_ds_rate": 5,
        "speech_normalize": False,
        "speech_projector_type": "linear",
        "speech_generator_type": "ctc",
        "ctc_decoder_config": "(2,4096,32,11008)",
        "ctc_upsample_factor": 25,
        "unit_vocab_size": 1000,
    },
    {
        "sampling_rate": 16_000,
        "num_embeddings": 1000,
        "embedding_dim": 128,
        "dur_predictor_params": {"var_pred_hidden_dim": 128, "var_pred_kernel_size": 3},
        "upsample_initial_channel": 512,
        "upsample_rates": [5, 4, 4, 2, 2],
        "upsample_kernel_sizes": [11, 8, 8, 4, 4],
        "resblock_kernel_sizes": [3, 7, 11],
        "resblock_dilation_sizes": [[1, 3, 5]] * 3,
    },
    encoder_width=1280,
    encoder_layers=32,
    projector_width=2048,
)
TINY = Sizes(
    PUBLISHED.config
    | {
        "hidden_size": 192,
        "intermediate_size": 128,
        "num_hidden_layers": 2,
        "num_attention_heads": 6,
        "num_key_value_heads": 2,
        "vocab_size": 384,
        # So that the scaling shows within a short sequence.
        "rope_scaling": PUBLISHED.config["rope_scaling"] | {"original_max_position_embeddings": 64},
        "ctc_decoder_config": "(2,256,4,320)",
        "unit_vocab_size": 20,
    },
    PUBLISHED.vocoder
    | {
        "num_embeddings": 20,
        "embedding_dim": 8,
        "dur_predictor_params": {"var_pred_hidden_dim": 8, "var_pred_kernel_size": 3},
        "upsample_initial_channel": 64,
    },
    encoder_width=128,
    encoder_layers=2,
    projector_width=64,
)

_LLAMA_3_PIECES = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
    r"|\s+(?!\S)|\s+"
)
_SHARDS = 4


def write_checkpoint(folder, sizes=TINY, *, answers=True, changes=None, words=""):
    """Writes the files under the names that the builder finds them by, and returns `folder`.

    If it `answers`, each token of REPLY leads to the next; otherwise it babbles. Its hidden states depend on
    the prompt either way. `changes` maps names to tensors that replace or join the random ones, or to None to
    leave one out; the vocoder's begin with "generator.". Each of `words` becomes one token.
    """
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer = _tokenizer(sizes.config["vocab_size"], words)
    tensors = {name: _random(name, shape, np.float16) for name, shape in tensor_shapes(sizes).items()}
    tensors["speech_generator.output_proj.weight"][-1] *= 3  # or a blank would hardly ever win
    if answers:
        _teach_reply(tensors, tokenizer["model"]["vocab"])
    tensors |= {f"generator.{name}": tensor for name, tensor in vocoder_tensors(sizes).items()}
    tensors = {name: tensor for name, tensor in (tensors | (changes or {})).items() if tensor is not None}
    pickled = [name for name in tensors if name.startswith("generator.")]
    vocoder = {name.removeprefix("generator."): tensors.pop(name) for name in pickled}
    write_pickle(folder / "vocoder.pt", {"generator": vocoder})
    for number, names in enumerate(np.array_split(list(tensors), _SHARDS), 1):  # some layers straddle two
        shard = {str(name): tensors[name] for name in names}
        save_file(shard, folder / f"model-{number:05}-of-{_SHARDS:05}.safetensors", {"format": "pt"})
    texts = {"config.json": sizes.config, "vocoder_config.json": sizes.vocoder, "tokenizer.json": tokenizer}
    for name, content in texts.items():
        (folder / name).write_text(json.dumps(content))
    return folder


def tensor_shapes(sizes):
    config, width = sizes.config, sizes.encoder_width
    encoder = _biased("conv1", width, 128, 3) | _biased("conv2", width, width, 3) | _biased("ln_post", width)
    encoder["positional_embedding"] = (sizes.encoder_frames, width)
    for block in (f"blocks.{layer}" for layer in range(sizes.encoder_layers)):
        for part in ("query", "value", "out"):
            encoder |= _biased(f"{block}.attn.{part}", width, width)
        encoder[f"{block}.attn.key.weight"] = (width, width)
        encoder |= _biased(f"{block}.mlp.0", 4 * width, width) | _biased(f"{block}.mlp.2", width, 4 * width)
        encoder |= _biased(f"{block}.attn_ln", width) | _biased(f"{block}.mlp_ln", width)
    generator = generator_config(config)
    return {
        **checkpoints.tensor_shapes(config),
        **{f"model.speech_encoder.{name}": shape for name, shape in encoder.items()},
        **_biased("model.speech_projector.linear1", sizes.projector_width, 5 * width),
        **_biased("model.speech_projector.linear2", config["hidden_size"], sizes.projector_width),
        **_biased("speech_generator.input_proj", generator["hidden_size"], config["hidden_size"]),
        **{
            name.replace("model.", "speech_generator."): shape
            for name, shape in checkpoints.tensor_shapes(generator).items()
            if ".layers." in name
        },
        **_biased("speech_generator.output_proj", config["unit_vocab_size"] + 1, generator["hidden_size"]),
    }


def generator_config(config):
    names = "num_hidden_layers", "hidden_size", "num_attention_heads", "intermediate_size"
    own = dict(zip(names, map(int, re.findall(r"\d+", config["ctc_decoder_config"])), strict=True))
    return config | own | {"num_key_value_heads": own["num_attention_heads"]}


def vocoder_shapes(sizes):
    config = sizes.vocoder
    width, channels = config["embedding_dim"], config["upsample_initial_channel"]
    shapes = {"dict.weight": (config["num_embeddings"], width), **_biased("dur_predictor.proj", 1, width)}
    for layer in (1, 2):
        shapes |= _biased(f"dur_predictor.conv{layer}.0", width, width, 3)
        shapes |= _biased(f"dur_predictor.ln{layer}", width)
    shapes |= _normed("conv_pre", channels, width, 7)
    for stage, kernel in enumerate(config["upsample_kernel_sizes"]):
        channels //= 2
        shapes |= _normed(f"ups.{stage}", 2 * channels, channels, kernel) | {f"ups.{stage}.bias": (channels,)}
        for block, size in enumerate(config["resblock_kernel_sizes"], 3 * stage):
            for half, layer in itertools.product((1, 2), range(3)):
                shapes |= _normed(f"resblocks.{block}.convs{half}.{layer}", channels, channels, size)
    return shapes | _normed("conv_post", 1, channels, 7)


def vocoder_tensors(sizes):
    """Returns a vocoder whose units last one to three frames, and whose audio is well within full scale."""
    tensors = {name: _random(name, shape, np.float32) for name, shape in vocoder_shapes(sizes).items()}
    tensors["dur_predictor.proj.weight"] *= 0.3
    tensors["dur_predictor.proj.bias"][:] = 1
    tensors["conv_post.weight_g"] *= 0.1
    tensors["conv_post.bias"] *= 0.1
    return tensors


def _biased(name, *shape):
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def _normed(name, *shape):
    return {f"{name}.weight_g": (shape[0], 1, 1), f"{name}.weight_v": shape, f"{name}.bias": shape[:1]}


def _random(name, shape, dtype):
    """No norm is the identity and no bias is zero, as in a fresh model, where they would hide mistakes."""
    if name.endswith("bias"):
        mean, deviation = 0.0, 0.2
    elif len(shape) == 1 or name.endswith("weight_g"):
        mean, deviation = 1.0, 0.2
    elif name.endswith(("weight_v", "dict.weight", "embed_tokens.weight")):
        mean, deviation = 0.0, 1.5
    else:
        # Sharp attention makes a token's slots differ, so that it gives several units.
        gain = 4.0 if name.startswith("speech_generator") and "self_attn" in name else 1.0
        mean, deviation = 0.0, gain / math.sqrt(math.prod(shape[1:]))
    return uniform(name, shape, mean=mean, deviation=deviation, dtype=dtype)


def _teach_reply(tensors, vocabulary):
    """A large embedding outweighs what the layers add, and the next token's row of the head points at it."""
    embeddings, head = tensors["model.embed_tokens.weight"], tensors["lm_head.weight"]
    chain = [*(vocabulary[piece] for piece in _pieces(f"\n\n{REPLY}")), END_OF_TURN]
    for token, following in itertools.pairwise(chain):
        head[following] = embeddings[token] / math.sqrt(embeddings.shape[1])
        embeddings[token] *= 2


def _pieces(text):
    return [
        piece.replace(" ", "Ġ").replace("\n", "Ċ") for piece in re.findall(r"\n\n|'s| ?[A-Za-z]+|\S", text)
    ]


def _tokenizer(size, words):
    """Makes a tokenizer of every byte and the prompt's words, so that the prompt is as long as Llama's."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    every_byte = map(chr, [*printable, *range(256, 512 - len(printable))])
    known = _pieces("\n\n".join([SYSTEM, AFTER_SPEECH, REPLY, words, "system", "user", "assistant"]))
    made_up = (f"Ġ{number}th" for number in range(size))
    pieces = list(dict.fromkeys([*CONTROLS, *every_byte, *known, *made_up]))[:size]
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False) | {"special": True}
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": False}
    split = {"type": "Split", "pattern": {"Regex": _LLAMA_3_PIECES}, "behavior": "Isolated", "invert": False}
    return {
        "version": "1.0",
        "added_tokens": [{"id": n, "content": token, **flags} for n, token in enumerate(CONTROLS)],
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, byte_level]},
        "decoder": byte_level,
        "model": {
            "type": "BPE",
            "vocab": {piece: n for n, piece in enumerate(pieces)},
            "merges": [],
            "ignore_merges": True,
        },
    }
