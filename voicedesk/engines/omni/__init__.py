"""LLaMA-Omni: Llama 3.1 with Whisper's encoder for ears, and speech units and a vocoder for a voice."""

from collections.abc import Callable
from pathlib import Path

from voicedesk.engines.decoder import exercise_decoder
from voicedesk.engines.omni.convert import build
from voicedesk.engines.omni.model import Omni
from voicedesk.engines.protocols import Options
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.executor import Array
from voicedesk.runtime.sampling import Sampler

__all__ = ["build", "load", "trial_workload"]

_CONTEXT = 2048  # the longest sequence that it was trained on
_GREEDY = Sampler(temperature=0)  # as its makers run it


def load(folder: Path, options: Options, backend: Backend = CPU) -> Omni:
    model = Omni(folder, _CONTEXT, _GREEDY, backend)
    model.decoder.compile_kernels()
    return model


def trial_workload(folder: Path, options: Options, backend: Backend) -> Callable[[], Array]:
    """The language model alone, which is most of the work and all that is sure to be used."""
    model = Omni(folder, _CONTEXT, _GREEDY, backend)
    return exercise_decoder(model.decoder, model.prompter)
