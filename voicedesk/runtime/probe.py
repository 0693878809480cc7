"""A stand-in for a chat model, to learn whether a backend works and how fast, before any download."""

import timeit
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from voicedesk.runtime.backends import Backend
from voicedesk.runtime.blocks import linear
from voicedesk.runtime.convert.quantise import Precision
from voicedesk.runtime.cuda.device import Device
from voicedesk.runtime.cuda.products import Linear
from voicedesk.runtime.cuda.program import Program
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
        self._run = (_on_kernels if backend.has_kernels else _as_graph)(
            _distinct_layers(folder, random), backend
        )
        self._prompt = random.standard_normal((_PROMPT_TOKENS, _WIDTH), np.float32)

    def __call__(self, tokens: int = _PROMPT_TOKENS) -> Array:
        return self._run(self._prompt[:tokens])

    def bytes_per_s(self) -> float:
        """Times how fast the weights are read for one token."""
        return WEIGHT_BYTES / min(timeit.repeat(lambda: self(1), number=1, repeat=_TIMINGS))

    def prompt_bytes_per_s(self) -> float:
        """Times how fast they are read for a short prompt."""
        return WEIGHT_BYTES / min(timeit.repeat(self, number=1, repeat=_TIMINGS))


def _as_graph(weights: Weights, backend: Backend) -> Callable[[Array], Array]:
    graph = Graph(weights, backend)
    x = graph.input("x", np.float32, [1, "tokens", _WIDTH])
    for index in range(_LAYERS):
        x = linear(graph, x, str(index))
    graph.output("y", x)
    session = graph.session(Workload.CLIPS)
    return lambda rows: session.run({"x": rows[None]})[0][0]


def _on_kernels(weights: Weights, backend: Backend) -> Callable[[Array], Array]:
    device, runs = Device.shared(), {}
    layers = [Linear(device, weights, str(index)) for index in range(_LAYERS)]
    for tokens in (1, _PROMPT_TOKENS):
        program, x = Program(device, tokens), device.zeros(tokens, _WIDTH)
        y = x
        for layer in layers:
            y = layer(program, y)
        runs[tokens] = program, x, y
        program.finish()

    def run(rows: Array) -> Array:
        program, x, y = runs[len(rows)]
        x.write(rows)
        program.run(0, len(rows))
        return y.read()

    return run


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
