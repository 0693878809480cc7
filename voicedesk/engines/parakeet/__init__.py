"""NVIDIA's Parakeet TDT: a FastConformer encoder and a token-and-duration transducer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from voicedesk.audio.voice_activity import Vad
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.chunked_asr import ChunkedRecognizer
from voicedesk.engines.parakeet.convert import build
from voicedesk.engines.parakeet.features import features
from voicedesk.engines.parakeet.model import Parakeet
from voicedesk.engines.protocols import DictationHints, Options, Recognizer
from voicedesk.paths import QUESTION_CLIP
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.executor import Array

__all__ = ["build", "load", "trial_workload"]


@dataclass(frozen=True)
class _ParakeetRecognizer(ChunkedRecognizer):
    """A chunked recogniser that is also a hotword, a multilingual and a dictation recogniser."""

    model: Parakeet

    def set_hotwords(self, terms: Sequence[str]) -> None:
        self.model.set_hotwords(terms)

    def expect(self, languages: Sequence[str]) -> None:
        self.model.expect(languages)

    def for_dictation(self, hints: DictationHints) -> Recognizer:
        recognize = partial(self.model.recognize, hints=hints)
        return ChunkedRecognizer(recognize, self.new_vad, checks_joins=True)


def load(
    folder: Path, options: Options, backend: Backend = CPU, vad: Callable[[], Vad] | None = None
) -> Recognizer:
    model = Parakeet(folder, backend)
    model.encoder.compile_kernels()
    return _ParakeetRecognizer(model.recognize, vad, model)


def trial_workload(folder: Path, options: Options, backend: Backend) -> Callable[[], Array]:
    from voicedesk.audio.files import read_audio  # FFmpeg is slow to load, and only trials need it here

    model = Parakeet(folder, backend)
    mel = features(np.concatenate([*read_audio(QUESTION_CLIP)]), model.config.mel_bins)
    return lambda: model.encoder.encode(mel, CancelToken())
