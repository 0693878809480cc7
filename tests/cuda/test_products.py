"""Packing, products, norms and look-ups against float64."""

import numpy as np
import pytest
from scipy.linalg import hadamard
from scipy.special import erf

from tests.reference.cases import typical_error
from tests.support.kernels import HALF_ERROR, Runner, from_blocks, installed_values, rms_norm, silu, stored
from voicedesk.runtime.backends import BackendError
from voicedesk.runtime.convert.quantise import FLOAT, FourBitBlocks, Precision, in_blocks
from voicedesk.runtime.cuda.packing import Embedding, Installed
from voicedesk.runtime.cuda.products import Activation, Linear, RmsNorm

FORMS = [
    FLOAT,
    Precision(8, 0),
    Precision(8, 0, 64),
    Precision(8, 32),
    Precision(8, 64),
    Precision(4, 32),
    Precision(4, 64, 64),
    Precision(4, 128),
]
one_row_and_many = pytest.mark.parametrize("positions", [1, 64])


def matrix(folder, random, outputs, inputs, precision, *, bias=None, tensors=()):
    """Outputs differ in size by many powers of ten, which no single scale could hold as halves."""
    values = random.standard_normal((outputs, inputs)) * 10.0 ** random.uniform(-9, 0, (outputs, 1))
    values[::2] = random.standard_normal(values[::2].shape)
    values = (values / inputs**0.5).astype(np.float32)
    return stored(folder, tensors, lambda writer: writer.add_matrix("layer", values, precision, bias))


def worst_column_error(actual, expected):
    return max(map(typical_error, actual.T, expected.T))


@one_row_and_many
@pytest.mark.parametrize("precision", FORMS, ids=str)
@pytest.mark.parametrize(("outputs", "inputs"), [(37, 128), (80, 2688)])
def test_every_installed_form_gives_the_product(
    device, random, tmp_path, positions, precision, outputs, inputs
):
    weights = matrix(tmp_path, random, outputs, inputs, precision)
    x = random.standard_normal((43 if positions > 1 else 12, inputs))
    turned = (x.reshape(-1, 64) @ hadamard(64) / 8).reshape(x.shape) if precision.rotation else x
    y = Runner(device, positions, inputs, Linear(device, weights, "layer"))(x)
    assert worst_column_error(y, turned @ installed_values(weights, "layer").T) < HALF_ERROR


@pytest.mark.parametrize(
    ("outputs", "inputs", "precision"),
    [
        (5, 80, FLOAT),
        (20, 96, Precision(4, 32)),
        (60_000, 64, Precision(8, 64)),
        (16, 25_600, Precision(4, 64)),
    ],
    ids=["part of a step", "half a step", "more tiles than warps", "too wide to stage"],
)
def test_one_row_takes_odd_shapes(device, random, tmp_path, outputs, inputs, precision):
    weights, x = matrix(tmp_path, random, outputs, inputs, precision), random.standard_normal((1, inputs))
    y = Runner(device, 1, inputs, Linear(device, weights, "layer"))(x)
    assert typical_error(y, x @ installed_values(weights, "layer").T) < HALF_ERROR


@one_row_and_many
def test_blocks_may_have_offsets(device, random, tmp_path, positions):
    codes, scales = in_blocks(random.standard_normal((24, 256), np.float32), Precision(4, 32))
    blocks = FourBitBlocks(codes, scales, random.standard_normal(scales.shape, np.float32))
    weights, x = (
        stored(tmp_path, write=lambda w: w.add_blocks("layer", blocks)),
        random.standard_normal((3, 256)),
    )
    values = from_blocks(codes, scales, 4) + blocks.offsets.repeat(32, axis=1)
    assert (
        typical_error(Runner(device, positions, 256, Linear(device, weights, "layer"))(x), x @ values.T)
        < HALF_ERROR
    )


@one_row_and_many
def test_a_norm_a_bias_and_gates_are_part_of_the_product(device, random, tmp_path, positions):
    bias, gain = random.standard_normal(59, np.float32), random.normal(1, 0.3, 192)
    weights = matrix(tmp_path, random, 59, 192, Precision(8, 64), bias=bias, tensors={"norm.weight": gain})
    linear, norm = Linear(device, weights, "layer", gated=24), RmsNorm.load(device, weights, "norm", 0.5)
    x = random.standard_normal((5, 192))
    gate, up, rest = np.hsplit(rms_norm(x, gain, 0.5) @ installed_values(weights, "layer").T + bias, [24, 48])
    y = Runner(device, positions, 192, lambda program, x: linear(program, x, norm))(x)
    assert typical_error(y, np.hstack([silu(gate) * up, rest])) < HALF_ERROR
    assert typical_error(Runner(device, positions, 192, norm)(x), rms_norm(x, gain, 0.5)) < 1e-6


@one_row_and_many
@pytest.mark.parametrize(
    ("activation", "function"),
    [(Activation.GELU, lambda y: y * (1 + erf(y / 2**0.5)) / 2), (Activation.TANH, np.tanh)],
)
def test_an_activated_result_can_be_added_to_a_buffer(
    device, random, tmp_path, positions, activation, function
):
    weights, x = matrix(tmp_path, random, 64, 64, FLOAT), random.standard_normal((3, 128))

    def layer(program, both):
        x, sums = both.split(64, 64)
        Linear(device, weights, "layer")(program, x, activation=activation, add_to=sums)
        return both

    change = Runner(device, positions, 128, layer)(x)[:, 64:] - x[:, 64:]
    assert typical_error(change, function(x[:, :64] @ installed_values(weights, "layer").T)) < HALF_ERROR


@one_row_and_many
def test_an_outlier_beyond_the_range_of_halves_costs_its_neighbours_nothing(
    device, random, tmp_path, positions
):
    values, x = random.standard_normal((32, 128), np.float32), random.standard_normal((2, 128))
    values[1:, 7], x[:, 7] = 0, 3e6
    weights = stored(tmp_path, write=lambda writer: writer.add_matrix("layer", values, Precision(8, 64)))
    y = Runner(device, positions, 128, Linear(device, weights, "layer"))(x)
    expected = x @ installed_values(weights, "layer").T
    assert typical_error(y[:, :1], expected[:, :1]) < HALF_ERROR
    assert typical_error(y[:, 1:], expected[:, 1:]) < HALF_ERROR


@pytest.mark.parametrize("precision", [FLOAT, Precision(8, 64), Precision(4, 32)], ids=str)
def test_rows_are_looked_up(device, random, tmp_path, precision):
    weights, x = matrix(tmp_path, random, 9, 320, precision), random.standard_normal((3, 320))
    embedding = Embedding(device, Installed.read(weights, "layer"))
    ids = device.upload(np.int32([[0, 8], [0, -1], [0, 2], [0, 99]])).columns(1, 1)
    y = Runner(device, 4, 320, lambda program, x: embedding(program, ids, x))(x)
    assert typical_error(y - x, installed_values(weights, "layer")[[8, 0, 2]] * [[1], [0], [1]]) < 1e-5


def test_a_shape_that_the_kernels_do_not_take_is_refused_by_name(card, random, tmp_path):
    with pytest.raises(BackendError, match=r"a multiple of 4 channels\. Use another backend"):
        Runner(card, 1, 6, Linear(card, matrix(tmp_path, random, 4, 6, FLOAT), "layer"))
