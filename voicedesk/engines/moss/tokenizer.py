"""The published SentencePiece model, as a tokenizer that cannot produce a control token."""

import base64
import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from voicedesk.runtime.convert.checkpoint import CheckpointError

# Field numbers in SentencePiece's protocol buffers.
_PIECE, _NORMALISER = 1, 3
_TEXT, _SCORE, _KIND = 1, 2, 3
_CHARACTER_MAP = 2
_ORDINARY = 1
_VARINT, _SIZED, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}
_SPACE = "▁"


def convert_tokenizer(published: Path, target: Path) -> None:
    try:
        fields = list(_fields(published.read_bytes()))
        pieces = [dict(_fields(content)) for number, content in fields if number == _PIECE]
        vocabulary = {piece[_TEXT].decode(): index for index, piece in enumerate(pieces)}
        merges = _merges(pieces, vocabulary)
        character_map = dict(_fields(dict(fields).get(_NORMALISER, b""))).get(_CHARACTER_MAP)
    except (LookupError, ValueError, TypeError, AttributeError, struct.error) as error:
        raise CheckpointError(f"{published.name} is not a SentencePiece model. Download it again.") from error
    steps: list[dict[str, Any]] = [
        {"type": "Replace", "pattern": {"Regex": " +"}, "content": " "},
        {"type": "Strip", "strip_left": True, "strip_right": True},
        {"type": "Prepend", "prepend": _SPACE},
        {"type": "Replace", "pattern": {"String": " "}, "content": _SPACE},
    ]
    if character_map:
        steps.insert(
            0, {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(character_map).decode()}
        )
    tokenizer = {
        "normalizer": {"type": "Sequence", "normalizers": steps},
        "model": {"type": "BPE", "vocab": vocabulary, "merges": merges, "byte_fallback": True},
    }
    target.write_text(json.dumps(tokenizer))


def _merges(pieces: list[dict[int, Any]], vocabulary: dict[str, int]) -> list[tuple[str, str]]:
    """Every way to join two ordinary pieces into a third, the likeliest first."""
    scores = {
        piece[_TEXT].decode(): struct.unpack("<f", piece.get(_SCORE, bytes(4)))[0]
        for piece in pieces
        if piece.get(_KIND, _ORDINARY) == _ORDINARY
    }
    splits = [(text[:cut], text[cut:]) for text in scores for cut in range(1, len(text))]
    return sorted(
        (pair for pair in splits if pair[0] in scores and pair[1] in scores),
        key=lambda pair: (-scores["".join(pair)], vocabulary[pair[0]], vocabulary[pair[1]]),
    )


def _fields(message: bytes) -> Iterator[tuple[int, Any]]:
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        number, kind = divmod(tag, 8)
        if kind == _VARINT:
            value, position = _varint(message, position)
            yield number, value
            continue
        size, start = _varint(message, position) if kind == _SIZED else (_FIXED_SIZES[kind], position)
        if (position := start + size) > len(message):
            raise ValueError("cut short")
        yield number, message[start:position]


def _varint(message: bytes, position: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        byte, position = message[position], position + 1
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            return value, position
