"""NVIDIA's Parakeet TDT: a FastConformer encoder and a token-and-duration transducer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voicedesk.audio.voice_activity import Vad
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.chunked_asr import ChunkedRecognizer
from voicedesk.engines.parakeet.convert import build
from voicedesk.engines.parakeet.features import features
from voicedesk.engines.parakeet.model import Parakeet
from voicedesk.engines.protocols import Options, Recognizer
from voicedesk.paths import QUESTION_CLIP
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.executor import Array

__all__ = ["build", "load", "trial_workload"]


@dataclass(frozen=True)
class _ParakeetRecognizer(ChunkedRecognizer):
    """A chunked recogniser that is also a `HotwordRecognizer` and a `MultilingualRecognizer`."""

    set_hotwords: Callable[[Sequence[str]], None]
    expect: Callable[[Sequence[str]], None]


def load(
    folder: Path, options: Options, backend: Backend = CPU, vad: Callable[[], Vad] | None = None
) -> Recognizer:
    model = Parakeet(folder, backend)
    model.encoder.compile_kernels()
    return _ParakeetRecognizer(model.recognize, vad, model.set_hotwords, model.expect)


def trial_workload(folder: Path, options: Options, backend: Backend) -> Callable[[], Array]:
    from voicedesk.audio.files import read_audio  # FFmpeg is slow to load, and only trials need it here

    model = Parakeet(folder, backend)
    mel = features(np.concatenate([*read_audio(QUESTION_CLIP)]), model.config.mel_bins)
    return lambda: model.encoder.encode(mel, CancelToken())
