"""The prompt, as rows: a token, and then a frame's codes, or zeros for text."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from voicedesk.engines.drama3.config import Config
from voicedesk.runtime.convert.checkpoint import CheckpointError, read_json
from voicedesk.storage.text import scrub

Rows = NDArray[np.int32]

_START, _END, _VOICE, _SPEAKER = "<|im_start|>", "<|im_end|>", "<|voice|>", "<|speaker:0|>"
_TASK = "convert the provided text to speech"


@dataclass(frozen=True, eq=False)
class Reference:
    """Reference speech for the model to imitate."""

    transcript: str
    codes: NDArray[np.int32]
    """The encoded audio, [frames, codebooks]."""


class Prompter:
    """Builds prompts.

    Their parts are tokenised separately, as in training, since joined text gives other tokens.
    """

    def __init__(self, folder: Path, config: Config) -> None:
        self._config = config
        description = read_json(folder / "tokenizer.json")
        self._markers = {token["content"]: token["id"] for token in description["added_tokens"]}
        last_code = config.book_size - 1
        implied = {
            _END: config.end_token,
            "<|semantic:0|>": config.first_audio_token,
            f"<|semantic:{last_code}|>": config.first_audio_token + last_code,
        }
        for marker in (_START, _VOICE, _SPEAKER, *implied):
            if marker not in self._markers or self._markers[marker] != implied.get(
                marker, self._markers[marker]
            ):
                raise CheckpointError(
                    f"tokenizer.json and config.json disagree on {marker}. Use the files of one model."
                )
        # It is not told of the markers, so text that spells one stays text.
        self._tokenizer = Tokenizer.from_str(json.dumps(description | {"added_tokens": []})).compile()

    def prefix(self, reference: Reference | None) -> Rows:
        """Returns the prefix that comes before the text. Its last row is the first of `request`'s."""
        task = [self._text(_TASK)]
        if reference:
            task = [
                self._text(f"{_TASK} reference to the following:"),
                self._text("\n\n[Reference 1]\nText: "),
                self._marked(_SPEAKER, f" {_one_line(reference.transcript)}\nSpeech: "),
                self.audio(reference.codes),
            ]
        turn = [self._marked(_END, "\n"), self._marked(_START, "user\n"), self._marked(_SPEAKER)]
        return np.vstack([self._marked(_START, "system\n"), *task, *turn])

    def request(self, text: str) -> Rows:
        """Returns the rows of the text, and of the markers up to its first frame."""
        reply = [self._marked(_END, "\n"), self._marked(_START, "assistant\n"), self._marked(_VOICE)]
        return np.vstack([self._marked(_SPEAKER, f" {_one_line(text)}"), *reply])

    def audio(self, codes: NDArray[np.int32]) -> Rows:
        return np.hstack([codes[:, :1] + self._config.first_audio_token, codes], dtype=np.int32)

    def _marked(self, marker: str, text: str = "") -> Rows:
        return np.vstack([self._rows([self._markers[marker]]), self._text(text)])

    def _text(self, text: str) -> Rows:
        return self._rows(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _rows(self, tokens: list[int]) -> Rows:
        rows = np.zeros((len(tokens), 1 + self._config.books), np.int32)
        rows[:, 0] = tokens
        return rows


def _one_line(text: str) -> str:
    """Collapses whitespace, since a line break can end the turn early."""
    return " ".join(scrub(text).split())
