"""Piper voices: the published VITS graph, split so that its vocoder can be streamed."""

from collections.abc import Callable
from pathlib import Path

from voicedesk.cancel import CancelToken
from voicedesk.engines.piper.convert import build
from voicedesk.engines.piper.model import Piper
from voicedesk.engines.piper.voice import PiperVoice
from voicedesk.engines.protocols import Options, Voice
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.executor import Array

__all__ = ["build", "load", "trial_workload"]


def load(folder: Path, options: Options, backend: Backend = CPU) -> Voice:
    return PiperVoice(Piper(folder, backend))


def trial_workload(folder: Path, options: Options, backend: Backend) -> Callable[[], Array]:
    piper = Piper(folder, backend)
    plan = piper.plan(["Good", "morning."], 1.0, CancelToken())
    return lambda: piper.sound(plan.latents, 0, plan.frames, CancelToken())
