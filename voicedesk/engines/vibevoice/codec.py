"""The convolutional networks between sound and latents, and the connectors from latents to embeddings."""

from voicedesk.engines.vibevoice.config import Network, Stage
from voicedesk.runtime import convolutions
from voicedesk.runtime.blocks import gelu, linear, rms_norm
from voicedesk.runtime.convert.checkpoint import Checkpoint
from voicedesk.runtime.convert.quantise import FLOAT, Precision
from voicedesk.runtime.graph import Graph, Value
from voicedesk.runtime.weights import WeightWriter

SHIFT, SCALE = "model.speech_bias_factor", "model.speech_scaling_factor"
"""The tensors that normalise the codec's latent for the rest of the model: shifted, and then scaled."""

_KERNEL = 7
_EXPANSION = 4
_CONNECTOR_EPSILON = 1e-6


def stream(graph: Graph, x: Value, network: Network) -> Value:
    """Adds a streaming network over [1, time, channels]. Each run continues the last."""
    for index, stage in enumerate(network.stages):
        resample = convolutions.causal_transposed if network.upsamples and index else convolutions.causal
        name = f"{network.name}.stages.{index}"
        x = resample(graph, x, name, kernel=_kernel(stage), stride=stage.stride, streaming=True)
        for block in range(stage.blocks):
            x = _block(graph, x, f"{name}.{block}", network.norm_epsilon)
    return convolutions.causal(graph, x, f"{network.name}.head", kernel=_KERNEL, streaming=True)


def connector(graph: Graph, x: Value, kind: str) -> Value:
    name = f"model.{kind}_connector"
    normed = rms_norm(graph, linear(graph, x, f"{name}.fc1"), f"{name}.norm", _CONNECTOR_EPSILON)
    return linear(graph, normed, f"{name}.fc2")


def _block(graph: Graph, x: Value, name: str, epsilon: float) -> Value:
    normed = rms_norm(graph, x, f"{name}.norm", epsilon)
    x = graph.op("Add", x, convolutions.causal_depthwise(graph, normed, f"{name}.mixer", streaming=True))
    wide = linear(graph, rms_norm(graph, x, f"{name}.ffn_norm", epsilon), f"{name}.ffn.linear1")
    return graph.op("Add", x, linear(graph, gelu(graph, wide), f"{name}.ffn.linear2"))


def _kernel(stage: Stage) -> int:
    return _KERNEL if stage.stride == 1 else 2 * stage.stride


class CodecConverter:
    """Converts the weights of the codecs' networks and their connectors."""

    def __init__(self, checkpoint: Checkpoint, writer: WeightWriter, precision: Precision) -> None:
        self._read, self._writer, self._precision = checkpoint.read, writer, precision

    def network(self, network: Network) -> None:
        inputs, direction = network.inputs, "up" if network.upsamples else "down"
        for index, stage in enumerate(network.stages):
            name = f"{network.name}.stages.{index}"
            published = f"{network.name}.{direction}sample_layers.{index}.0"
            resampler = self._transposed if network.upsamples and index else self._convolution
            resampler(name, published, inputs, stage)
            for block in range(stage.blocks):
                self._block(f"{name}.{block}", stage)
            inputs = stage.channels
        head = f"{network.name}.head"
        self._convolution(head, head, inputs, Stage(network.outputs, 1, 0, network.stages[-1].exact))

    def connector(self, kind: str, inputs: int, width: int) -> None:
        name = f"model.{kind}_connector"
        self._linear(f"{name}.fc1", width, inputs, FLOAT)
        self._norm(f"{name}.norm", width)
        self._linear(f"{name}.fc2", width, width, self._precision)

    def _convolution(self, name: str, published: str, inputs: int, stage: Stage) -> None:
        weight = self._read(f"{published}.conv.conv.weight", stage.channels, inputs, _kernel(stage))
        bias = self._read(f"{published}.conv.conv.bias", stage.channels)
        convolutions.add_causal(
            self._writer, name, weight, bias, stride=stage.stride, precision=self._precision_of(stage)
        )

    def _transposed(self, name: str, published: str, inputs: int, stage: Stage) -> None:
        weight = self._read(f"{published}.convtr.convtr.weight", inputs, stage.channels, _kernel(stage))
        bias = self._read(f"{published}.convtr.convtr.bias", stage.channels)
        convolutions.add_causal_transposed(
            self._writer, name, weight, bias, stride=stage.stride, precision=self._precision_of(stage)
        )

    def _block(self, name: str, stage: Stage) -> None:
        """Converts a block, with each branch's gain folded into its last layer."""
        narrow, wide, precision = stage.channels, _EXPANSION * stage.channels, self._precision_of(stage)
        self._norm(f"{name}.norm", narrow)
        gain, mixer = self._read(f"{name}.gamma", narrow), f"{name}.mixer.conv.conv.conv"
        kernel = gain[:, None, None] * self._read(f"{mixer}.weight", narrow, 1, _KERNEL)
        bias = gain * self._read(f"{mixer}.bias", narrow)
        convolutions.add_kernel(self._writer, f"{name}.mixer", kernel, bias)
        self._norm(f"{name}.ffn_norm", narrow)
        self._linear(f"{name}.ffn.linear1", wide, narrow, precision)
        gain, last = self._read(f"{name}.ffn_gamma", narrow), f"{name}.ffn.linear2"
        matrix = gain[:, None] * self._read(f"{last}.weight", narrow, wide)
        self._writer.add_matrix(last, matrix, precision, gain * self._read(f"{last}.bias", narrow))

    def _linear(self, name: str, outputs: int, inputs: int, precision: Precision) -> None:
        matrix, bias = self._read(f"{name}.weight", outputs, inputs), self._read(f"{name}.bias", outputs)
        self._writer.add_matrix(name, matrix, precision, bias)

    def _norm(self, name: str, width: int) -> None:
        self._writer.add(f"{name}.weight", self._read(f"{name}.weight", width))

    def _precision_of(self, stage: Stage) -> Precision:
        return FLOAT if stage.exact else self._precision
