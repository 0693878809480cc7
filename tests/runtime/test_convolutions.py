"""Each block against its definition, written out in numpy."""

import numpy as np
import pytest

from tests.support.software_gpu import on_software_gpu
from voicedesk.runtime import convolutions
from voicedesk.runtime.backends import CPU
from voicedesk.runtime.convert.quantise import Precision
from voicedesk.runtime.executor import Workload
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.ort.providers import backends
from voicedesk.runtime.weights import Weights, WeightWriter

INPUTS, OUTPUTS = 32, 12
PIECES = (1, 1, 1, 3, 20, 1, 2)  # in strides; some are shorter than the history, and some longer


@pytest.fixture
def backend():
    return CPU


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def convolved(x, weight, bias, stride=1, dilation=1):
    reach = (weight.shape[2] - 1) * dilation + 1
    padded = np.pad(x, ((reach - stride, 0), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, reach, axis=0)[::stride, :, ::dilation]
    return np.einsum("tik,oik->to", windows, weight) + bias


def spread(x, weight, bias, stride):
    """A transposed convolution with nothing trimmed."""
    kernel = weight.shape[2]
    y = np.tile(bias, ((len(x) - 1) * stride + kernel, 1))
    for time, row in enumerate(x):
        y[time * stride :][:kernel] += np.einsum("i,iok->ko", row, weight)
    return y


def session_of(folder, backend, block, shape=(1, "time", INPUTS)):
    graph = Graph(Weights(folder), backend)
    graph.output("y", block(graph, graph.input("x", np.float32, shape)))
    session = graph.session(Workload.CLIPS)
    assert session.nodes_elsewhere == []
    return session


def assert_whole_and_in_pieces(folder, backend, block, definition, stride=1, bound=1e-5):
    x = noise(sum(PIECES) * stride, INPUTS)
    expected = definition(x)
    whole = session_of(folder, backend, lambda graph, x: block(graph, x, False))
    streaming = session_of(folder, backend, lambda graph, x: block(graph, x, True))
    pieces = np.split(x, np.cumsum(PIECES)[:-1] * stride)
    streamed = np.concatenate([streaming.run({"x": piece[None]})[0][0] for piece in pieces])
    for result in (whole.run({"x": x[None]})[0][0], streamed):
        np.testing.assert_allclose(result, expected, atol=bound * np.abs(expected).max())


@pytest.mark.parametrize(("bits", "bound"), [(32, 1e-5), (8, 0.03)])
@pytest.mark.parametrize(("kernel", "stride", "dilation"), [(1, 1, 1), (7, 1, 3), (2, 2, 1), (10, 5, 1)])
def test_causal(tmp_path, kernel, stride, dilation, bits, bound, backend):
    weight, bias = noise(OUTPUTS, INPUTS, kernel), noise(OUTPUTS)
    with WeightWriter(tmp_path) as writer:
        convolutions.add_causal(writer, "c", weight, bias, stride=stride, precision=Precision(bits))

    def block(graph, x, streaming):
        shape = {"kernel": kernel, "stride": stride, "dilation": dilation}
        return convolutions.causal(graph, x, "c", **shape, streaming=streaming)

    def definition(x):
        return convolved(x, weight, bias, stride, dilation)

    assert_whole_and_in_pieces(tmp_path, backend, block, definition, stride, bound)


@pytest.mark.parametrize(("kernel", "stride"), [(2, 2), (10, 5)])
def test_causal_transposed(tmp_path, kernel, stride, backend):
    weight, bias = noise(INPUTS, OUTPUTS, kernel), noise(OUTPUTS)
    with WeightWriter(tmp_path) as writer:
        convolutions.add_causal_transposed(writer, "c", weight, bias, stride=stride)

    def block(graph, x, streaming):
        return convolutions.causal_transposed(
            graph, x, "c", kernel=kernel, stride=stride, streaming=streaming
        )

    def definition(x):
        return spread(x, weight, bias, stride)[: len(x) * stride]

    assert_whole_and_in_pieces(tmp_path, backend, block, definition)


def test_causal_depthwise(tmp_path, backend):
    weight, bias = noise(INPUTS, 1, 7), noise(INPUTS)
    with WeightWriter(tmp_path) as writer:
        convolutions.add_kernel(writer, "c", weight, bias)

    def block(graph, x, streaming):
        return convolutions.causal_depthwise(graph, x, "c", streaming=streaming)

    def definition(x):
        return convolved(x, weight * np.eye(INPUTS)[..., None], bias)

    assert_whole_and_in_pieces(tmp_path, backend, block, definition)


@pytest.mark.parametrize(("kernel", "stride", "margin"), [(11, 5, 3), (4, 2, 1)])
def test_centred_transposed(tmp_path, kernel, stride, margin, backend):
    x, weight, bias = noise(9, INPUTS), noise(INPUTS, OUTPUTS, kernel), noise(OUTPUTS)
    with WeightWriter(tmp_path) as writer:
        convolutions.add_kernel(writer, "c", weight, bias)

    def block(graph, x):
        return convolutions.centred_transposed(graph, x, "c", stride=stride)

    (y,) = session_of(tmp_path, backend, block, (1, INPUTS, "time")).run({"x": x.T[None].copy()})
    np.testing.assert_allclose(y[0].T, spread(x, weight, bias, stride)[margin:-margin], atol=1e-4)


def test_a_folded_weight_keeps_its_direction_and_has_the_gain_for_its_norm():
    direction = np.array([[[3, 0], [0, 4]], [[0, -2], [0, 0]]], np.float32)
    folded = convolutions.fold_weight_norm(np.array([10, 7], np.float32).reshape(2, 1, 1), direction)
    assert folded.tolist() == [[[6, 0], [0, 8]], [[0, -7], [0, 0]]]


def each_form_on_webgpu(folder):
    webgpu = backends()["webgpu"]
    test_causal(folder, 7, 1, 3, 32, 1e-5, webgpu)
    test_causal(folder, 10, 5, 1, 8, 0.03, webgpu)
    test_causal_transposed(folder, 10, 5, webgpu)
    test_causal_depthwise(folder, webgpu)
    test_centred_transposed(folder, 11, 5, 3, webgpu)


def test_webgpu_computes_the_same_and_leaves_the_cpu_no_node(tmp_path):
    on_software_gpu(each_form_on_webgpu, tmp_path)
