"""Decodes codes to audio. The codec is causal, so each frame's samples are final as soon as they are made."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voicedesk.cancel import CancelToken
from voicedesk.engines.drama3.codec import layers, layout
from voicedesk.engines.drama3.codec.cuda import CudaNetwork
from voicedesk.engines.drama3.codec.transformer import transformer
from voicedesk.runtime import blocks, convolutions
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Snapshot, Workload
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.weights import Weights

_MAX_FRAMES_REPLAYED = 4  # each length that is replayed keeps buffers of its own


@dataclass(frozen=True)
class SavedCodec:
    """A snapshot of the decoder's streaming state."""

    snapshot: Snapshot
    position: int


class CodecDecoder:
    """A streaming decoder: each call continues the last. After a cancelled call, `reset` or `restore`."""

    def __init__(self, weights: Weights, backend: Backend = CPU) -> None:
        books = [weights.mapped(f"codec.book.{index}.rows") for index in range(layout.CODEBOOKS)]
        self._entries, self._book_sizes = np.vstack(books), np.array([len(book) for book in books])
        self.network = CudaNetwork(weights) if backend.has_kernels else GraphNetwork(weights, backend)
        self._position = 0

    def decode(self, codes: NDArray[np.integer], cancel: CancelToken) -> Floats:
        """Returns the samples for `codes`, [frames, codebooks]. Codes out of range are clamped."""
        book_starts = np.cumsum(self._book_sizes) - self._book_sizes
        entries = self._entries[codes.clip(0, self._book_sizes - 1) + book_starts]
        samples = np.empty((len(codes), layout.FRAME_SAMPLES), np.float32)
        for start in range(0, len(codes), self.network.max_frames):
            run = entries[start : start + self.network.max_frames]
            sound = self.network.run(run.reshape(len(run), -1), self._position, cancel)
            samples[start : start + len(run)] = sound.reshape(len(run), -1)
            self._position += len(run)
        return samples.ravel()

    def reset(self) -> None:
        self.network.state.reset()
        self._position = 0

    def save(self) -> SavedCodec:
        return SavedCodec(self.network.state.save(), self._position)

    def restore(self, saved: SavedCodec) -> None:
        self.network.state.restore(saved.snapshot)
        self._position = saved.position


class GraphNetwork:
    """The decoder's layers as an ONNX graph."""

    max_frames = 8

    def __init__(self, weights: Weights, backend: Backend) -> None:
        graph = Graph(weights, backend)
        entries = graph.input("entries", np.float32, [1, "frames", weights.matrices["codec.books"].inputs])
        frames = blocks.linear(graph, entries, "codec.books")
        frames, self._window = transformer(graph, frames, "codec.decoder.frames", layout.FRAME_WINDOW)
        graph.output("samples", _waveform(graph, _latents(graph, frames)))
        self.session = graph.session(Workload.STEPS)
        self.state = self.session.state

    def run(self, entries: Floats, start: int, cancel: CancelToken) -> Floats:
        """Returns the samples of the frames from `start` on. Each row has its codes' entries side by side."""
        inputs = {"entries": entries[None]} | self._window.inputs(start, start + len(entries))
        return self.session.run(inputs, cancel, static_shapes=len(entries) <= _MAX_FRAMES_REPLAYED)[0]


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
