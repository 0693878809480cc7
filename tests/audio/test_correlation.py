import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicedesk.audio.echo.canceller import ECHO_SAMPLES
from voicedesk.audio.echo.correlation import squared_correlations

REFERENCE, OTHER = np.random.default_rng(0).normal(0, 0.1, (2, 16_000)).astype(np.float32)


@given(delay=st.integers(0, ECHO_SAMPLES), gain=st.floats(0.01, 2), other_gain=st.floats(0, 2))
def test_a_copy_is_found_at_any_delay_with_its_share_of_the_energy(delay, gain, other_gain):
    captured = gain * (np.roll(REFERENCE, delay) + other_gain * OTHER)[-2_048:]
    shares = squared_correlations(captured, REFERENCE)
    assert shares.argmax() == delay
    assert shares.max() == pytest.approx(1 / (1 + other_gain**2), abs=0.08)


@pytest.mark.parametrize(
    ("captured", "reference"), [(OTHER, REFERENCE), (OTHER, 0 * REFERENCE), (0 * OTHER, REFERENCE)]
)
def test_other_sounds_and_silence_are_no_copy(captured, reference):
    assert squared_correlations(captured[-2_048:], reference).max() < 0.03
