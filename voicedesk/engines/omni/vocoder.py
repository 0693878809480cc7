"""Speech units to audio: a duration predictor, and HiFi-GAN."""

from collections.abc import Sequence
from functools import partial, reduce
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tts_watchdog import validated_audio
from voicedesk.engines.omni.config import Block, VocoderConfig
from voicedesk.engines.omni.vocoder_fault import require_vocoder
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.blocks import convolution, layer_norm, linear
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.convolutions import centred_transposed
from voicedesk.runtime.executor import Session, Workload
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.weights import Weights

_SLOPE, _LAST_SLOPE = 0.1, 0.01
_MAX_UNIT_FRAMES = 250  # far beyond any pause; the predictor's own output has no bound


class Vocoder:
    """The unit vocoder. Its duration predictor always runs on the CPU."""

    def __init__(self, folder: Path, backend: Backend = CPU) -> None:
        require_vocoder(folder)
        self.config, weights = VocoderConfig.read(folder), Weights(folder)
        self._predictor = _predictor(Graph(weights))  # too small to be worth a GPU
        self.session = _hifi_gan(Graph(weights, backend), self.config)

    def log_durations(self, units: Sequence[int]) -> Floats:
        return self._predictor.run({"units": np.array([units], np.int32)})[0].ravel()

    def durations(self, units: Sequence[int]) -> NDArray[np.int64]:
        """Returns each unit's duration in frames."""
        bounded = np.fmin(self.log_durations(units), np.log1p(_MAX_UNIT_FRAMES))
        frames: NDArray[np.int64] = np.rint(np.expm1(bounded)).clip(1).astype(np.int64)
        return frames

    def vocode(self, frames: Sequence[int], cancel: CancelToken) -> Samples:
        """Returns the audio for `frames`, which holds each unit as many times as it lasts."""
        return validated_audio(self.session.run({"units": np.array([frames], np.int32)}, cancel)[0].ravel())


def _embedded_units(graph: Graph) -> Value:
    return graph.op("Gather", graph.weight("vocoder.units"), graph.input("units", np.int32, [1, "units"]))


def _predictor(graph: Graph) -> Session:
    x, name = _embedded_units(graph), "vocoder.dur_predictor"
    for layer in (1, 2):
        x = convolution(graph, graph.transpose(x, 0, 2, 1), f"{name}.conv{layer}.0")
        x = layer_norm(graph, graph.transpose(graph.op("Relu", x), 0, 2, 1), f"{name}.ln{layer}")
    graph.output("log_durations", linear(graph, x, f"{name}.proj"))
    return graph.session(Workload.TINY)


def _hifi_gan(graph: Graph, config: VocoderConfig) -> Session:
    x = convolution(graph, graph.transpose(_embedded_units(graph), 0, 2, 1), "vocoder.conv_pre")
    share = graph.constant(np.array(1 / len(config.blocks), np.float32))
    for index, stage in enumerate(config.stages):
        x = centred_transposed(graph, _leaky(graph, x), f"vocoder.ups.{index}", stride=stage.stride)
        blocks = enumerate(config.blocks, index * len(config.blocks))
        branches = [_residual(graph, x, f"vocoder.resblocks.{number}", block) for number, block in blocks]
        x = graph.op("Mul", reduce(partial(graph.op, "Add"), branches), share)
    x = convolution(graph, _leaky(graph, x, _LAST_SLOPE), "vocoder.conv_post")
    graph.output("samples", graph.op("Tanh", x))
    return graph.session(Workload.CLIPS)


def _residual(graph: Graph, x: Value, name: str, block: Block) -> Value:
    for layer, dilation in enumerate(block.dilations):
        inner = convolution(graph, _leaky(graph, x), f"{name}.convs1.{layer}", dilation=dilation)
        x = graph.op("Add", x, convolution(graph, _leaky(graph, inner), f"{name}.convs2.{layer}"))
    return x


def _leaky(graph: Graph, x: Value, slope: float = _SLOPE) -> Value:
    return graph.op("LeakyRelu", x, alpha=slope)
