"""Decodes codes to audio. The codec is causal, so each frame's samples are final as soon as they are made."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voicedesk.cancel import CancelToken
from voicedesk.engines.drama3.codec import layers, layout
from voicedesk.engines.drama3.codec.transformer import transformer
from voicedesk.runtime import blocks, convolutions
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Snapshot, Workload
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.weights import Weights

_MAX_FRAMES_PER_RUN = 8
_MAX_FRAMES_REPLAYED = 4  # each length that is replayed keeps buffers of its own


@dataclass(frozen=True)
class SavedCodec:
    """A snapshot of the decoder's streaming state."""

    snapshot: Snapshot
    position: int


class CodecDecoder:
    """A streaming decoder: each call continues the last. After a cancelled call, `reset` or `restore`."""

    def __init__(self, weights: Weights, backend: Backend = CPU) -> None:
        graph = Graph(weights, backend)
        books = [f"codec.book.{index}.rows" for index in range(layout.CODEBOOKS)]
        self._book_sizes = np.array([weights.tensors[book].shape[0] for book in books])
        frames = _embed(graph, graph.input("rows", np.int32, ["frames", layout.CODEBOOKS]), books)
        frames, self._window = transformer(graph, frames, "codec.decoder.frames", layout.FRAME_WINDOW)
        graph.output("samples", _waveform(graph, _latents(graph, frames)))
        self.session = graph.session(Workload.STEPS)
        self._position = 0

    def decode(self, codes: NDArray[np.integer], cancel: CancelToken) -> Floats:
        """Returns the samples for `codes`, [frames, codebooks]. Codes out of range are clamped."""
        book_starts = np.cumsum(self._book_sizes) - self._book_sizes
        rows = (codes.clip(0, self._book_sizes - 1) + book_starts).astype(np.int32)
        samples = np.empty((len(rows), layout.FRAME_SAMPLES), np.float32)
        for start in range(0, len(rows), _MAX_FRAMES_PER_RUN):
            run = slice(start, start + _MAX_FRAMES_PER_RUN)
            samples[run] = self._run(rows[run], cancel)
        return samples.ravel()

    def reset(self) -> None:
        self.session.state.reset()
        self._position = 0

    def save(self) -> SavedCodec:
        return SavedCodec(self.session.state.save(), self._position)

    def restore(self, saved: SavedCodec) -> None:
        self.session.state.restore(saved.snapshot)
        self._position = saved.position

    def _run(self, rows: NDArray[np.int32], cancel: CancelToken) -> Floats:
        end = self._position + len(rows)
        inputs = {"rows": rows} | self._window.inputs(self._position, end)
        (samples,) = self.session.run(inputs, cancel, static_shapes=len(rows) <= _MAX_FRAMES_REPLAYED)
        self._position = end
        return samples.reshape(len(rows), -1)


def _embed(graph: Graph, rows: Value, books: list[str]) -> Value:
    """Embeds the codes with one look-up in the concatenated codebooks, and one product that sums them."""
    entries = graph.op("Gather", graph.op("Concat", *map(graph.weight, books), axis=0), rows)
    side_by_side = graph.reshape(entries, 1, -1, graph.weights.matrices["codec.books"].inputs)
    return blocks.linear(graph, side_by_side, "codec.books")


def _latents(graph: Graph, x: Value) -> Value:
    for index, stride in enumerate(reversed(layout.LATENT_STRIDES)):
        name = f"codec.decoder.latent.{index}"
        x = convolutions.causal_transposed(
            graph, x, f"{name}.resample", kernel=stride, stride=stride, streaming=True
        )
        x = layers.convnext(graph, x, name)
    return x


def _waveform(graph: Graph, x: Value) -> Value:
    x = convolutions.causal(graph, x, "codec.decoder.first", kernel=layout.KERNEL, streaming=True)
    for index, stride in enumerate(reversed(layout.WAVE_STRIDES)):
        name = f"codec.decoder.wave.{index}"
        x = layers.snake(graph, x, f"{name}.resample")
        x = convolutions.causal_transposed(
            graph, x, f"{name}.resample", kernel=2 * stride, stride=stride, streaming=True
        )
        x = layers.residual_units(graph, x, name)
    return graph.op(
        "Tanh", layers.snake_and_convolution(graph, x, "codec.decoder.last", kernel=layout.KERNEL)
    )
