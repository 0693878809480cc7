import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.support.checkpoints import uniform
from voicedesk.runtime.convert.quantise import Precision, in_blocks, per_channel

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MATRICES = arrays(
    np.float32,
    st.tuples(st.integers(1, 4), st.sampled_from([64, 192])),
    elements=st.floats(-65_504, 65_504, width=32),
)
ZEROS = np.zeros((2, 64), np.float32)
LARGE = uniform("large", (2_500, 1_024)) * uniform("rows", (2_500, 1))  # is rounded in several goes
NEGLIGIBLE = 1e-35  # a scale for values this small would be subnormal, so they become zero
PRECISIONS = [Precision(bits, block) for bits in (8, 4) for block in (32, 64)]


def restored_blocks(matrix, precision):
    """Dequantises as MatMulNBits does: the low half of a byte first, and zero in mid-range."""
    codes, scales = in_blocks(matrix, precision)
    if precision.bits == 4:
        codes = np.stack([codes % 16, codes // 16], axis=-1).reshape(*scales.shape, -1)
    return (codes.astype(np.float64) - 2 ** (precision.bits - 1)) * scales[..., None]


@given(MATRICES)
@example(ZEROS)
@example(LARGE)
def test_a_channels_values_are_within_half_a_step(matrix):
    codes, scales = per_channel(matrix)
    step = np.abs(matrix).max(axis=1, keepdims=True) / 64
    assert (np.abs((codes * scales).T - matrix) <= 0.501 * step + NEGLIGIBLE).all()


@pytest.mark.parametrize("precision", PRECISIONS, ids=str)
@given(MATRICES)
@example(ZEROS)
@example(LARGE)
def test_a_blocks_values_are_within_half_a_step_or_one_at_the_far_end(precision, matrix):
    blocks = matrix.reshape(len(matrix), -1, precision.block)
    largest = np.abs(blocks).max(axis=2, keepdims=True)
    step = largest / 2 ** (precision.bits - 1)
    # The range is one step shorter on the side opposite the largest value.
    allowed = np.where(np.abs(blocks) > largest - step, 1.001, 0.501) * step
    assert (np.abs(restored_blocks(matrix, precision) - blocks) <= allowed + NEGLIGIBLE).all()


@pytest.mark.parametrize("precision", PRECISIONS, ids=str)
@pytest.mark.parametrize("outlier", [100, -100])
def test_an_outlier_is_kept_exactly_and_spoils_only_its_own_block(precision, outlier):
    matrix = uniform("row", (1, 128))
    plain = restored_blocks(matrix, precision)
    matrix[0, 0] = outlier
    restored = restored_blocks(matrix, precision)
    assert restored[0, 0, 0] == outlier
    np.testing.assert_array_equal(restored[0, 1:], plain[0, 1:])


def test_a_row_of_zeros_among_others_stays_exactly_zero():
    matrix = uniform("rows", (3, 64))
    matrix[1] = 0
    codes, scales = per_channel(matrix)
    assert not (codes * scales)[:, 1].any()
    assert not any(restored_blocks(matrix, precision)[1].any() for precision in PRECISIONS)


def test_a_channels_codes_cannot_saturate_a_processor_without_vnni():
    codes, _ = per_channel(LARGE)
    assert 2 * 255 * int(np.abs(codes).max()) <= np.iinfo(np.int16).max
