from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voicedesk.text.normalisation import Phraser, normalise

READINGS = Path(__file__).with_name("european.txt").read_text("utf-8")
CASES = [line.split(" | ") for line in READINGS.splitlines()[1:]]


@pytest.mark.parametrize(("language", "written", "spoken"), CASES)
def test_readings_do_not_depend_on_how_the_text_arrives(language, written, spoken):
    assert normalise(written, language) == spoken
    phraser = Phraser(language=language)
    phrases = [phrase for char in written for phrase in phraser.push(char)] + phraser.flush()
    assert " ".join(phrase.text for phrase in phrases) == spoken
    assert {phrase.language for phrase in phrases} == {language}


@settings(max_examples=200)
@given(
    language=st.sampled_from(["de", "fr", "es", "it", "pt"]),
    parts=st.lists(
        st.sampled_from([*"0123456789.,:/- €%ºh", "000", " Uhr", "am ", " Millionen "]), max_size=40
    ),
)
def test_no_digit_reaches_the_voice(language, parts):
    assert not any(char.isdigit() for char in normalise("".join(parts), language))
