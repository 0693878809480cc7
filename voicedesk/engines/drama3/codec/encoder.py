"""Encodes audio to codes, for voice cloning.

It streams, so that a longer clip needs no more working memory.
"""

import numpy as np
from numpy.typing import NDArray

from voicedesk.cancel import CancelToken
from voicedesk.engines.drama3.codec import layers, layout
from voicedesk.engines.drama3.codec.transformer import transformer
from voicedesk.runtime import blocks, convolutions
from voicedesk.runtime.backends import Backend
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Workload
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.weights import Weights

# From 32 latents a run, WebGPU takes an attention kernel that a software device gets wrong.
_FRAMES_PER_RUN = 7


def encode(weights: Weights, backend: Backend, samples: Floats, cancel: CancelToken) -> NDArray[np.int64]:
    """Returns [frames, codebooks]. The encoder is large and seldom needed, so it is loaded per call."""
    return Encoder(weights, backend).encode(samples, cancel)


class Encoder:
    """The codec's encoder and quantiser."""

    def __init__(self, weights: Weights, backend: Backend) -> None:
        graph = Graph(weights, backend)
        x = _latents(graph, graph.input("samples", np.float32, [1, "samples", 1]))
        x, self._over_latents = transformer(graph, x, "codec.encoder.latents", layout.LATENT_WINDOW)
        x = _frames(graph, x)
        x, self._over_frames = transformer(graph, x, "codec.encoder.frames", layout.FRAME_WINDOW)
        for index, codes in enumerate(_codes(graph, x)):
            graph.output(f"book{index}", codes, np.int64)
        self.session = graph.session(Workload.CLIPS)

    def encode(self, samples: Floats, cancel: CancelToken) -> NDArray[np.int64]:
        """Returns [frames, codebooks]. The last frame is padded with silence."""
        padded = np.pad(samples.astype(np.float32), (0, -len(samples) % layout.FRAME_SAMPLES))
        frames = padded.reshape(-1, layout.FRAME_SAMPLES)
        codes = np.empty((len(frames), layout.CODEBOOKS), np.int64)
        self.session.state.reset()
        for start in range(0, len(frames), _FRAMES_PER_RUN):
            end = min(start + _FRAMES_PER_RUN, len(frames))
            inputs = {"samples": frames[start:end].reshape(1, -1, 1)} | self._over_frames.inputs(start, end)
            inputs |= self._over_latents.inputs(
                start * layout.LATENTS_PER_FRAME, end * layout.LATENTS_PER_FRAME
            )
            codes[start:end] = np.vstack(self.session.run(inputs, cancel)).T
        return codes


def _latents(graph: Graph, x: Value) -> Value:
    x = convolutions.causal(graph, x, "codec.encoder.first", kernel=layout.KERNEL, streaming=True)
    for index, stride in enumerate(layout.WAVE_STRIDES):
        name = f"codec.encoder.wave.{index}"
        x = layers.residual_units(graph, x, name)
        x = layers.snake_and_convolution(graph, x, f"{name}.resample", kernel=2 * stride, stride=stride)
    return x


def _frames(graph: Graph, x: Value) -> Value:
    x = layers.snake_and_convolution(graph, x, "codec.encoder.last", kernel=layout.LATENT_KERNEL)
    for index, stride in enumerate(layout.LATENT_STRIDES):
        name = f"codec.encoder.latent.{index}"
        x = convolutions.causal(graph, x, f"{name}.resample", kernel=stride, stride=stride, streaming=True)
        x = layers.convnext(graph, x, name)
    return x


def _codes(graph: Graph, residual: Value) -> list[Value]:
    """Adds residual vector quantisation: each codebook picks the entry most similar to the residual."""
    codes = []
    for index in range(layout.CODEBOOKS):
        book = f"codec.book.{index}"
        similarity = blocks.linear(
            graph, blocks.linear(graph, residual, f"{book}.reduce"), f"{book}.likeness"
        )
        codes.append(graph.op("ArgMax", similarity, axis=2, keepdims=0))
        entry = graph.op("Gather", graph.weight(f"{book}.rows"), codes[-1])
        residual = graph.op("Sub", residual, blocks.linear(graph, entry, f"{book}.expand"))
    return codes
