from itertools import accumulate, groupby, pairwise

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.reference.cases import worst_error
from voicedesk.cancel import CancelToken
from voicedesk.engines.decoder.chat import DecodeStep
from voicedesk.engines.decoder.model import Vector
from voicedesk.engines.omni.generator import collapse
from voicedesk.engines.omni.speech import ReplySpeech, UnitStream
from voicedesk.engines.omni.vocoder import Vocoder
from voicedesk.engines.protocols import AudioChunk

BLANK = 20


@pytest.fixture(scope="module")
def vocoder(replying_model):
    return Vocoder(replying_model)


class ScriptedGenerator:
    """A generator whose states are the choices for their slots."""

    blank = BLANK

    def scores(self, states, cancel):
        return np.eye(BLANK + 1)[states[-1].values]


def whole(vocoder, units):
    return vocoder.vocode(np.repeat(units, vocoder.durations(units)), CancelToken())


def chunks_of(vocoder, *tokens, generator=None):
    steps = [DecodeStep(text, Vector(np.array(choices))) for text, choices in tokens]
    pieces = ReplySpeech(generator or ScriptedGenerator(), vocoder, CancelToken()).stream(steps)
    return [piece for piece in pieces if isinstance(piece, AudioChunk)]


@example([7, 7, BLANK, 7, 3])
@given(st.lists(st.sampled_from([3, 7, BLANK])))
def test_collapsing_merges_neighbours_before_it_drops_blanks(choices):
    assert collapse(choices, BLANK, BLANK) == [choice for choice, _ in groupby(choices) if choice != BLANK]


def test_a_repeat_across_tokens_is_merged_unless_a_blank_parts_it(vocoder):
    chunks = chunks_of(vocoder, ("A", [1, 7]), ("b", [7, BLANK]), ("", [7, 3]))
    np.testing.assert_array_equal(
        np.concatenate([chunk.samples for chunk in chunks]), whole(vocoder, [1, 7, 7, 3])
    )


@settings(max_examples=12)
@given(sizes=st.lists(st.integers(0, 25), min_size=1, max_size=8).filter(sum), seed=st.integers(0, 99))
def test_a_stream_equals_one_whole_run_however_the_units_come(vocoder, sizes, seed):
    units, stream = (
        np.random.default_rng(seed).integers(0, BLANK, sum(sizes)),
        UnitStream(vocoder, CancelToken()),
    )
    pieces = [piece for part in np.split(units, np.cumsum(sizes)) for piece in stream.push(part.tolist())]
    assert worst_error(np.concatenate([*pieces, *stream.finish()]), whole(vocoder, units)) < 1e-5


def test_sound_begins_within_three_usual_tokens(vocoder):
    assert list(UnitStream(vocoder, CancelToken()).push(np.arange(24) % BLANK))


def test_each_word_ends_with_the_units_of_the_token_after_it(vocoder):
    texts = ["Par", "is", " is", " big", ".", "\n", "Yes", ""]
    units = (np.arange(8 * len(texts)) * 7 % BLANK).reshape(len(texts), -1)
    chunks = chunks_of(vocoder, *zip(texts, units, strict=True))
    assert all(one.words.stop == other.words.start for one, other in pairwise(chunks))
    ends = accumulate(len(chunk.samples) for chunk in chunks)
    word_ends = [end for end, chunk in zip(ends, chunks, strict=True) for _ in chunk.words]
    token_ends = 320 * vocoder.durations(units.ravel()).cumsum()[7::8]
    assert word_ends == token_ends[[2, 3, 5, 7]].tolist()


def test_words_whose_tokens_gave_no_units_are_still_counted(vocoder):
    chunks = chunks_of(vocoder, ("One", [BLANK]), (" two", [BLANK]), (" three", [4]), ("", [BLANK]))
    assert [word for chunk in chunks for word in chunk.words] == [0, 1, 2]


def test_a_reply_may_begin_with_the_unit_that_ended_the_last(vocoder):
    generator = ScriptedGenerator()
    for _ in range(2):
        chunks = chunks_of(vocoder, ("A", [7, 3, 7]), generator=generator)
        np.testing.assert_array_equal(
            np.concatenate([chunk.samples for chunk in chunks]), whole(vocoder, [7, 3, 7])
        )


@pytest.mark.parametrize(("predicted", "frames"), [(-3, 1), (0, 1), (1, 2), (99, 250)])
def test_a_unit_lasts_at_least_a_frame_and_not_for_ever(vocoder, monkeypatch, predicted, frames):
    monkeypatch.setattr(vocoder, "log_durations", lambda units: np.float32([predicted]))
    assert vocoder.durations([7]).tolist() == [frames]
