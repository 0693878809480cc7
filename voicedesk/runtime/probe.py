"""A stand-in for a chat model, to learn whether a backend works and how fast, before any download."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from voicedesk.runtime.backends import Backend
from voicedesk.runtime.blocks import linear
from voicedesk.runtime.convert.quantise import Precision
from voicedesk.runtime.executor import Array, Workload
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.weights import Weights, WeightWriter

_WIDTH = 2048
_LAYERS = 24
_WEIGHT_BYTES = _LAYERS * _WIDTH**2
"""More than a processor's cache holds, since a real model is bound by memory."""
_PROMPT_TOKENS, _SENTENCE_TOKENS = 10, 12
WORK_BYTES = _WEIGHT_BYTES * (_SENTENCE_TOKENS + 2)
"""The weights that one run reads. Its prompt costs about as much as two tokens."""


def trial_workload(folder: Path, backend: Backend) -> Callable[[], Array]:
    """Returns a run like a short prefill and first sentence. `folder` is made, for scratch files."""
    random = np.random.default_rng(0)
    matrix = random.standard_normal((_WIDTH, _WIDTH), np.float32) / np.float32(_WIDTH**0.5)
    folder.mkdir()
    with WeightWriter(folder) as writer:
        writer.add_matrix("layer", matrix, Precision(8, 64))
    graph = Graph(Weights(folder), backend)
    x = graph.input("x", np.float32, [1, "tokens", _WIDTH])
    for _ in range(_LAYERS):  # on the CPU, each node packs a copy of its own
        x = linear(graph, x, "layer")
    graph.output("y", x)
    session = graph.session(Workload.CLIPS)
    prompt = random.standard_normal((1, _PROMPT_TOKENS, _WIDTH), np.float32)

    def run() -> Array:
        for _ in range(_SENTENCE_TOKENS):
            session.run({"x": prompt[:, :1]})
        return session.run({"x": prompt})[0]

    return run
