"""Smart Turn endpointing: the probability, from the audio alone, that a pause ends the speaker's turn."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.mel import HOP
from voicedesk.engines.protocols import Options
from voicedesk.engines.whisper.features import features
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.executor import Workload, open_session

_GRAPH_FILE = "smart-turn-v3.2-cpu.onnx"
_WINDOW_SAMPLES = 8 * SPEECH_RATE_HZ
_BINS = 80


def build(source: Path, target: Path, options: Options, report: Callable[[float], None]) -> None:
    shutil.copyfile(source / _GRAPH_FILE, target / _GRAPH_FILE)


def load(folder: Path, options: Options, backend: Backend = CPU) -> Callable[[Samples, CancelToken], float]:
    """Returns a function that gives the end-of-turn probability from the last 8 s of 16 kHz speech."""
    session = open_session(folder / _GRAPH_FILE, Workload.STEPS, backend)

    def end_probability(speech: Samples, cancel: CancelToken) -> float:
        end = speech[-_WINDOW_SAMPLES:]
        padded = np.pad(end, (_WINDOW_SAMPLES - len(end), 0))
        normalised = (padded - padded.mean()) / np.sqrt(padded.var() + 1e-7)
        mel = features(normalised, _BINS, _WINDOW_SAMPLES // HOP)
        (probability,) = session.run({"input_features": mel[None]}, cancel)  # although it is named logits
        return float(probability.item())

    return end_probability
