"""Fish Audio's Drama 3.

A backbone samples each frame's first code, a multi-token prediction (MTP) tower adds nine more, and a codec
decodes them to audio.
"""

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
from voicedesk.engines.drama3.speech import Pipeline
from voicedesk.engines.drama3.voice import Drama3Voice
from voicedesk.engines.protocols import Options, Voice
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.executor import Array
from voicedesk.runtime.weights import Weights

__all__ = ["build", "load", "trial_workload"]


def load(folder: Path, options: Options, backend: Backend = CPU) -> Voice:
    weights = Weights(folder)
    return Drama3Voice(load_pipeline(weights, backend), weights)


def load_pipeline(weights: Weights, backend: Backend) -> Pipeline:
    config = Config.read(weights.folder)
    prompter = Prompter(weights.folder, config)
    codec = CodecDecoder(weights, backend)  # first, since the experts may take what is left of a card
    return Pipeline(Drama3(config, weights, backend), prompter, codec)


def trial_workload(folder: Path, options: Options, backend: Backend) -> Callable[[], Array]:
    """Returns a workload of a prompt and a few fixed frames.

    Only their audio is compared, since quantisation may route to other experts. The rest is verified by the
    install check, in which a recogniser transcribes the voice.
    """
    pipeline, cancel = load_pipeline(Weights(folder), backend), CancelToken()
    codes = np.arange(4 * pipeline.model.config.books, dtype=np.int32).reshape(4, -1) % 16
    prompt = pipeline.prompter.request("Good morning.")
    frames = np.vstack([prompt[-1:], pipeline.prompter.audio(codes)])

    def run() -> Array:
        pipeline.model.reset()
        pipeline.codec.reset()
        deque(pipeline.model.read(prompt, cancel), maxlen=0)
        for index in range(len(codes)):
            pipeline.model.score(frames[index : index + 2], cancel)
        return pipeline.codec.decode(codes, cancel)

    return run
