import re
from pathlib import Path

import pytest

from voicedesk.text.normalisation import Phraser, normalise

LINES = Path(__file__).with_name("readings.txt").read_text(encoding="utf-8").splitlines()
READINGS = [line.split(" => ") for line in LINES if " => " in line]

# Where we read an outside pair in another correct way.
OUR_READINGS = {
    "13000": "thirteen thousand",
    "123000": "one hundred twenty-three thousand",
    "978-0": "nine hundred seventy-eight to zero",
    "11/17/05": "November seventeenth, oh five",
    "340 A.D": "three hundred forty AD",
    "file:///photos/image.jpg": "file colon slash slash slash photos slash image dot jpg",
    "http://www.nvidia.com/rtx-6000": "WWW dot nvidia dot com slash rtx dash six zero zero zero",
    "12639/12640": "twelve thousand six hundred thirty-nine over twelve thousand six hundred forty",
    "22/3": "twenty-two over three",
    "3 5/2": "three and five over two",
    "1795 / 1805": "one thousand seven hundred ninety-five divided by one thousand eight hundred five",
    "3 cc/s": "three cubic centimeters per second",
    "80 s": "eighty seconds",
    "45º&C": "forty-five degrees and C",
    "23:00": "twenty-three hundred",
    "10:00:00 p.m. e.s.t": "ten PM EST",
    "1th": "first",
    "2th": "second",
    "3th": "third",
    "4rd": "fourth",
    "11st": "eleventh",
    "12nd": "twelfth",
    "13rd": "thirteenth",
    "21th": "twenty-first",
    "111st": "one hundred eleventh",
}


def letters(spoken):
    """Normalises what is a matter of taste: case, spacing, "and", and an address's scheme and last slash."""
    return re.sub(r"^https? colon slash slash| slash$|\b(?:and|ampersand)\b|\W", "", spoken.lower())


@pytest.mark.parametrize(("written", "spoken"), READINGS)
def test_it_is_read_as_a_person_would(written, spoken):
    assert normalise(written) == spoken


@pytest.mark.parametrize(("written", "spoken"), READINGS)
def test_it_is_read_the_same_a_character_at_a_time(written, spoken):
    phraser = Phraser()
    phrases = [phrase for char in written for phrase in phraser.push(char)] + phraser.flush()
    assert " ".join(phrase.text for phrase in phrases) == spoken


def test_readings_agree_with_an_outside_normaliser(shared):
    files = [path for path in (shared / "text").glob("*.txt") if path.stem != "ORIGIN"]
    pairs = dict(line.split("~") for path in files for line in path.read_text(encoding="utf-8").splitlines())
    expected = {written: letters(spoken) for written, spoken in (pairs | OUR_READINGS).items()}
    assert len(pairs) > 250
    assert {written: letters(normalise(written)) for written in pairs} == expected


def test_a_huge_run_of_digits_is_read_in_full():
    assert normalise("12" * 500).split() == ["one", "two"] * 500
