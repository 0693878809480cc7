import numpy as np
import pytest

from tests.reference.cases import FEATURE_SAMPLES, clip, expected
from voicedesk.engines.common.mel import mel_filters
from voicedesk.engines.parakeet.features import features, log_mel

BINS = 128


def test_features_match_transformers():
    actual = features(clip(FEATURE_SAMPLES), BINS)
    np.testing.assert_allclose(actual, expected("features"), rtol=0, atol=5e-4, strict=True)


def test_the_filters_are_slaneys():
    filters = mel_filters(BINS, 512)
    assert filters.sum() == pytest.approx(4.0904876, abs=1e-5)
    assert filters[0, 1] == pytest.approx(0.0283775, abs=1e-6)


@pytest.mark.parametrize(
    ("place", "logarithm", "normalised"),
    [
        ((0, 0), -6.6727, 6.9214),
        ((10, 21), 0.6883, 3.3823),
        ((50, 64), 3.1804, 3.2319),
        ((99, 90), 3.8335, 4.3640),
    ],
)
def test_a_rising_tone_gives_the_known_values(place, logarithm, normalised):
    time_s = np.arange(16_000) / 16_000
    tone = (0.5 * np.sin(2 * np.pi * (200 * time_s + 1500 * time_s**2))).astype(np.float32)
    assert log_mel(tone, BINS)[place] == pytest.approx(logarithm, abs=1e-3)
    assert features(tone, BINS)[place] == pytest.approx(normalised, abs=1e-3)


@pytest.mark.parametrize(("samples", "frames"), [(320, 2), (479, 2), (480, 3)])
def test_only_whole_hops_count(samples, frames):
    assert features(clip(samples), BINS).shape == (frames, BINS)


def test_digital_silence_gives_finite_features():
    assert np.isfinite(features(np.zeros(16_000, np.float32), BINS)).all()
