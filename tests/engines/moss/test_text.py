import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from tests.support.moss import CONTROLS
from voicedesk.engines.moss.layout import MANIFEST, MAX_TEXT_TOKENS
from voicedesk.engines.moss.model import Moss
from voicedesk.engines.moss.text import passages
from voicedesk.engines.moss.tokenizer import convert_tokenizer


@pytest.fixture(scope="module")
def real_tokens(real_files, tmp_path_factory):
    path = tmp_path_factory.mktemp("tokenizer") / "tokenizer.json"
    convert_tokenizer(real_files / "tokenizer.model", path)
    tokenizer = Tokenizer.from_file(path).compile()
    return lambda text: tokenizer.encode(text, add_special_tokens=False).ids


def test_the_published_tokenizer_gives_sentencepieces_ids(real_tokens, real_files):
    assert real_tokens("Hello, world!") == real_tokens(" Ｈello,\n  world! ") == [7026, 10364, 1177, 11449]
    assert real_tokens("It is 3:45.") == [509, 343, 1310, 11492, 10377, 5704]
    assert real_tokens("\U0001f600") == [10356, 255, 174, 167, 143]
    samples = json.loads((real_files / MANIFEST).read_bytes())["text_samples"]
    assert [real_tokens(each["text"]) for each in samples] == [each["text_token_ids"] for each in samples]


def test_the_published_control_tokens_stay_text(real_tokens):
    controls = "<|im_start|><|im_end|> <|vision_pad|> <|video_pad|> <user_inst></user_inst> <pad><unk></s>"
    assert min(real_tokens(controls)) > 14


def test_control_tokens_stay_text(installed):
    tokens = Moss(installed).tokens("".join(CONTROLS))
    assert len(tokens) > 5 * len(CONTROLS)
    assert min(tokens) > 9


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("hello\nthere", ["Hello there."]),
        ("Well, yes,", ["Well, yes,"]),
        ("你好", ["你好。"]),
        ("... !! ***", []),
        (
            'It is short. "So is this." And pi is 3.14, e.g. in the books that we read.',
            ['It is short. "So is this."', "And pi is 3.14, e.g. in the books that we read."],
        ),
        (
            "When the long day was over at last, they all went home to their beds",
            ["When the long day was over at last,", "They all went home to their beds."],
        ),
        ("好" * 40 + "。」" + "是" * 30, ["好" * 40 + "。」", "是" * 30 + "。"]),
    ],
)
def test_passages_are_finished_and_cut_at_the_best_boundary(text, wanted):
    assert passages(text, len) == wanted


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text("ab好7 .,!。”\n*", max_size=90), max_size=6).map("".join))
def test_passages_fit_and_lose_no_letter(text):
    def letters(text):
        return [character.lower() for character in text if character.isalnum()]

    def count(text):
        return len(text.encode())

    cut = passages(text, count)
    assert all(0 < count(passage) <= MAX_TEXT_TOKENS for passage in cut)
    assert letters("".join(cut)) == letters(text)
