"""VibeVoice: a language model that speaks frame by frame, through a diffusion head and a codec."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.protocols import Line, Options
from voicedesk.engines.vibevoice import speakers
from voicedesk.engines.vibevoice.convert import convert
from voicedesk.engines.vibevoice.model import VibeVoice
from voicedesk.engines.vibevoice.voice import VibeVoiceVoice
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.executor import Array

_TRIAL_FRAMES = 4


def build(source: Path, target: Path, options: Options, report: Callable[[float], None]) -> None:
    convert(source, target, options, lambda done: report(done / 2))
    generated, count = speakers.generate_voices(VibeVoice(target, options)), len(options["speakers"])
    voices = []
    for done in range(1, count + 1):
        voices.append(next(generated))
        report((1 + done / count) / 2)
    speakers.save(target, voices)


def load(folder: Path, options: Options, backend: Backend = CPU) -> VibeVoiceVoice:
    built_in = dict(zip(options["speakers"], speakers.load(folder), strict=True))
    return VibeVoiceVoice(VibeVoice(folder, options, backend), built_in)


def trial_workload(folder: Path, options: Options, backend: Backend) -> Callable[[], Array]:
    """Returns a workload with no feedback and no waveform, as either would magnify a backend's rounding."""
    model, cancel = VibeVoice(folder, options, backend), CancelToken()
    prompt = model.prompter.prefix([]), model.prompter.passage([Line(0, "Good morning.")])
    embeddings = speakers.load(folder)[0][:_TRIAL_FRAMES]
    noise = np.random.default_rng(0).standard_normal(
        (len(embeddings), model.config.head.latent_size), np.float32
    )

    def run() -> Array:
        list(model.language.prefill(*prompt, cancel))
        model.reset_codec()
        results = []
        for index, embedding in enumerate(embeddings):
            hidden = model.language.step(embedding, sum(map(len, prompt)) + index, index, cancel)
            results += [*hidden[0], model.frame(hidden, noise[index], cancel)[1]]
        return np.stack([result / np.linalg.norm(result) for result in results])

    return run
