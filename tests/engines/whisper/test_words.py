import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from voicedesk.engines.common.subtitles import subtitles
from voicedesk.engines.protocols import Word, text_of
from voicedesk.engines.whisper.words import FRAME_S, join_words, token_edges, without_pauses


@pytest.fixture(scope="module")
def words_of(tiny_folder):
    """Returns the words of a text, by the published tokenizer and at 0.1 s a token."""
    tokenizer = Tokenizer.from_file(tiny_folder / "tokenizer.json").compile()

    def words(text, cut=None):
        tokens = tokenizer.encode(text, add_special_tokens=False).ids[:cut]
        return join_words(tokenizer, tokens, range(0, 5 * len(tokens) + 1, 5), [1.0] * len(tokens))

    return words


def test_tokens_join_into_words_and_punctuation_takes_no_time(words_of):
    words = words_of(" Well, it's fine.")
    assert [(word.text, round(word.start_s, 2), round(word.end_s, 2)) for word in words] == [
        ("Well,", 0, 0.1),
        ("it's", 0.2, 0.4),
        ("fine.", 0.4, 0.5),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "今天天气很好、我们用iPhone拍照吧。",
        "東京の天気はどうですか。コーヒーを1杯ください。",
        "วันนี้อากาศดีมาก เราไปเดินเล่นกัน",
        " 오늘 날씨가 좋네요.",
        " आज मौसम बहुत अच्छा है।",
        " ¿Qué tal ? Größe 語 <b>",
    ],
)
def test_every_script_keeps_its_spacing_and_has_several_words(words_of, text):
    words = words_of(text)
    assert text_of(words) == text.strip()
    assert len(words) > 2


@given(text=st.text("ab 1.\n語のก้é🙂"))
def test_no_text_is_lost_or_added(words_of, text):
    assert text_of(words_of(text)) == " ".join(text.split())


def test_half_a_character_is_left_out(words_of):
    assert text_of(words_of(" ok鬱", cut=-1)) == "ok"


def test_pieces_of_chinese_join_without_spaces_and_give_a_subtitle_for_each_sentence(words_of):
    assert text_of([*words_of("你好。"), *words_of(" 再见。"), *words_of("Bye.")]) == "你好。再见。 Bye."
    first, second = "今天的天气真的非常非常好所以不用带雨伞。", "我们去公园散步吧。"
    assert subtitles(words_of(first + second), "srt").splitlines()[2::4] == [first, second]


@given(st.lists(st.integers(5, 30), min_size=2, max_size=20))
def test_edges_follow_the_attention(lengths):
    attention = np.eye(len(lengths), dtype=np.float32).repeat(lengths, axis=1)[:, None]
    beyond_the_clip = np.pad(attention, ((0, 0), (0, 0), (0, 40)), constant_values=9)
    assert token_edges(list(beyond_the_clip), sum(lengths)) == [0, *itertools.accumulate(lengths[:-1])]


@given(st.integers(1, 40), st.integers(1, 60))
def test_edges_are_in_order_and_within_the_clip_whatever_the_attention(tokens, frames):
    attention = np.random.default_rng([tokens, frames]).random((tokens, 3, 60), np.float32)
    edges = token_edges(list(attention), frames)
    assert len(edges) == tokens
    assert [0, *edges, frames] == sorted([0, *edges, frames])


def test_a_word_gives_up_the_pauses_around_it():
    clip = np.pad(np.sin(np.arange(8_000, dtype=np.float32)), 16_000)
    loud, quiet = without_pauses([Word("loud", 0.2, 2), Word("quiet", 2, 2.3)], clip)
    assert (loud.start_s, loud.end_s) == pytest.approx((1, 1.5), abs=FRAME_S / 2)
    assert quiet == Word("quiet", 2, 2.3)


@pytest.mark.parametrize("first", ["आज मौसम अच्छा है\N{DEVANAGARI DANDA}", "كيف حالك\N{ARABIC QUESTION MARK}"])
def test_a_subtitle_ends_with_its_sentence_in_other_scripts_too(first):
    assert subtitles([Word(first, 0, 1), Word("Next", 1, 2)], "srt").splitlines()[2::4] == [first, "Next"]
