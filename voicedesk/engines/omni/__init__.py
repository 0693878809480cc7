"""LLaMA-Omni: Llama 3.1 with Whisper's encoder for speech input, and a unit vocoder for speech output."""

from collections.abc import Callable
from pathlib import Path

from voicedesk.engines.decoder import decoder_workload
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
    """Returns a workload for the language model alone: most of the work, and the only part always used."""
    model = Omni(folder, _CONTEXT, _GREEDY, backend)
    return decoder_workload(model.decoder, model.prompter)
