"""The model's prompt, and the cutting of a script into passages that fit in it."""

import json
import re
from collections.abc import Iterator, Sequence
from enum import Enum
from pathlib import Path

import numpy as np
from tokenizers import CompiledTokenizer, Tokenizer

from voicedesk.engines.protocols import Line
from voicedesk.runtime.blocks import embedding
from voicedesk.runtime.convert.checkpoint import CheckpointError, Floats, read_json
from voicedesk.runtime.executor import Workload
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.weights import Weights
from voicedesk.storage.text import scrub

TOKENIZER_FILE = "tokenizer.json"
TABLE = "model.language_model.embed_tokens"

_INSTRUCTION = (
    " Transform the text provided by various speakers into speech output, "
    "utilizing the distinct voice of each respective speaker.\n"
)
_BOUNDARIES = (re.compile(r"(?<=[.!?] )|(?<=[。！？])"), re.compile(r"(?<= )"), re.compile(r"(?<=.)"))
"""Where text may be cut, best first: after a sentence, a word, or anywhere."""


class Control(Enum):
    """The only tokens that the model generates. It reuses Qwen's vision tokens."""

    FRAME = "<|vision_pad|>"
    START = "<|vision_start|>"
    END = "<|vision_end|>"
    STOP = "<|endoftext|>"


class Prompter:
    """Builds prompts as embeddings, [positions, width], since voices have no tokens."""

    def __init__(self, weights: Weights) -> None:
        self._tokenizer, control_ids = _read_tokenizer(weights.folder / TOKENIZER_FILE)
        graph = Graph(weights)  # on the CPU, where only the rows that are used take memory
        graph.output("rows", embedding(graph, graph.input("tokens", np.int32, ["count"]), TABLE))
        self._table = graph.session(Workload.TINY)
        self.controls = dict(zip(Control, self._rows(control_ids), strict=True))

    def prefix(self, voices: Sequence[Floats]) -> Floats:
        """Returns the prompt's prefix, which depends on the voices but not on the text."""
        parts = [self._embed(_INSTRUCTION)]
        if voices:
            parts.append(self._embed(" Voice input:\n"))
        start, end = self.controls[Control.START], self.controls[Control.END]
        for number, voice in enumerate(voices):
            parts += [self._embed(f" Speaker {number}:"), start, voice, end, self._embed("\n")]
        return np.vstack(parts)

    def passage(self, lines: Sequence[Line]) -> Floats:
        """Returns the rest of the prompt, up to but not including the START that ends it."""
        return self._embed(" Text input:\n", *map(_labelled, lines), " Speech output:\n")

    def passages(self, script: Sequence[Line], max_tokens: int) -> Iterator[list[Line]]:
        """Splits a script into passages of at most `max_tokens`, with its whitespace collapsed.

        A line that does not fit continues in the next passage.
        """
        passage: list[Line] = []
        room = max_tokens
        for line in script:
            label = self._length(_labelled(Line(line.speaker, "")))
            begun = False
            for piece in self._pieces(" ".join(line.text.split()), max_tokens - label):
                size = self._length(piece)
                if passage and size + label * (not begun) > room:
                    yield passage
                    passage, room, begun = [], max_tokens, False
                room -= size + label * (not begun)
                passage.append(Line(line.speaker, (passage.pop().text if begun else "") + piece))
                begun = True
        if passage:
            yield passage

    def _pieces(self, text: str, max_tokens: int, level: int = 0) -> Iterator[str]:
        for piece in filter(None, _BOUNDARIES[level].split(text)):
            if level + 1 < len(_BOUNDARIES) and self._length(piece) > max_tokens:
                yield from self._pieces(piece, max_tokens, level + 1)
            else:
                yield piece

    def _length(self, text: str) -> int:
        return len(self._tokens(text))

    def _embed(self, *pieces: str) -> Floats:
        """Embeds the pieces. Each is tokenised on its own, as in training."""
        return self._rows([token for piece in pieces for token in self._tokens(piece)])

    def _tokens(self, text: str) -> list[int]:
        plain = scrub(text).replace("’", "'")
        return self._tokenizer.encode(plain, add_special_tokens=False).ids

    def _rows(self, tokens: list[int]) -> Floats:
        return self._table.run({"tokens": np.array(tokens, np.int32)})[0]


def _labelled(line: Line) -> str:
    return f" Speaker {line.speaker}: {line.text.strip()}\n"


def _read_tokenizer(path: Path) -> tuple[CompiledTokenizer, list[int]]:
    """Returns the tokenizer and the control tokens' ids.

    The tokenizer does not know the control tokens, so text that spells one stays text.
    """
    description = read_json(path)
    added = {token["content"]: token["id"] for token in description["added_tokens"]}
    for control in Control:
        if control.value not in added:
            raise CheckpointError(f"{path.name} has no token {control.value}. Use that of Qwen/Qwen2.5-1.5B.")
    tokenizer = Tokenizer.from_str(json.dumps(description | {"added_tokens": []})).compile()
    return tokenizer, [added[control.value] for control in Control]
