import random
import re
import unicodedata
from pathlib import Path

import pytest

from voicedesk.text.normalisation import Phraser, normalise

LANGUAGES = ["en", "de", "fr", "es", "it", "pt"]
LINES = Path(__file__).with_name("signs.txt").read_text("utf-8").splitlines()[1:]
CASES = [(line[:2], *line[5:].split(" => ")) for line in LINES]
SIGNS = [
    char
    for char in map(chr, range(0x80, 0x2C00))
    if unicodedata.category(char) in ("Sm", "Sc", "No") and not ("⌀" <= char <= "⏿" or "■" <= char <= "◿")
]


def streamed(text, language):
    phraser = Phraser(language=language)
    phrases = [phrase for char in text for phrase in phraser.push(char)] + phraser.flush()
    return " ".join(phrase.text for phrase in phrases)


@pytest.mark.parametrize(("language", "written", "spoken"), CASES)
def test_signs_keep_their_meaning_however_the_text_arrives(language, written, spoken):
    assert normalise(written, language) == streamed(written, language) == spoken


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_mathematical_currency_or_number_sign_is_silent(language):
    signs = SIGNS if language == "en" else random.Random(language).sample(SIGNS, 150)
    assert [sign for sign in signs if len(normalise(f"xx {sign} yy", language).split()) < 3] == []


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("space", [" ", "\u00a0", "\u2009", "\u202f"])
def test_digits_grouped_by_any_space_are_one_number(language, space):
    assert streamed(space.join(["12", "345", "678"]), language) == normalise("12345678", language)


@pytest.mark.parametrize("language", ["en", "de"])
def test_a_jumble_of_signs_is_read_the_same_in_pieces_and_holds_nothing_back(language):
    pieces = [*re.findall(r"\w+|\W", " ".join(written for _, written, _ in CASES)), "\n", "\u202f"]
    rng = random.Random(0)
    for _ in range(150):
        text = "".join(rng.choices(pieces, k=12))
        assert streamed(text, language) == normalise(text, language), text
        if not re.search(r"[`~\[]", text):  # which may open code or a link
            phrases = Phraser(language=language).push(f"{text} and go on.\nThat is all. And")
            assert phrases[-1].text == "That is all.", text
