import pytest

from tests.reference import cases
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.engines.parakeet.features import features


def encode(parakeet, samples, cancel=None):
    return parakeet.encoder.encode(features(cases.clip(samples), 128), cancel or CancelToken())


@pytest.mark.parametrize("samples", [*cases.CLIP_SAMPLES, cases.ONE_FRAME_SAMPLES, cases.MAX_CLIP_SAMPLES])
def test_float_matches_transformers(parakeet, samples):
    assert cases.worst_error(encode(parakeet, samples), cases.expected(f"encoded {samples}")) < 2e-4


@pytest.mark.parametrize("samples", cases.CLIP_SAMPLES)
def test_eight_bits_stay_near_transformers(quantised_parakeet, samples):
    error = cases.typical_error(encode(quantised_parakeet, samples), cases.expected(f"encoded {samples}"))
    assert 1e-3 < error < 0.04


def test_a_cancelled_clip_leaves_the_encoder_usable(parakeet):
    cancel = CancelToken()
    cancel.cancel()
    with pytest.raises(Cancelled):
        encode(parakeet, 48_000, cancel)
    assert cases.worst_error(encode(parakeet, 48_000), cases.expected("encoded 48000")) < 2e-4
