"""Drama 3 against mlx-audio, as tests/reference stored it, and as a voice."""

from collections import deque
from dataclasses import replace

import numpy as np
import pytest

from tests.engines.drama3 import test_codec as codec
from tests.engines.drama3.test_model import (
    STORED,
    error_beside_outliers,
    expected,
    install,
    load,
    logits,
    spoken,
    typical_error,
)
from tests.engines.drama3.test_voice import FRAMES, SAMPLE, said
from tests.reference.drama3_codec import CODES, EVERY, EXPECTED
from tests.support.drama3 import write_drama3, write_speaker
from tests.support.drama3_runs import FLOAT, QUANTISED, converted
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.engines import drama3
from voicedesk.engines.drama3.codec import FRAME_SAMPLES, CodecDecoder
from voicedesk.engines.drama3.sampling import other_codes_sampler, sample_first_code
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.runtime.backends import CPU, CUDA, BackendError
from voicedesk.runtime.convert import quantise
from voicedesk.runtime.weights import Weights

MODEL_ERROR = 5e-3
"""As a `typical_error`, from rounding operands and the caches to halves."""


@pytest.fixture(scope="module")
def exact(tmp_path_factory):
    return install(tmp_path_factory.mktemp("exact"), FLOAT, coarse=True)


@pytest.fixture(scope="module")
def model(exact):
    return load(exact, CUDA)


@pytest.mark.parametrize("stepwise", [True, False])
def test_logits_match(model, stepwise):
    assert typical_error(logits(model, stepwise=stepwise), expected("coarse")) < MODEL_ERROR


@pytest.mark.parametrize(("case", "bound"), [("coarse", 0.1), ("fine", 0.15)])
def test_quantised_logits_stay_close(tmp_path, case, bound):
    model = load(install(tmp_path, QUANTISED, coarse=case == "coarse"), CUDA)
    assert typical_error(logits(model, stepwise=True), expected(case)) < bound


def test_an_outlier_in_the_tower_costs_no_precision(tmp_path):
    assert error_beside_outliers(tmp_path, CUDA) < 0.1


def test_experts_in_the_hosts_memory_change_nothing(model, exact):
    spilling = load(exact, replace(CUDA, spare_bytes=10**15))
    assert [[layer.on_card for layer in each.networks.experts] for each in (model, spilling)] == [
        [8] * 4,
        [0] * 4,
    ]
    np.testing.assert_array_equal(spoken(spilling, seed=1), spoken(model, seed=1))


def test_each_code_is_drawn_as_the_host_would(model, exact):
    frames, random = spoken(model, seed=3, frames=12), np.random.default_rng(3)
    recent = deque(STORED["prompt"][model.config.is_audio(STORED["prompt"][:, 0]), 1], 16)
    assert len(frames) == 12
    for codes, first, others in zip(frames, *logits(model, stepwise=True, codes=frames), strict=True):
        draws = random.random(11, np.float32)
        recent.append(sample_first_code(first, recent, draws))
        assert codes.tolist() == [
            recent[-1],
            *map(other_codes_sampler(Weights(exact)).pick, others, draws[2:]),
        ]


def test_the_waveform_matches_and_is_identical_however_it_is_cut(tmp_path):
    decoder = CodecDecoder(codec.tiny(tmp_path, quantise.FLOAT), CUDA)
    whole = codec.decoded(decoder, CODES)
    assert typical_error([whole[::EVERY]], [np.load(EXPECTED)["samples"]]) < MODEL_ERROR
    decoder.reset()
    first, saved = codec.decoded(decoder, CODES[:5], [1, 2]), decoder.save()
    codec.decoded(decoder, CODES[40:43])
    decoder.restore(saved)
    rest = codec.decoded(decoder, CODES[5:], range(3, len(CODES) - 5, 7))
    np.testing.assert_array_equal(np.concatenate([first, rest]), whole)


def test_the_trial_agrees_with_the_cpus(tmp_path):
    folder = converted(write_speaker(tmp_path), QUANTISED)
    assert typical_error(*([drama3.trial_workload(folder, {}, each)()] for each in (CUDA, CPU))) < 0.03


def test_the_voice_is_the_same_after_an_interruption_a_clone_and_a_restart(tmp_path):
    folder, cancel = converted(write_speaker(tmp_path), QUANTISED), CancelToken()
    whole = said(voice := drama3.load(folder, {}, CUDA))
    assert len(whole) / FRAME_SAMPLES == pytest.approx(FRAMES, abs=0.1)
    interrupted = voice.open(VoiceOptions(), cancel).speak("Something else.")
    next(chunk for chunk in interrupted if len(chunk.samples))
    cancel.cancel()
    with pytest.raises(Cancelled):
        next(interrupted)
    np.testing.assert_array_equal(said(voice), whole)
    assert np.abs(said(voice, sample=SAMPLE)[:8000] - whole[:8000]).max() > 0.01
    np.testing.assert_array_equal(said(voice), whole)
    np.testing.assert_array_equal(said(drama3.load(folder, {}, CUDA)), whole)


def test_invalid_numbers_are_blamed_on_the_backend(tmp_path):
    gain = {"audio_decoder_mtp.layers.3.final_layernorm.weight": np.full(128, np.inf, np.float32)}
    model = load(converted(write_drama3(tmp_path, changes=gain)), CUDA)
    with pytest.raises(BackendError, match="invalid numbers"):
        next(model.frames(STORED["prompt"], np.random.default_rng(0), CancelToken()))
