"""Sound to codes, for cloning a voice. It streams, so that a longer clip needs no more working memory."""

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
_FRAMES_A_RUN = 7


def encode(weights: Weights, backend: Backend, samples: Floats, cancel: CancelToken) -> NDArray[np.int64]:
    """Gives [frames, books]. The encoder is loaded for this call alone, as it is large and seldom needed."""
    return Encoder(weights, backend).encode(samples, cancel)


class Encoder:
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
        """Silence fills up the last frame."""
        padded = np.pad(samples.astype(np.float32), (0, -len(samples) % layout.FRAME_SAMPLES))
        frames = padded.reshape(-1, layout.FRAME_SAMPLES)
        codes = np.empty((len(frames), layout.BOOKS), np.int64)
        self.session.state.reset()
        for start in range(0, len(frames), _FRAMES_A_RUN):
            end = min(start + _FRAMES_A_RUN, len(frames))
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


def _codes(graph: Graph, remainder: Value) -> list[Value]:
    """Each book names its entry nearest in direction to what those before it left over."""
    codes = []
    for index in range(layout.BOOKS):
        book = f"codec.book.{index}"
        likeness = blocks.linear(graph, blocks.linear(graph, remainder, f"{book}.reduce"), f"{book}.likeness")
        codes.append(graph.op("ArgMax", likeness, axis=2, keepdims=0))
        entry = graph.op("Gather", graph.weight(f"{book}.rows"), codes[-1])
        remainder = graph.op("Sub", remainder, blocks.linear(graph, entry, f"{book}.expand"))
    return codes
