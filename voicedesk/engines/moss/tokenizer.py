"""The published SentencePiece model, as a tokenizer that cannot produce a control token."""

import base64
import json
from pathlib import Path
from typing import Any

from voicedesk.runtime.convert.checkpoint import CheckpointError

_SPACE = "▁"


def convert_tokenizer(published: Path, target: Path) -> None:
    """Writes a SentencePiece BPE model as a `tokenizer.json`, the form that installed folders hold."""
    # Not at the top, since only an install needs them.
    from google.protobuf.message import DecodeError
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    try:
        model = ModelProto.FromString(published.read_bytes())
    except DecodeError as error:
        raise CheckpointError(f"{published.name} is not a SentencePiece model. Download it again.") from error
    vocabulary = {piece.piece: index for index, piece in enumerate(model.pieces)}
    scores = {piece.piece: piece.score for piece in model.pieces if piece.type == piece.NORMAL}
    merges, character_map = _merges(scores, vocabulary), model.normalizer_spec.precompiled_charsmap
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


def _merges(scores: dict[str, float], vocabulary: dict[str, int]) -> list[tuple[str, str]]:
    """Returns every way to join two normal pieces into a third, the likeliest first."""
    splits = [(text[:cut], text[cut:]) for text in scores for cut in range(1, len(text))]
    return sorted(
        (pair for pair in splits if pair[0] in scores and pair[1] in scores),
        key=lambda pair: (-scores["".join(pair)], vocabulary[pair[0]], vocabulary[pair[1]]),
    )
