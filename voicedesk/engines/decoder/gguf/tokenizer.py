"""Rebuilding tokenizer.json from a GGUF file's vocabulary."""

from dataclasses import dataclass
from typing import Any

from gguf import TokenType

from voicedesk.engines.decoder.gguf.file import GgufFile

_WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+"
_SIGNS_AND_SPACES = r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
_SPACE = "\u2581"  # as SentencePiece writes it


@dataclass(frozen=True)
class _ByteLevel:
    """What a GGUF file leaves out of a byte-level BPE tokenizer, and only names."""

    split: dict[str, Any]
    then_gpt2_split: bool = False
    normalizer: dict[str, Any] | None = None
    ignore_merges: bool = False
    adds_bos: bool = False
    """Whether a prompt starts with the BOS token, if the file does not say."""


def _split(numbers: str) -> dict[str, Any]:
    pattern = {"Regex": f"{_WORDS}|{numbers}|{_SIGNS_AND_SPACES}"}
    return {"type": "Split", "pattern": pattern, "behavior": "Isolated", "invert": False}


_LLAMA3 = _ByteLevel(_split(r"\p{N}{1,3}"), ignore_merges=True, adds_bos=True)
_QWEN2 = _ByteLevel(_split(r"\p{N}"), normalizer={"type": "NFC"})
_PRE_TOKENIZERS = {
    **dict.fromkeys(["llama-bpe", "llama3", "llama-v3"], _LLAMA3),
    **dict.fromkeys(["qwen2", "deepseek-r1-qwen"], _QWEN2),
    "smaug-bpe": _ByteLevel(_LLAMA3.split, ignore_merges=True),  # SmolLM3's
    "smollm": _ByteLevel({"type": "Digits", "individual_digits": True}, then_gpt2_split=True),
}


def tokenizer_json(file: GgufFile) -> dict[str, Any]:
    tokens, types = file.require("tokenizer.ggml.tokens"), file.require("tokenizer.ggml.token_type")
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    added = [
        {"id": id, "content": token, "special": kind != TokenType.USER_DEFINED, **flags}
        for id, (token, kind) in enumerate(zip(tokens, types, strict=True))
        if kind in (TokenType.CONTROL, TokenType.USER_DEFINED, TokenType.UNKNOWN)
    ]
    vocabulary = {token: id for id, token in enumerate(tokens)}
    rest = _sentencepiece(file, vocabulary) if _is_sentencepiece(file) else _byte_level(file, vocabulary)
    return {"version": "1.0", "added_tokens": added, **rest}


def adds_bos(file: GgufFile) -> bool:
    """Whether a prompt must start with the BOS token."""
    usually = _is_sentencepiece(file) or _pre_tokenizer(file).adds_bos
    return bool(file.metadata.get("tokenizer.ggml.add_bos_token", usually))


def _is_sentencepiece(file: GgufFile) -> bool:
    if (kind := file.require("tokenizer.ggml.model")) not in ("llama", "gpt2"):
        raise file.refusal(f"has a tokenizer of the kind {kind!r:.40}, which voicedesk cannot rebuild")
    return bool(kind == "llama")


def _pre_tokenizer(file: GgufFile) -> _ByteLevel:
    if (name := file.require("tokenizer.ggml.pre")) not in _PRE_TOKENIZERS:
        raise file.refusal(f"has the pre-tokenizer {name!r:.40}, which voicedesk does not know")
    return _PRE_TOKENIZERS[name]


def _byte_level(file: GgufFile, vocabulary: dict[str, int]) -> dict[str, Any]:
    kind, merges = _pre_tokenizer(file), [each.split(" ") for each in file.require("tokenizer.ggml.merges")]
    to_bytes = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": True,
        "use_regex": kind.then_gpt2_split,
    }
    return {
        "normalizer": kind.normalizer,
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [kind.split, to_bytes]},
        "decoder": to_bytes,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": merges, "ignore_merges": kind.ignore_merges},
    }


def _sentencepiece(file: GgufFile, vocabulary: dict[str, int]) -> dict[str, Any]:
    """SentencePiece keeps no merges: it joins any two pieces that make a third, the best scored first."""
    scores, types = file.require("tokenizer.ggml.scores"), file.require("tokenizer.ggml.token_type")
    pieces = [piece for piece, id in vocabulary.items() if types[id] == TokenType.NORMAL]
    merges = [
        [piece[:cut], piece[cut:]]
        for piece in sorted(pieces, key=lambda piece: -scores[vocabulary[piece]])
        for cut in range(len(piece) - 1, 0, -1)
        if piece[:cut] in vocabulary and piece[cut:] in vocabulary
    ]
    adds_space = bool(file.metadata.get("tokenizer.ggml.add_space_prefix", True))
    normalizers = [
        *([{"type": "Prepend", "prepend": _SPACE}] if adds_space else []),
        {"type": "Replace", "pattern": {"String": " "}, "content": _SPACE},
    ]
    decoders = [
        {"type": "Replace", "pattern": {"String": _SPACE}, "content": " "},
        {"type": "ByteFallback"},
        {"type": "Fuse"},
        {"type": "Strip", "content": " ", "start": int(adds_space), "stop": 0},
    ]
    return {
        "normalizer": {"type": "Sequence", "normalizers": normalizers},
        "decoder": {"type": "Sequence", "decoders": decoders},
        "model": {"type": "BPE", "vocab": vocabulary, "merges": merges, "byte_fallback": True},
    }
