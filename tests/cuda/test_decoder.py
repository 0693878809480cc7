"""Chat models against transformers, as tests/reference stored it."""

from dataclasses import replace

import numpy as np
import pytest

from tests.engines.decoder.test_model import QUANTISED_ERRORS, read_all, read_singly
from tests.engines.omni.test_parity import predictions
from tests.reference import omni_cases
from tests.reference.cases import TOKENS, expected, typical_error, write_decoder
from tests.support import omni as omni_files
from tests.support.checkpoints import TINY_DECODERS
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.engines import decoder, omni
from voicedesk.engines.decoder.model import Decoder
from voicedesk.runtime.backends import CUDA

MODEL_ERROR = 3e-3
"""As a `typical_error`, from rounding operands and the cache to halves."""
SHORT_RUNS = replace(CUDA, tokens_per_step=20)


def installed(folder, family, **options):
    (target := folder / "installed").mkdir()
    decoder.build(write_decoder(folder / "published", family), target, options, lambda done: None)
    return target


@pytest.mark.parametrize("family", TINY_DECODERS)
def test_prompts_and_steps_match_transformers(tmp_path, family):
    model = Decoder(installed(tmp_path, family, bits=32), len(TOKENS), SHORT_RUNS)
    for logits in (read_all(model, TOKENS), read_singly(model, TOKENS)):
        assert typical_error(logits, expected(f"logits {family}")) < MODEL_ERROR


@pytest.mark.parametrize(("bits", "block", "rotation"), [(8, 0, 64), (8, 64, 0), (4, 32, 0), (4, 64, 64)])
def test_quantised_logits_stay_near_transformers_and_the_cpu(tmp_path, bits, block, rotation):
    folder = installed(tmp_path, "qwen3", bits=bits, block=block, rotation=rotation)
    model, on_cpu = Decoder(folder, 64, CUDA), read_all(Decoder(folder, 64), TOKENS)
    for logits in (read_all(model, TOKENS), read_singly(model, TOKENS)):
        assert typical_error(logits, expected("logits qwen3")) < 1.2 * QUANTISED_ERRORS[bits]
        assert typical_error(logits, on_cpu) < QUANTISED_ERRORS[8]  # the CPU rounds activations to 8 bits


def test_logits_are_identical_however_a_prompt_was_cut_rewound_or_cancelled(tmp_path):
    model = Decoder(installed(tmp_path, "llama-tied", bits=8, block=64), 48, SHORT_RUNS)
    whole, cancelled = read_all(model, TOKENS), CancelToken()
    cancelled.cancel()
    for end in (5, 9, 30, 12, 33, 48):
        model.read([*TOKENS[: end // 2], 1, 2, 3], CancelToken())
        with pytest.raises(Cancelled):
            model.read([7] * end, cancelled)
        model.read(TOKENS[: end - 2], CancelToken())
        np.testing.assert_array_equal(model.read(TOKENS[:end], CancelToken())[0], whole[end - 1])
    with pytest.raises(ValueError, match="49 positions"):
        model.read([*TOKENS, 1], CancelToken())


def test_llama_omni_matches_with_its_speech_encoder_on_another_backend(tmp_path):
    (target := tmp_path / "installed").mkdir()
    source = omni_files.write_checkpoint(tmp_path / "published", answers=False)
    omni.build(source, target, {"bits": 32, "block": 0, "known_sound": None}, lambda done: None)
    logits, states = predictions(omni.load(target, {}, CUDA))
    assert typical_error(logits, omni_cases.expected("logits")) < MODEL_ERROR
    assert typical_error(states, omni_cases.expected("states")) < MODEL_ERROR
