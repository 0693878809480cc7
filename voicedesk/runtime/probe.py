"""A stand-in for a chat model, to learn whether a backend works and how fast, before any download."""

import timeit
from dataclasses import replace
from pathlib import Path

import numpy as np

from voicedesk.runtime.backends import Backend
from voicedesk.runtime.blocks import linear
from voicedesk.runtime.convert.quantise import Precision
from voicedesk.runtime.executor import Array, Workload
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.weights import Weights, WeightWriter

_WIDTH = 2048
_LAYERS = 48
WEIGHT_BYTES = _LAYERS * _WIDTH**2
"""More than a processor's cache holds, since a real model is bound by memory."""
_PRECISION = Precision(8, rotation=64)
_PROMPT_TOKENS = 16
_TIMINGS = 7


class Probe:
    """A stack of matrix products. Calling it reads a short prompt. `folder` is made, for scratch files."""

    def __init__(self, folder: Path, backend: Backend) -> None:
        random = np.random.default_rng(0)
        graph = Graph(_distinct_layers(folder, random), backend)
        x = graph.input("x", np.float32, [1, "tokens", _WIDTH])
        for index in range(_LAYERS):
            x = linear(graph, x, str(index))
        graph.output("y", x)
        self._session = graph.session(Workload.CLIPS)
        self._prompt = random.standard_normal((1, _PROMPT_TOKENS, _WIDTH), np.float32)

    def __call__(self, tokens: int = _PROMPT_TOKENS) -> Array:
        return self._session.run({"x": self._prompt[:, :tokens]})[0]

    def bytes_per_s(self) -> float:
        """Times how fast the weights are read for one token."""
        return WEIGHT_BYTES / min(timeit.repeat(lambda: self(1), number=1, repeat=_TIMINGS))

    def prompt_bytes_per_s(self) -> float:
        """Times how fast they are read for a short prompt."""
        return WEIGHT_BYTES / min(timeit.repeat(self, number=1, repeat=_TIMINGS))


def _distinct_layers(folder: Path, random: np.random.Generator) -> Weights:
    """Returns layers that are overlapping windows on one matrix, which is quick to make.

    They must differ: the runtime packs equal weights only once, and would then read them from the cache.
    """
    inputs = _WIDTH + _PRECISION.rotation
    folder.mkdir()
    with WeightWriter(folder) as writer:
        matrix = random.standard_normal((_WIDTH, inputs), np.float32) / np.float32(_WIDTH**0.5)
        writer.add_matrix("all", matrix, _PRECISION)
    weights = Weights(folder)
    codes = replace(weights.tensors["all.weight"], shape=[_WIDTH, _WIDTH], length=_WIDTH**2)
    for index in range(_LAYERS):
        weights.matrices[str(index)] = replace(weights.matrices["all"], inputs=_WIDTH)
        weights.tensors[f"{index}.weight"] = replace(codes, offset=codes.offset + index * _WIDTH)
        weights.tensors[f"{index}.scales"] = weights.tensors["all.scales"]
    return weights
