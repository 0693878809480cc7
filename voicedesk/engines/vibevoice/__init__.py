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

_EXERCISE_FRAMES = 4


def build(source: Path, target: Path, options: Options, report: Callable[[float], None]) -> None:
    convert(source, target, options, lambda done: report(done / 2))
    invented, count = speakers.invent(VibeVoice(target, options)), len(options["speakers"])
    voices = []
    for done in range(1, count + 1):
        voices.append(next(invented))
        report((1 + done / count) / 2)
    speakers.save(target, voices)


def load(folder: Path, options: Options, backend: Backend = CPU) -> VibeVoiceVoice:
    built_in = dict(zip(options["speakers"], speakers.load(folder), strict=True))
    return VibeVoiceVoice(VibeVoice(folder, options, backend), built_in)


def trial_workload(folder: Path, options: Options, backend: Backend) -> Callable[[], Array]:
    """Nothing is fed back and no waveform is compared, as either would magnify a backend's rounding."""
    model, cancel = VibeVoice(folder, options, backend), CancelToken()
    prompt = model.prompter.opening([]), model.prompter.passage([Line(0, "Good morning.")])
    heard = speakers.load(folder)[0][:_EXERCISE_FRAMES]
    noise = np.random.default_rng(0).standard_normal((len(heard), model.config.head.latent_size), np.float32)

    def run() -> Array:
        list(model.language.read_prompt(*prompt, cancel))
        model.silence_codec()
        results = []
        for index, embedding in enumerate(heard):
            hidden = model.language.step(embedding, sum(map(len, prompt)) + index, index, cancel)
            results += [*hidden[0], model.frame(hidden, noise[index], cancel)[1]]
        return np.stack([result / np.linalg.norm(result) for result in results])

    return run
