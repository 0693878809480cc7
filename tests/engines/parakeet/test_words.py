import shutil

import pytest

from tests.reference.cases import clip, expected
from tests.support.checkpoints import PARAKEET_PIECES, TINY_PARAKEET, write_checkpoint
from voicedesk.cancel import CancelToken
from voicedesk.engines.parakeet.transducer import Emission


@pytest.fixture
def words_of(monkeypatch):
    """Returns the words of a one-second clip, given the transducer's tokens, frames and durations."""

    def words(parakeet, emissions):
        monkeypatch.setattr(parakeet.transducer, "decode", lambda *_: [Emission(*each) for each in emissions])
        recognised = parakeet.recognize(clip(16_000), CancelToken())
        return [(word.text, round(word.start_s, 6), round(word.end_s, 6)) for word in recognised]

    return words


@pytest.mark.parametrize(
    ("pieces", "words"),
    [
        ("▁Hel lo , ▁world .", ["Hello,", "world."]),
        ("▁it ' s ▁ 1 5", ["it's", "15"]),
        ("▁ 1 1 0 0", ["1100"]),
        ("▁it ▁it", ["it", "it"]),
        ("<|nospeech|> ▁Hel <unk> lo <|spk0|> <pad> <|endoftext|> ▁é", ["Hello", "é"]),
        ("▁ 1 < 2", ["1<2"]),
        ("lo ▁world", ["lo", "world"]),
        ("▁ ▁it ▁", ["it"]),
        ("<unk>", []),
        ("", []),
    ],
)
def test_pieces_join_into_words(parakeet, words_of, pieces, words):
    emissions = [(PARAKEET_PIECES.index(piece), frame, 1) for frame, piece in enumerate(pieces.split())]
    assert [text for text, _, _ in words_of(parakeet, emissions)] == words


@pytest.mark.parametrize(
    ("pieces", "words"),
    [
        pytest.param([("▁Hel", 1, 2), ("lo", 3, 3)], [("Hello", 0.08, 0.48)], id="first piece to last"),
        pytest.param([("▁it", 0, 2), (".", 9, 1)], [("it.", 0, 0.16)], id="punctuation takes no time"),
        pytest.param([("▁", 2, 1), ("7", 3, 2)], [("7", 0.16, 0.4)], id="a digit takes time"),
        pytest.param([("▁it", 12, 4)], [("it", 0.96, 1)], id="no later than the clip's end"),
    ],
)
def test_words_are_timed(parakeet, words_of, pieces, words):
    assert words_of(parakeet, [(PARAKEET_PIECES.index(piece), *span) for piece, *span in pieces]) == words


def test_the_published_vocabulary_keeps_its_digits_and_loses_its_tags(
    parakeet_from, words_of, published, tmp_path
):
    source = write_checkpoint(tmp_path, TINY_PARAKEET | {"vocab_size": 8193, "blank_token_id": 8192})
    shutil.copyfile(published / "tokenizer.json", source / "tokenizer.json")
    tokens = [425, 3164, 7877, 2088, 2493, 8020, 7863, 235, 235, 7863, *range(274)]
    words = words_of(parakeet_from(source), [(token, 0, 0) for token in tokens])
    assert [text for text, _, _ in words] == ["Hello,", "world!", "11", "0123456789"]


def test_a_clip_is_recognised_as_the_tokens_of_transformers(parakeet, words_of):
    recognised = [word.text for word in parakeet.recognize(clip(48_000), CancelToken())]
    assert recognised
    assert recognised == [text for text, _, _ in words_of(parakeet, expected("emissions 48000").tolist())]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("samples", [0, 1, 319])
def test_a_clip_too_short_to_normalise_has_no_words(parakeet, samples):
    assert parakeet.recognize(clip(samples), CancelToken()) == []
