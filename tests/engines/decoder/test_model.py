import contextlib
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.reference.cases import TOKENS, expected, typical_error, worst_error
from tests.support.checkpoints import TINY_DECODERS, tensor_shapes, uniform, write_checkpoint
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.engines.decoder.chat import MIN_PREFILL_TOKENS
from voicedesk.engines.decoder.model import Decoder
from voicedesk.runtime.backends import CPU

FLOAT_ERROR = 1e-4
QUANTISED_ERRORS = {8: 0.05, 4: 0.35}
"""By bits, as a `typical_error`. Rounding causes up to 0.034 and 0.27 in these models."""

each_family = pytest.mark.parametrize("family", TINY_DECODERS)


class CancelledAsTheRunBegins(CancelToken):
    """Too late for any check beforehand, so only stopping the graph can notice it."""

    @contextlib.contextmanager
    def calling(self, interrupt):
        with super().calling(interrupt):
            self.cancel()
            yield


def read_all(decoder, tokens):
    """Asking for every position's logits leaves nothing to take from the cache."""
    return decoder.read(tokens, CancelToken(), predictions=len(tokens))


def read_singly(decoder, tokens):
    return np.vstack([decoder.read(tokens[: end + 1], CancelToken()) for end in range(len(tokens))])


@each_family
def test_float_logits_match_transformers(installed, open_decoder, family):
    logits = read_all(open_decoder(installed(family)), TOKENS)
    assert worst_error(logits, expected(f"logits {family}")) < FLOAT_ERROR


@each_family
def test_steps_that_fill_the_context_match_transformers(installed, open_decoder, family):
    decoder = open_decoder(installed(family), context=len(TOKENS))
    assert worst_error(read_singly(decoder, TOKENS), expected(f"logits {family}")) < FLOAT_ERROR


@each_family
@pytest.mark.parametrize("block", [32, 64])
@pytest.mark.parametrize("bits", [8, 4])
def test_quantised_logits_stay_near_transformers(installed, open_decoder, family, bits, block):
    decoder = open_decoder(installed(family, bits, block))
    # One row and many rows take different kernels.
    for logits in (read_singly(decoder, TOKENS), read_all(decoder, TOKENS)):
        error = typical_error(logits, expected(f"logits {family}"))
        assert QUANTISED_ERRORS[bits] / 5 < error < QUANTISED_ERRORS[bits]


@each_family
@pytest.mark.parametrize("integer_matmul", [True, False], ids=["integer product", "repacked as for a GPU"])
def test_rotated_logits_stay_near_transformers(installed, family, integer_matmul):
    decoder = Decoder(installed(family, 8, 0, 64), 64, replace(CPU, integer_matmul=integer_matmul))
    for logits in (read_singly(decoder, TOKENS), read_all(decoder, TOKENS)):
        assert 0.01 < typical_error(logits, expected(f"logits {family}")) < 2 * QUANTISED_ERRORS[8]


@pytest.mark.parametrize("block", [32, 64])
def test_weights_that_four_bits_hold_exactly_lose_no_more_than_at_eight(
    build_decoder, open_decoder, tmp_path, block
):
    config, changes = TINY_DECODERS["qwen2"], {}
    for name, shape in tensor_shapes(config).items():
        if name.endswith("proj.weight"):
            levels = np.rint(uniform(name, shape, deviation=4))
            levels[:, ::block] = -8
            scales = uniform(name, (shape[0], shape[1] // block), seed=1, deviation=0.015)
            changes[name] = levels * scales.repeat(block, axis=1)
    source = write_checkpoint(tmp_path, config, changes=changes)
    exact = read_all(open_decoder(build_decoder(source)), TOKENS)
    rounded = read_all(open_decoder(build_decoder(source, 4, block)), TOKENS)
    assert typical_error(rounded, exact) < QUANTISED_ERRORS[8]


@pytest.mark.parametrize("family", ["llama-tied", "qwen3"])
@pytest.mark.parametrize("precision", [(8, 64), (8, 0, 64), (4, 64, 64)])
def test_quantised_logits_are_identical_however_a_prompt_was_split(
    installed, open_decoder, family, precision
):
    # Rounding the activations magnifies a difference in the last bit until it changes a reply.
    decoder = open_decoder(installed(family, *precision))
    word_by_word = [
        decoder.read(TOKENS[:end], CancelToken(), at_least=MIN_PREFILL_TOKENS)[0]
        for end in range(MIN_PREFILL_TOKENS, len(TOKENS) + 1)
    ]
    np.testing.assert_array_equal(word_by_word, read_all(decoder, TOKENS)[MIN_PREFILL_TOKENS - 1 :])


EDITS = st.tuples(st.integers(0, 30), st.lists(st.integers(0, 319), min_size=1, max_size=10))


@pytest.mark.parametrize("family", ["llama-tied", "qwen3"])
@settings(max_examples=30)
@given(edits=st.lists(EDITS, min_size=2, max_size=6), predictions=st.integers(1, 4))
def test_steps_chunks_and_rewinds_equal_a_fresh_run(installed, open_decoder, family, edits, predictions):
    decoder, tokens = open_decoder(installed(family), context=70), TOKENS[:10]
    for dropped, added in edits:
        tokens = tokens[: max(len(tokens) - dropped, 0)] + added
        wanted = min(predictions, len(tokens))
        logits = decoder.read(tokens, CancelToken(), predictions=wanted)
        fresh = read_all(open_decoder(installed(family), context=70), tokens)
        assert worst_error(logits, fresh[-wanted:]) < FLOAT_ERROR


def test_the_cache_holds_what_was_read_last(installed, open_decoder):
    decoder = open_decoder(installed("llama-tied"))
    assert decoder.cached([5, 6]) == 0
    decoder.read([5, 6, 7, 8], CancelToken())
    assert [decoder.cached(each) for each in ([5, 6], [5, 6, 7, 8, 9], [5, 0, 7, 8], [])] == [2, 4, 1, 0]
    decoder.read([5, 9], CancelToken())
    assert [decoder.cached(each) for each in ([5, 6, 7, 8], [5, 9, 7, 8])] == [1, 2]


def test_the_same_tokens_can_be_read_twice(installed, open_decoder):
    decoder = open_decoder(installed("llama-tied"))
    decoder.read(TOKENS, CancelToken())
    assert worst_error(decoder.read(TOKENS, CancelToken()), expected("logits llama-tied")[-1:]) < FLOAT_ERROR


def test_logits_survive_later_reads(installed, open_decoder):
    decoder = open_decoder(installed("llama-tied"))
    first = decoder.read(TOKENS[:1], CancelToken())
    for end in range(2, 6):
        decoder.read(TOKENS[:end], CancelToken())
    assert worst_error(first, expected("logits llama-tied")[:1]) < FLOAT_ERROR


def test_more_tokens_than_the_context_are_refused(installed, open_decoder):
    with pytest.raises(ValueError, match="48 positions"):
        open_decoder(installed("llama-tied"), context=47).read(TOKENS, CancelToken())


def test_cancelling_stops_a_running_read_and_forgets_what_it_may_have_overwritten(installed, open_decoder):
    decoder, other = open_decoder(installed("qwen3")), TOKENS[:10] + [1] * 30
    decoder.read(TOKENS, CancelToken())
    with pytest.raises(Cancelled):
        decoder.read(other, CancelledAsTheRunBegins())
    assert decoder.cached(TOKENS) == decoder.cached(other) == 10
    assert worst_error(decoder.read(TOKENS, CancelToken()), expected("logits qwen3")[-1:]) < FLOAT_ERROR


def test_a_read_cancelled_at_any_moment_leaves_the_cache_usable(installed, open_decoder):
    decoder, other = open_decoder(installed("qwen3"), context=512), TOKENS[:10] + [1] * 500
    started_s = time.monotonic()
    decoder.read(other, CancelToken())
    read_s = time.monotonic() - started_s
    for delay_s in np.linspace(0, read_s, 12):
        decoder.read(TOKENS, CancelToken())
        cancel = CancelToken()
        timer = threading.Timer(delay_s, cancel.cancel)
        timer.start()
        with contextlib.suppress(Cancelled):
            decoder.read(other, cancel)
        timer.join()
        assert worst_error(decoder.read(TOKENS, CancelToken()), expected("logits qwen3")[-1:]) < FLOAT_ERROR
