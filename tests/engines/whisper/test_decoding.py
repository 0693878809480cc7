"""The rules of decoding, on a scripted decoder: trained models seldom loop on demand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.whisper import (
    CHINESE,
    END,
    GERMAN,
    NO_TIMESTAMPS,
    START,
    TRANSCRIBE,
    TRANSLATE,
    write_whisper,
)
from voicedesk.engines.whisper.config import Config
from voicedesk.engines.whisper.decoding import decode, looping_tail
from voicedesk.engines.whisper.network import Prediction
from voicedesk.errors import VoicedeskError


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    return Config.read(write_whisper(tmp_path_factory.mktemp("long"), max_target_positions=448))


class ScriptedDecoder:
    """A fake decoder. `ranking` lists the likeliest tokens after a text, best first; the end comes next."""

    def __init__(self, ranking, opening=(50, GERMAN)):
        self.ranking, self.opening, self.cache, self.steps = ranking, opening, [], 0

    def __call__(self, token, position):
        assert position <= len(self.cache)
        self.cache[position:], self.steps = [token], self.steps + 1
        ranking = [*(self.ranking(self.cache[4:]) if position else self.opening), END]
        logits = np.zeros(340, np.float32)
        for rank, candidate in reversed([*enumerate(ranking)]):
            logits[candidate] = 20 - rank
        return Prediction(logits, np.full((1, 1), position, np.float32))


def test_the_likeliest_language_goes_into_the_prompt(config):
    script = ScriptedDecoder(lambda text: [] if text else [30])
    assert decode(script, config, 1).language == GERMAN
    assert script.cache == [START, GERMAN, TRANSCRIBE, NO_TIMESTAMPS, 30]


@pytest.mark.parametrize(
    ("opening", "clip_s", "language"),
    [
        ([CHINESE, GERMAN], 1, GERMAN),
        ([CHINESE, GERMAN], 5, CHINESE),
        ([CHINESE, 50, 51, GERMAN], 1, CHINESE),
    ],
)
def test_only_a_close_call_on_a_short_clip_goes_to_a_usual_language(config, opening, clip_s, language):
    assert decode(ScriptedDecoder(lambda text: [], opening), config, clip_s).language == language


@pytest.mark.parametrize(
    ("doubtful", "expected", "language"),
    [(CHINESE, "de", GERMAN), (GERMAN, "de", CHINESE), (CHINESE, "zh", CHINESE)],
)
def test_an_unexpected_language_must_also_give_the_likelier_text(config, doubtful, expected, language):
    def ranking(text):
        return [] if text else [30, 31, 32] if script.cache[1] == doubtful else [30, *range(336, 340)]

    script = ScriptedDecoder(ranking, opening=[CHINESE, 50, 51, GERMAN])
    assert decode(script, config, 1, [expected]).language == language


def test_suppressed_and_special_tokens_are_skipped(config):
    script = ScriptedDecoder(lambda text: [7, TRANSLATE, 339, 9, 30] if len(text) < 2 else [])
    assert decode(script, config, 1).tokens == [30, 9]  # 9 is suppressed only at the start


def test_a_loop_is_left_where_it_began_and_the_rest_is_still_decoded(config):
    onward = {10: [11], 11: [12], 12: [11, 13], 13: [14], 14: []}
    decoded = decode(ScriptedDecoder(lambda text: onward[text[-1]] if text else [10]), config, 3)
    assert decoded.tokens == [10, 11, 12, 13, 14]
    assert [attention.item() for attention in decoded.attention] == [3, 4, 5, 6, 7, 8]


def test_a_decoder_that_only_loops_is_given_up(config):
    script = ScriptedDecoder(lambda text: [*text[-1:], *range(20, 30)])
    assert len(decode(script, config, 3).tokens) <= 4
    assert script.steps < 120


def test_someone_may_say_a_thing_five_times(config):
    said = [10, 11, 12] * 5
    assert decode(ScriptedDecoder(lambda text: said[len(text) :][:1]), config, 3).tokens == said


def test_text_without_end_stops_when_the_cache_is_full(config):
    endless = np.random.default_rng(0).integers(10, END, 500).tolist()
    assert decode(ScriptedDecoder(lambda text: [endless[len(text)]]), config, 30).tokens == endless[:444]


def test_invalid_numbers_are_an_error(config):
    with pytest.raises(VoicedeskError, match="invalid numbers"):
        decode(lambda *_: Prediction(np.full(340, np.nan, np.float32), np.zeros((1, 1))), config, 1)


@given(st.lists(st.integers(10, 99), min_size=1, max_size=20, unique=True), st.integers(1, 120))
def test_only_the_repeats_count_as_a_loop(phrase, length):
    repeats = length - len(phrase)
    is_loop = repeats >= max(20, 2 * len(phrase))
    assert looping_tail([1, 2, *(phrase * length)[:length]], 20) == (repeats if is_loop else 0)
