import operator
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import permutations

import dateparser
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import constants
from unicode_rbnf import RbnfEngine

from tests.support.skills import TUESDAY, outcome
from voicedesk.skills.slots.dates import read_date
from voicedesk.skills.slots.durations import read_duration, say_duration
from voicedesk.skills.slots.expressions import NoValueError, evaluate
from voicedesk.skills.slots.moments import read_moment
from voicedesk.skills.slots.numbers import in_digits
from voicedesk.skills.slots.sums import read_sum
from voicedesk.skills.slots.units import UNITS
from voicedesk.skills.understanding.words import plain

ENGLISH = RbnfEngine.for_language("en")
OPERATIONS = {
    "plus": operator.add,
    "minus": operator.sub,
    "times": operator.mul,
    "divided by": operator.truediv,
}
OPERANDS = st.one_of(
    st.integers(-999, 999).map(lambda number: (str(number), Fraction(number))),
    st.integers(0, 10**6).map(lambda number: (ENGLISH.format_number(number).text, Fraction(number))),
    st.tuples(st.integers(1, 9), st.integers(2, 8)).map(
        lambda pair: ("{}/{}".format(*pair), Fraction(*pair))
    ),
)
SUMS = st.recursive(
    OPERANDS,
    lambda parts: (
        st.tuples(parts, st.sampled_from(list(OPERATIONS)), parts)
        .filter(lambda made: made[2][1])
        .map(
            lambda made: (
                f"({made[0][0]} {made[1]} {made[2][0]})",
                OPERATIONS[made[1]](made[0][1], made[2][1]),
            )
        )
    ),
    max_leaves=4,
)
SIZES = [  # of the units of each dimension, from SciPy
    {"inches": constants.inch, "feet": constants.foot, "miles": constants.mile, "kilometres": constants.kilo},
    {"ounces": constants.ounce, "pounds": constants.pound, "stone": constants.stone, "grams": constants.gram},
    {
        "gallons": constants.gallon,
        "imperial pints": constants.gallon_imp / 8,
        "litres": constants.liter,
    },
    {"mph": constants.mph, "knots": constants.knot, "kilometres per hour": constants.kmh},
    {"calories": constants.kilo * constants.calorie, "kilojoules": constants.kilo},
    {"acres": constants.acre, "hectares": constants.hectare, "square feet": constants.foot**2},
    {"psi": constants.psi, "bar": constants.bar, "atmospheres": constants.atm},
]
UNIT_PAIRS = [
    (source, target, sizes[source] / sizes[target])
    for sizes in SIZES
    for source, target in permutations(sizes, 2)
    if {source, target} != {"gallons", "imperial pints"}  # beside an imperial measure, a gallon is one too
]


def value_of(said):
    return evaluate(read_sum(plain(said)).tree)


def result_in(answer):
    return float(
        re.search(r" is (?:about )?((?:minus )?[\d,.]*\d)", answer)[1].replace(",", "").replace("minus ", "-")
    )


@given(st.integers(0, 10**12))
def test_a_number_in_words_is_read_back(number):
    assert in_digits(plain(ENGLISH.format_number(number).text)) == str(number)


@given(st.integers(1, 10**6))
def test_a_duration_is_read_as_it_is_said(seconds):
    assert read_duration(plain(say_duration(seconds))) == seconds


@given(SUMS)
def test_sums_agree_with_python_s_fractions(made):
    assert abs(Fraction(value_of(f"{made[0]} + 0")) - made[1]) < Fraction(1, 10**30)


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
    assert value_of(said) == Decimal(value)


@pytest.mark.parametrize(("said", "why"), [("1/0", "zero"), ("9^9^9", "too large"), ("root of -4", "real")])
def test_a_sum_without_an_answer_says_why(said, why):
    with pytest.raises(NoValueError, match=why):
        value_of(said)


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
            convert.call({"amount": f"2 {unit.plural}", "unit": unit.plural}).text
            == f"2 {unit.plural} is 2 {unit.plural}."
        )


@given(
    st.dates(date(2026, 3, 11), date(2027, 3, 1)),
    st.builds(time, st.integers(0, 23), st.sampled_from([0, 5, 30, 45])),
    st.sampled_from(
        ["{month} {day} at {time}", "{day} {month} at {time}", "{time} on {month} {day}, {year}"]
    ),
)
def test_a_date_and_time_agree_with_dateparser(day, at, form):
    said = form.format(month=f"{day:%B}", day=day.day, year=day.year, time=f"{at.hour % 12 or 12}:{at:%M %p}")
    now = TUESDAY.replace(tzinfo=None)
    theirs = dateparser.parse(
        said, languages=["en"], settings={"RELATIVE_BASE": now, "PREFER_DATES_FROM": "future"}
    )
    ours = read_moment(plain(said), TUESDAY.date()).resolve(TUESDAY).replace(tzinfo=None)
    assert ours == theirs == datetime.combine(day, at)


def test_conversions_agree_with_scipy(furnished):
    @given(st.integers(2, 999), st.sampled_from(UNIT_PAIRS))
    def check(amount, pair):
        source, target, factor = pair
        answer = outcome(furnished, f"Convert {amount} {source} to {target}")[1]
        assert result_in(answer) == pytest.approx(amount * factor, rel=1e-3)

    @given(st.integers(-200, 900))
    def check_temperature(degrees):
        answer = outcome(furnished, f"What is {degrees} Celsius in Fahrenheit?")[1]
        assert result_in(answer) == pytest.approx(constants.convert_temperature(degrees, "C", "F"), abs=0.5)

    check()
    check_temperature()


def test_days_between_dates_agree_with_the_calendar(furnished):
    @given(st.dates(date(1950, 1, 1), date(2090, 1, 1)), st.integers(2, 4_000))
    def check(start, days):
        first, last = (f"{each:%B} {each.day}, {each.year}" for each in (start, start + timedelta(days)))
        assert result_in(outcome(furnished, f"How many days between {first} and {last}?")[1]) == days

    check()


@pytest.mark.parametrize(
    ("request_", "result"),
    [
        ("Add two hundred and three hundred", "is 500."),
        ("10 divided by 1/2", "is 20."),
        ("3/4 divided by 1/2", "is 1.5."),
        ("5 - -3", "is 8."),
        ("-$20 plus $50", "is 30."),
        ("a million and a half divided by 3", "is 500,000."),
        ("Divide 5 into 20", "is 4."),
        ("cube root of -27", "is minus 3."),
        ("What's 6 divided by a half?", "is 12."),
        ("1 1/2 times 4", "is 6."),
        ("half of three quarters of a cup", "0.375 US cups"),
        ("500 calories in kilojoules", "is 2,092 kilojoules."),
        ("100 Mb in MB", "is 12.5 megabytes."),
        ("pints in an imperial gallon", "is 8 imperial pints."),
        ("tablespoons in a third of a cup", "A third of a US cup is about 5.333"),
        ("180 cm in feet and inches", "5 feet and 10.9 inches"),
        ("How many grams is two cups of flour?", "about 250 grams"),
        ("days between December 25 and January 5", "is 11 days."),
        ("3 pm EST in London", "is 7 PM in London."),  # America's clocks have gone forward, and Britain's not
    ],
)
def test_computations_that_are_easily_misread(ask, request_, result):
    assert result in ask(request_)
