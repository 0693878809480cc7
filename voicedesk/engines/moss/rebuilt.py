"""The three parts, rebuilt from the runtime's blocks, with their caches updated in place."""

from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.engines.moss.layout import Codes, Layout, Stack
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.blocks import embedding, layer_norm, linear
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Session, Workload
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.kv_cache import KVCache
from voicedesk.runtime.sliding_window import SlidingWindow
from voicedesk.runtime.weights import Weights

_ROTARY_BASE = 10_000.0  # no metadata states it; installing checks it against the published graphs
_NOTHING, _SPEECH_SLOT, _FIRST_CODE = 0, 1, 2
"""Row indices in the embedding tables."""


class Backbone:
    """The global transformer, which reads the prompt and each frame.

    The voice's rows stay in its KV cache from one passage to the next.
    """

    def __init__(self, folder: Path, layout: Layout, backend: Backend = CPU) -> None:
        graph = Graph(Weights(folder), backend)
        rows = graph.input("rows", np.int32, [1, "new", 1 + layout.codebooks])
        x = graph.op("ReduceSum", embedding(graph, rows, "embedding"), graph.integers(2), keepdims=0)
        self._cache = _cache(graph, layout.backbone, layout.max_rows)
        x = _transformer(graph, x, "layers", layout.backbone, self._cache, gelu="tanh")
        last = graph.op("Gather", x, graph.input("last", np.int32, [1]), axis=1)
        graph.output("hidden", layer_norm(graph, last, "norm"))
        self.session = graph.session(Workload.STEPS)
        self._padding = layout.padding
        self._tables = 1 + np.array([0, *(layout.vocabulary + layout.codes * np.arange(layout.codebooks))])
        self._state, self._voice, self._length = self.session.state, b"", 0

    def fork(self) -> Self:
        other = copy(self)
        other._state, other._voice = self.session.new_state(), b""
        return other

    def prefill_voice(self, voice: Codes, cancel: CancelToken) -> None:
        """Makes the KV cache hold just these rows, prefilling them unless they are there already."""
        if self._voice != voice.tobytes():
            self._voice, self._length = b"", 0  # first, since a cancelled run leaves neither voice whole
            self.step(voice, cancel)
            self._voice = voice.tobytes()
        self._length = len(voice)

    def begin(self, voice: Codes, request: Codes, cancel: CancelToken) -> Floats:
        """Prefills a prompt, and returns its last hidden state."""
        self.prefill_voice(voice, cancel)
        return self.step(request, cancel)

    def step(self, rows: Codes, cancel: CancelToken) -> Floats:
        indices = (rows + self._tables).astype(np.int32)
        indices[:, 1:][rows[:, 1:] == self._padding] = _NOTHING
        self._length += len(rows)
        inputs = {"rows": indices[None], "last": np.array([len(rows) - 1], np.int32)}
        inputs |= self._cache.inputs(self._length)
        (hidden,) = self.session.run(inputs, cancel, static_shapes=len(rows) == 1, state=self._state)
        if not np.isfinite(hidden).all():
            self._voice = b""  # the fault may lie in its rows
        return hidden.ravel()


class LocalTransformer:
    """The local transformer, which samples a frame's codes with one pass for each.

    The passes are runs of one graph, so that its weights stay in the processor's cache. Unrolled into one
    long graph, each would get a packed copy of its own.
    """

    def __init__(self, folder: Path, layout: Layout, backend: Backend = CPU) -> None:
        self._layout, weights = layout, Weights(folder)
        graph = Graph(weights, backend)
        found = embedding(graph, graph.input("ids", np.int32, [1, "new"]), "embedding")
        x = graph.op("Add", graph.input("given", np.float32, [1, "new", layout.local.width]), found)
        self._cache = _cache(graph, layout.local, 1 + layout.codebooks)
        x = _transformer(graph, x, "layers", layout.local, self._cache, gelu="tanh")
        graph.output("hidden", layer_norm(graph, x, "norm"))
        self.session = graph.session(Workload.STEPS)
        self._continue_logit = _head(weights, "going_on")
        self._heads = [_head(weights, f"heads.{book}") for book in range(layout.codebooks)]

    def sample(self, hidden: Floats, seen: Codes, draws: Floats, cancel: CancelToken) -> Codes | None:
        """Samples the next frame, or returns None at the end of speech.

        `draws` are uniform random numbers.
        """
        continue_logit, frame = self.predict(
            hidden,
            lambda book, logits: sample_code(self._layout, logits, seen[book], draws[1 + book]),
            cancel,
        )
        probability = (1 + np.tanh(continue_logit / self._layout.ending_temperature / 2)) / 2
        return frame if draws[0] <= probability else None

    def predict(
        self, hidden: Floats, choose: Callable[[int, Floats], int], cancel: CancelToken
    ) -> tuple[float, Codes]:
        """Returns the logit of there being another frame, and the codes chosen for it."""
        given = np.stack([hidden, np.zeros_like(hidden)])[None]
        first, x = self._pass([_NOTHING, _SPEECH_SLOT], given, 2, cancel)
        codes: list[int] = []
        for book, head in enumerate(self._heads):
            if codes:
                row = _FIRST_CODE + (book - 1) * self._layout.codes + codes[-1]
                (x,) = self._pass([row], given[:, 1:], book + 2, cancel)
            codes.append(choose(book, head.run({"x": x[None]})[0][0]))
        return self._continue_logit.run({"x": first[None]})[0].item(), np.array(codes, np.int32)

    def _pass(self, ids: list[int], given: Floats, length: int, cancel: CancelToken) -> Floats:
        inputs = {"ids": np.array([ids], np.int32), "given": given} | self._cache.inputs(length)
        hidden: Floats = self.session.run(inputs, cancel, static_shapes=True)[0][0]
        return hidden


class Codec:
    """The codec's decoder, from frames to audio.

    Each of its transformers runs at a higher rate than the last.
    """

    def __init__(self, folder: Path, layout: Layout, backend: Backend = CPU) -> None:
        graph = Graph(Weights(folder), backend)
        codes = graph.input("codes", np.int32, [1, "new", layout.codebooks])
        x = graph.reshape(graph.op("Gather", graph.weight("codebooks"), codes), 0, 0, -1)
        self._windows: list[tuple[SlidingWindow, int]] = []
        positions = 1  # in a frame
        for index, stage in enumerate(layout.stages):
            name, matrices = f"stages.{index}", graph.weights.matrices
            channels = matrices[f"{name}.entry"].inputs
            positions *= matrices[f"{name}.unpatch"].outputs // channels
            x = graph.reshape(linear(graph, x, f"{name}.unpatch"), 1, -1, channels)
            x = linear(graph, x, f"{name}.entry")
            window = SlidingWindow(graph, name, stage.attention.heads, stage.window, _frequencies(stage))
            x = _transformer(graph, x, name, stage, window, gelu="none")
            self._windows.append((window, positions))
        graph.output("samples", linear(graph, x, "samples"))
        self.session = graph.session(Workload.STEPS)
        self._tables = layout.codes * np.arange(layout.codebooks, dtype=np.int32)
        self._state, self._frames = self.session.state, 0

    def fork(self) -> Self:
        other = copy(self)
        other._state = self.session.new_state()
        return other

    def reset(self) -> None:
        self._state.reset()
        self._frames = 0

    def decode(self, frames: Codes, cancel: CancelToken) -> Samples:
        start, self._frames = self._frames, self._frames + len(frames)
        inputs = {"codes": (frames + self._tables)[None]}
        for window, positions in self._windows:
            inputs |= window.inputs(start * positions, self._frames * positions)
        return self.session.run(inputs, cancel, static_shapes=True, state=self._state)[0].ravel()


def sample_code(layout: Layout, logits: Floats, seen: Codes, draw: float) -> int:
    """Samples a code, with a repetition penalty on those that this codebook has already given."""
    penalty = layout.repetition_penalty
    return layout.sampler.pick(np.where(seen, np.minimum(logits * penalty, logits / penalty), logits), draw)


def _frequencies(stack: Stack) -> NDArray[np.float64]:
    size = stack.attention.head_size
    return _ROTARY_BASE ** -(np.arange(0, size, 2, dtype=np.float64) / size)


def _cache(graph: Graph, stack: Stack, capacity: int) -> KVCache:
    return KVCache(graph, stack.attention, capacity, _frequencies(stack), interleaved=True)


def _transformer(
    graph: Graph, x: Value, name: str, stack: Stack, memory: KVCache | SlidingWindow, *, gelu: str
) -> Value:
    """Adds a stack of transformer layers. `gelu` names the activation's approximation."""
    for layer in (f"{name}.{index}" for index in range(stack.layers)):
        qkv = linear(graph, layer_norm(graph, x, f"{layer}.attention_norm"), f"{layer}.qkv")
        x = graph.op("Add", x, linear(graph, memory.attend(graph, qkv), f"{layer}.out"))
        wide = linear(graph, layer_norm(graph, x, f"{layer}.mlp_norm"), f"{layer}.up")
        x = graph.op("Add", x, linear(graph, graph.op("Gelu", wide, approximate=gelu), f"{layer}.down"))
    return x


def _head(weights: Weights, name: str) -> Session:
    """Builds an output head on the CPU, where sampling is done. That saves a second trip to a GPU."""
    graph = Graph(weights)
    graph.output(
        "logits", linear(graph, graph.input("x", np.float32, [1, weights.matrices[name].inputs]), name)
    )
    return graph.session(Workload.TINY)
