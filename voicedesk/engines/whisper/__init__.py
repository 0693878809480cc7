"""OpenAI's Whisper: an encoder-decoder transformer that transcribes 30 s at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voicedesk.audio.voice_activity import Vad
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.chunked_asr import ChunkedRecognizer
from voicedesk.engines.protocols import Options, Recognizer
from voicedesk.engines.whisper.convert import build
from voicedesk.engines.whisper.model import Whisper
from voicedesk.paths import QUESTION_CLIP
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.executor import Array

__all__ = ["build", "load", "trial_workload"]


@dataclass(frozen=True)
class _WhisperRecognizer(ChunkedRecognizer):
    """A chunked recogniser that is also a `MultilingualRecognizer`."""

    expect: Callable[[Sequence[str]], None]


def load(
    folder: Path, options: Options, backend: Backend = CPU, vad: Callable[[], Vad] | None = None
) -> Recognizer:
    model = Whisper(folder, backend)
    return _WhisperRecognizer(model.recognize, vad, model.expect)


def trial_workload(folder: Path, options: Options, backend: Backend) -> Callable[[], Array]:
    from voicedesk.audio.files import read_audio  # FFmpeg is slow to load, and only trials need it here

    model, clip = Whisper(folder, backend), np.concatenate([*read_audio(QUESTION_CLIP)])
    special = model.config.tokens
    # The same text on every backend, since logits can be compared only after the same tokens.
    text = model.tokenizer.encode(" What is the capital of France?", add_special_tokens=False).ids
    tokens = [*special.prompt(next(iter(special.languages.values()))), *text]

    def run() -> Array:
        cancel = CancelToken()
        model.network.encode(clip, cancel)
        return np.stack(
            [model.network.step(token, position, cancel).logits for position, token in enumerate(tokens)]
        )

    return run
