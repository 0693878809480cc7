"""MOSS-TTS-Nano: a backbone reads the text, a local transformer samples frames, and a codec decodes them."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.moss import probes
from voicedesk.engines.moss.install import build
from voicedesk.engines.moss.model import Moss
from voicedesk.engines.moss.rebuilt import Backbone, LocalTransformer
from voicedesk.engines.moss.voice import MossVoice
from voicedesk.engines.protocols import Options, Voice
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.executor import Array

__all__ = ["build", "load", "trial_workload"]


def load(folder: Path, options: Options, backend: Backend = CPU) -> Voice:
    moss = Moss(folder, backend)
    with moss.stream() as stream:
        if isinstance(stream.backbone, Backbone):  # so that the first reply need not wait for the voice
            stream.backbone.prefill_voice(moss.layout.voice_rows(moss.layout.default_voice), CancelToken())
    return MossVoice(moss, options["speakers"])


def trial_workload(folder: Path, options: Options, backend: Backend) -> Callable[[], Array]:
    """Returns a workload on fixed frames. Were they sampled, the least difference would change the rest."""
    moss = Moss(folder, backend)

    def run() -> Array:
        with moss.stream() as stream:
            hidden = probes.hidden_states(stream.backbone, moss.layout)
            frames = moss.layout.default_voice[: len(hidden)]
            results = [hidden, probes.sound(stream.codec, frames)]
        if isinstance(part := moss.frames, LocalTransformer):
            results.append(
                np.array([probes.frame_logits(part, *each)[1] for each in zip(hidden, frames, strict=False)])
            )
        # Normalised, so that each part counts the same.
        return np.concatenate([each.ravel() / np.linalg.norm(each) for each in results])

    return run
