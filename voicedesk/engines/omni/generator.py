"""The speech decoder: the language model's hidden states to speech units, by CTC."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.decoder.layers import layers
from voicedesk.engines.decoder.model import Vector, common_length
from voicedesk.engines.omni.config import Config
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.blocks import linear
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Workload
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.kv_cache import KVCache
from voicedesk.runtime.weights import Weights


class UnitGenerator:
    """The CTC unit generator.

    Every call is given the whole reply so far, so an interrupted one leaves nothing to reset.
    """

    def __init__(self, folder: Path, config: Config, max_states: int, backend: Backend = CPU) -> None:
        self.blank, self._slots = config.units, config.slots_per_token
        graph, shape = Graph(Weights(folder), backend), config.generator
        self._cache = KVCache(graph, shape.attention, max_states * self._slots, shape.rotary_frequencies)
        state = graph.input("state", np.float32, [1, 1, config.language.width])
        x = linear(graph, state, "speech_generator.input_proj")
        x = graph.op("Expand", x, graph.integers(1, self._slots, shape.width))
        x = layers(graph, x, "speech_generator.layers", shape, self._cache)
        graph.output("scores", linear(graph, x, "speech_generator.output_proj"))
        self.session = graph.session(Workload.STEPS)
        self._cached: list[Vector] = []

    def scores(self, states: Sequence[Vector], cancel: CancelToken) -> Floats:
        """Returns the logits for each slot of the last state: every unit's, and then the blank's."""
        del self._cached[common_length(self._cached, states[:-1]) :]
        for state in states[len(self._cached) :]:
            lengths = self._cache.inputs((len(self._cached) + 1) * self._slots)
            # No `static_shapes`: WebGPU would replay attention over several rows at the captured length.
            (scores,) = self.session.run({"state": state.values[None, None]} | lengths, cancel)
            self._cached.append(state)
        result: Floats = scores[0]
        return result


def collapse(choices: Sequence[int], previous: int, blank: int) -> list[int]:
    """Applies CTC's rule, which drops repeats and blanks. `previous` is the choice in the slot before."""
    return [choice for last, choice in pairwise([previous, *choices]) if choice not in (last, blank)]
