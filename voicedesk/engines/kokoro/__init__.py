"""Kokoro-82M, a StyleTTS 2 voice, rebuilt from the weights of its published graph."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.kokoro.convert import install_weights
from voicedesk.engines.kokoro.model import Kokoro
from voicedesk.engines.kokoro.voice import KokoroVoice
from voicedesk.engines.protocols import Options, Voice
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.convert.quantise import Precision
from voicedesk.runtime.executor import Array


def build(source: Path, target: Path, options: Options, report: Callable[[float], None]) -> None:
    install_weights(source, target, options["speakers"], Precision.of(options))


def load(folder: Path, options: Options, backend: Backend = CPU) -> Voice:
    return KokoroVoice(Kokoro(folder, backend), options["speakers"])


def trial_workload(folder: Path, options: Options, backend: Backend) -> Callable[[], Array]:
    """Returns a workload whose result is the magnitudes, since phases differ without being heard to."""
    kokoro = Kokoro(folder, backend)
    plan = kokoro.plan("ɡˈʊd mˈɔɹnɪŋ.", options["speakers"][0], 1.0, CancelToken())
    return lambda: np.exp(np.split(kokoro.spectrum(plan, CancelToken()), 2, axis=2)[0])
