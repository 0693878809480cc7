"""The convolutional layers that the encoder and the decoder share. All of them stream."""

from voicedesk.engines.drama3.codec import layout
from voicedesk.runtime import blocks, convolutions
from voicedesk.runtime.graph import Graph, Value


def snake(graph: Graph, x: Value, name: str) -> Value:
    """Adds a Snake activation, scaled by alpha. The convolution `name` follows, and divides by alpha."""
    return _plus_sine_squared(graph, graph.op("Mul", x, graph.weight(f"{name}.alpha")))


def snake_and_convolution(
    graph: Graph, x: Value, name: str, *, kernel: int, stride: int = 1, dilation: int = 1
) -> Value:
    x = snake(graph, x, name)
    return convolutions.causal(
        graph, x, name, kernel=kernel, stride=stride, dilation=dilation, streaming=True
    )


def residual_units(graph: Graph, x: Value, name: str) -> Value:
    for unit, dilation in enumerate(layout.DILATIONS):
        y = snake_and_convolution(graph, x, f"{name}.{unit}.dilated", kernel=layout.KERNEL, dilation=dilation)
        x = graph.op("Add", x, blocks.linear(graph, _plus_sine_squared(graph, y), f"{name}.{unit}.pointwise"))
    return x


def convnext(graph: Graph, x: Value, name: str) -> Value:
    y = convolutions.causal_depthwise(graph, x, f"{name}.depthwise", streaming=True)
    y = blocks.layer_norm(graph, y, f"{name}.norm", layout.CONVNEXT_EPSILON)
    y = blocks.gelu(graph, blocks.linear(graph, y, f"{name}.up"))
    return graph.op("Add", x, blocks.linear(graph, y, f"{name}.down"))


def _plus_sine_squared(graph: Graph, x: Value) -> Value:
    sine = graph.op("Sin", x)
    return graph.op("Add", x, graph.op("Mul", sine, sine))
