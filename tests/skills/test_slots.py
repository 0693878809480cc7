from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from unicode_rbnf import RbnfEngine

from tests.support.skills import TUESDAY
from voicedesk.skills.slots.dates import read_date
from voicedesk.skills.slots.durations import read_duration, say_duration
from voicedesk.skills.slots.moments import read_moment
from voicedesk.skills.slots.numbers import in_digits
from voicedesk.skills.slots.sums import read_sum
from voicedesk.skills.slots.units import UNITS
from voicedesk.skills.understanding.words import plain

ENGLISH = RbnfEngine.for_language("en")
SUMS = st.recursive(
    st.integers(0, 999).map(lambda number: (str(number), number)),
    lambda parts: st.tuples(parts, st.sampled_from(["plus", "minus", "times"]), parts).map(
        lambda made: (
            f"({made[0][0]} {made[1]} {made[2][0]})",
            {"plus": int.__add__, "minus": int.__sub__, "times": int.__mul__}[made[1]](
                made[0][1], made[2][1]
            ),
        )
    ),
    max_leaves=6,
)


@given(st.integers(0, 10**12))
def test_a_number_in_words_is_read_back(number):
    assert in_digits(plain(ENGLISH.format_number(number).text)) == str(number)


@given(st.integers(1, 10**6))
def test_a_duration_is_read_as_it_is_said(seconds):
    assert read_duration(plain(say_duration(seconds))) == seconds


@given(SUMS)
def test_sums_agree_with_whole_numbers(made):
    assert read_sum(plain(f"{made[0]} + 0")).value == made[1]


@pytest.mark.parametrize(
    ("said", "value"),
    [
        ("0.1 + 0.2", "0.3"),
        ("2 + 3 * 4", "14"),
        ("-2^2", "-4"),
        ("80 plus 10%", "88"),
        ("one point oh five x 2", "2.1"),
    ],
)
def test_sums_follow_the_usual_rules(said, value):
    assert read_sum(plain(said)).value == Decimal(value)


@pytest.mark.parametrize(("said", "why"), [("1/0", "zero"), ("9^9^9", "too large"), ("root of -4", "real")])
def test_a_sum_without_an_answer_says_why(said, why):
    assert why in read_sum(plain(said)).value


@pytest.mark.parametrize(
    ("said", "moment"),
    [
        ("tomorrow at 7", "03-11 07:00"),
        ("in an hour and a half", "03-10 16:30"),
        ("at seven thirty", "03-10 19:30"),
        ("quarter past six", "03-10 18:15"),
        ("7.05 a.m.", "03-11 07:05"),
        ("ten to one in the afternoon", "03-11 12:50"),
        ("midnight", "03-11 00:00"),
        ("1 tonight", "03-11 01:00"),
        ("on the twenty first at noon", "03-21 12:00"),
        ("every Sunday evening", "03-15 18:00"),
        ("at 25", None),
        ("February 30 at 7", None),
    ],
)
def test_a_spoken_time_resolves_to_its_next_occurrence(said, moment):
    read = read_moment(plain(said), TUESDAY.date())
    assert (read and f"{read.resolve(TUESDAY):%m-%d %H:%M}") == moment


@pytest.mark.parametrize(
    "day", [date(1981, 4, 19), date(2000, 4, 23), date(2024, 3, 31), date(2038, 4, 25), date(1954, 4, 18)]
)
def test_easter(day):
    assert read_date(f"easter {day.year}", TUESDAY.date()) == day


def test_pint_knows_every_unit_that_has_a_spoken_name(ask):
    convert = next(tool for tool in ask.skills.tools() if tool.name == "convert_units")
    for unit in set(UNITS.values()):
        assert (
            convert.call({"amount": f"2 {unit.plural}", "unit": unit.plural})
            == f"2 {unit.plural} is 2 {unit.plural}."
        )
