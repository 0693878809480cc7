"""Running sample conversations through a decoder as it is converted, to learn what each matrix is given."""

import tempfile
import tomllib
from collections.abc import Mapping
from itertools import accumulate, takewhile
from pathlib import Path

import numpy as np

from voicedesk.engines.decoder.config import Config
from voicedesk.engines.decoder.layers import convert_layer, layer
from voicedesk.engines.decoder.prompt import PromptFormat
from voicedesk.engines.protocols import Message
from voicedesk.paths import RESOURCES
from voicedesk.runtime.blocks import embedding
from voicedesk.runtime.convert.checkpoint import Checkpoint, Floats
from voicedesk.runtime.convert.gptq import Hessian
from voicedesk.runtime.convert.quantise import Precision
from voicedesk.runtime.executor import Workload
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.kv_cache import KVCache
from voicedesk.runtime.weights import Weights, WeightWriter

_STACK = "model.layers"
_EIGHT_BITS = Precision(8, rotation=64)  # nearly as exact as float, and several times as fast


def sample_prompts(prompter: PromptFormat, tokens: int) -> list[list[int]]:
    """Returns the sample conversations in a model's own format, up to so many tokens in all."""
    prompts = []
    for sample in tomllib.loads((RESOURCES / "calibration.toml").read_text("utf-8"))["conversations"]:
        messages = [Message("system", sample["system"])]
        messages += [
            Message("assistant" if n % 2 else "user", text) for n, text in enumerate(sample["turns"])
        ]
        prompts.append(prompter.encode(messages))
    starts = takewhile(lambda start: start < tokens, accumulate(map(len, prompts), initial=0))
    return [prompt[: tokens - start] for prompt, start in zip(prompts, starts, strict=False)]


class Calibration:
    """Converts a decoder's layers in order, each by GPTQ on the hidden states that the one before gave."""

    def __init__(
        self, config: Config, checkpoint: Checkpoint, writer: WeightWriter, prompts: list[list[int]]
    ) -> None:
        self._config, self._checkpoint, self._writer, self._prompts = config, checkpoint, writer, prompts
        self._states: list[Floats] = []

    def convert_layer(self, index: int, precision: Precision) -> None:
        if not self._states:
            with self._writer.so_far() as installed:
                self._catch_up(installed, index)
        name = f"{_STACK}.{index}"
        # Of all matrices, the outer layers' down projections lose the most for their size.
        is_outer = not 1 / 4 <= index / self._config.layers < 3 / 4
        exceptions = {"mlp.down": _EIGHT_BITS} if is_outer else {}
        with tempfile.TemporaryDirectory() as folder:
            with WeightWriter(Path(folder)) as trial:
                convert_layer(self._config, self._checkpoint, trial, _EIGHT_BITS, name)
            hessians = {
                matrix: Hessian(shape.inputs, precision)
                for matrix, shape in Weights(Path(folder)).matrices.items()
                if matrix.removeprefix(f"{name}.") not in exceptions
            }
            self._run_layer(Weights(Path(folder)), index, hessians)
        convert_layer(self._config, self._checkpoint, self._writer, precision, name, hessians, exceptions)

    def _catch_up(self, installed: Weights, index: int) -> None:
        """Runs what is installed so far. After an interruption, the published layers may be gone."""
        graph = Graph(installed)
        graph.output("states", embedding(graph, graph.input("tokens", np.int32, [1, "new"]), "embedding"))
        table = graph.session(Workload.TINY)
        self._states = [table.run({"tokens": np.array([prompt], np.int32)})[0] for prompt in self._prompts]
        for earlier in range(index):
            self._run_layer(installed, earlier, {})

    def _run_layer(self, weights: Weights, index: int, hessians: Mapping[str, Hessian]) -> None:
        """Advances the hidden states, and adds each named matrix's inputs to its Hessian."""
        config, graph = self._config, Graph(weights)
        cache = KVCache(graph, config.attention, max(map(len, self._prompts)), config.rotary_frequencies)
        x = graph.input("states", np.float32, [1, "new", config.width])
        graph.output("next_states", layer(graph, x, _STACK, index, config, cache))
        for name in hessians:
            graph.output(name, graph.matrix_inputs[name])
        session = graph.session(Workload.STEPS)
        for number, states in enumerate(self._states):
            self._states[number], *inputs = session.run({"states": states} | cache.inputs(states.shape[1]))
            for hessian, rows in zip(hessians.values(), inputs, strict=True):
                hessian.add(rows[0])
