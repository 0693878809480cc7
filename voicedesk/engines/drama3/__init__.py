"""Fish Audio's Drama 3: a backbone picks a frame's first code, a tower nine more, and a codec sounds them."""

from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.drama3.codec import CodecDecoder
from voicedesk.engines.drama3.config import Config
from voicedesk.engines.drama3.convert import build
from voicedesk.engines.drama3.model import Drama3
from voicedesk.engines.drama3.prompt import Prompter
from voicedesk.engines.drama3.speech import Stage
from voicedesk.engines.drama3.voice import Drama3Voice
from voicedesk.engines.protocols import Options, Voice
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.executor import Array
from voicedesk.runtime.weights import Weights

__all__ = ["build", "load", "trial_workload"]


def load(folder: Path, options: Options, backend: Backend = CPU) -> Voice:
    weights = Weights(folder)
    return Drama3Voice(load_stage(weights, backend), weights)


def load_stage(weights: Weights, backend: Backend) -> Stage:
    config = Config.read(weights.folder)
    prompter = Prompter(weights.folder, config)
    return Stage(Drama3(config, weights, backend), prompter, CodecDecoder(weights, backend))


def trial_workload(folder: Path, options: Options, backend: Backend) -> Callable[[], Array]:
    """A prompt and a few given frames. Only their sound is compared: rounding may choose other experts.

    Whether the rest is right shows at the check, where a recogniser listens.
    """
    stage, cancel = load_stage(Weights(folder), backend), CancelToken()
    codes = np.arange(4 * stage.model.config.books, dtype=np.int32).reshape(4, -1) % 16
    prompt = stage.prompter.request("Good morning.")
    frames = np.vstack([prompt[-1:], stage.prompter.audio(codes)])

    def run() -> Array:
        stage.model.forget()
        stage.codec.reset()
        deque(stage.model.read(prompt, cancel), maxlen=0)
        for index in range(len(codes)):
            stage.model.score(frames[index : index + 2], cancel)
        return stage.codec.decode(codes, cancel)

    return run
