import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import hadamard

from voicedesk.runtime.blocks import linear
from voicedesk.runtime.convert import gptq, quantise
from voicedesk.runtime.convert.quantise import Precision
from voicedesk.runtime.executor import Workload
from voicedesk.runtime.graph import Graph
from voicedesk.runtime.weights import Weights, WeightWriter

FOUR_BITS = Precision(4, 64, 64)


def product(folder, matrix, precision, rows, calibration=None):
    hessian = None
    if calibration is not None:
        hessian = gptq.Hessian(matrix.shape[1], precision)
        hessian.add(calibration)
    with WeightWriter(folder) as writer:
        writer.add_matrix("layer", matrix, precision, hessian=hessian)
    graph = Graph(Weights(folder))
    graph.output("y", linear(graph, graph.input("x", np.float32, [1, "rows", matrix.shape[1]]), "layer"))
    return graph.session(Workload.TINY).run({"x": rows[None]})[0][0]


def error(folder, matrix, precision, rows, calibration=None):
    exact = rows @ matrix.T
    return np.linalg.norm(product(folder, matrix, precision, rows, calibration) - exact) / np.linalg.norm(
        exact
    )


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def correlated(seed, rows, channels):
    return normal(seed, rows, 16) @ normal(0, 16, channels) + 0.3 * normal(seed + 1, rows, channels)


@pytest.mark.parametrize("size", [2, 64])
def test_the_rotation_is_sylvester_s(size):
    np.testing.assert_allclose(quantise.hadamard(size), hadamard(size) / np.sqrt(size), rtol=1e-6)


def test_a_rotated_row_is_untouched_by_a_huge_or_an_empty_neighbour(tmp_path):
    matrix, rows = normal(1, 32, 256), normal(2, 3, 256) * np.float32([[1], [1e4], [0]])
    together, alone = (product(tmp_path, matrix, Precision(8, rotation=64), x) for x in (rows, rows[:1]))
    np.testing.assert_array_equal(together[0], alone[0])
    assert not together[2].any()
    assert error(tmp_path, matrix, Precision(8, rotation=64), rows[:1]) < 0.03


@pytest.mark.parametrize("segment", [256, 128])
def test_calibration_halves_the_error_on_new_inputs_of_the_same_kind(tmp_path, monkeypatch, segment):
    monkeypatch.setattr(gptq, "_MAX_SEGMENT", segment)
    matrix, seen, new = normal(1, 48, 256), correlated(2, 512, 256), correlated(4, 64, 256)
    assert error(tmp_path, matrix, FOUR_BITS, new, seen) < error(tmp_path, matrix, FOUR_BITS, new) / 2


@settings(max_examples=15, deadline=None)
@given(seed=st.integers(1, 99), rows=st.integers(1, 40), size=st.sampled_from([0, 1e-12, 1, 1e6]))
def test_unlike_scant_or_empty_calibration_does_little_harm(tmp_path_factory, seed, rows, size):
    folder, matrix, new = tmp_path_factory.mktemp("gptq"), normal(seed, 48, 192), normal(seed + 1, 64, 192)
    matrix[0] = 0
    calibrated = error(folder, matrix, FOUR_BITS, new, np.float32(size) * correlated(seed, rows, 192))
    assert calibrated < 1.5 * error(folder, matrix, FOUR_BITS, new)
