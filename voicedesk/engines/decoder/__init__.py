"""Chat models of the Llama and Qwen families."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.decoder.calling import ToolCallingChat
from voicedesk.engines.decoder.chat import DecoderChat
from voicedesk.engines.decoder.convert import build
from voicedesk.engines.decoder.model import Decoder
from voicedesk.engines.decoder.prompt import Prompter, PromptFormat
from voicedesk.engines.protocols import ChatModel, Message, Options
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.executor import Array
from voicedesk.runtime.sampling import Sampler

__all__ = ["build", "decoder_workload", "load", "trial_workload"]

_DEFAULT_CONTEXT = 2048


def load(folder: Path, options: Options, backend: Backend = CPU) -> ChatModel:
    decoder = Decoder(folder, options.get("context", _DEFAULT_CONTEXT), backend)
    decoder.compile_kernels()
    prompter = Prompter(folder)
    chat = ToolCallingChat if prompter.calls_tools else DecoderChat
    return chat(decoder, prompter, Sampler(**options.get("sampling", {})))


def trial_workload(folder: Path, options: Options, backend: Backend) -> Callable[[], Array]:
    decoder = Decoder(folder, options.get("context", _DEFAULT_CONTEXT), backend)
    return decoder_workload(decoder, Prompter(folder))


def decoder_workload(decoder: Decoder, prompter: PromptFormat) -> Callable[[], Array]:
    """Returns a trial workload that prefills a short prompt and then decodes a few steps."""
    tokens = prompter.encode([Message("user", "How long does it take to boil an egg?")])
    # A prompt in one run, and then its last few tokens one by one, as a reply's would be.
    ends = range(len(tokens) - 5, len(tokens) + 1)

    def run() -> Array:
        decoder.forget()
        return np.stack([decoder.read(tokens[:end], CancelToken()) for end in ends])

    return run
