"""Silero VAD: how likely it is that 32 ms of audio is speech."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.voice_activity import Vad
from voicedesk.engines.protocols import Options
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.executor import Session, Workload, open_session

_GRAPH_FILE = "silero_vad.onnx"
_CONTEXT_SAMPLES = 64


def build(source: Path, target: Path, options: Options, report: Callable[[float], None]) -> None:
    shutil.copyfile(source / _GRAPH_FILE, target / _GRAPH_FILE)


def load(folder: Path, options: Options, backend: Backend = CPU) -> Callable[[], Vad]:
    """Returns a factory that makes a VAD, with fresh state, for each stream."""
    session = open_session(folder / _GRAPH_FILE, Workload.TINY, backend)
    return lambda: _SileroVad(session)


class _SileroVad:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._state = np.zeros((2, 1, 128), np.float32)
        self._context: Samples = np.zeros(_CONTEXT_SAMPLES, np.float32)

    def __call__(self, frame: Samples) -> float:
        window = np.concatenate([self._context, frame])[None]
        self._context = frame[-_CONTEXT_SAMPLES:]
        probability, self._state = self._session.run(
            {"input": window, "state": self._state, "sr": np.array(SPEECH_RATE_HZ, np.int64)}
        )
        return float(probability.item())
