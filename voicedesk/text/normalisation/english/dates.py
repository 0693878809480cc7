"""Dates, decades and eras. A date in figures has its month first unless that cannot be."""

from voicedesk.text.normalisation.english import spelling
from voicedesk.text.normalisation.english.stops import DOT, DOT_OF_INITIALS
from voicedesk.text.normalisation.scanner import WORD_END, Match, Rule, any_of, starting_with

_MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
_WEEKDAYS = {
    "Mon": "Monday", "Tue": "Tuesday", "Tues": "Tuesday", "Wed": "Wednesday", "Thu": "Thursday",
    "Thurs": "Thursday", "Fri": "Friday", "Sat": "Saturday", "Sun": "Sunday",
}  # fmt: skip
_MONTH_BY_PREFIX = {month[:3].lower(): month for month in _MONTHS}


def _in_any_case(names: set[str]) -> str:
    return any_of(sorted({form for name in names for form in (name, name.lower(), name.upper())}))


_SHORT_MONTH = _in_any_case({month[:3] for month in _MONTHS if len(month) > 3} | {"Sept"})
# In lower case these are verbs, unless a year follows.
_NOT_A_VERB = r"(?!(?:may|march|mar)(?! (?:\d\d?,? )?\d{4}))"
_MONTH = rf"{_NOT_A_VERB}(?P<month>{_in_any_case(set(_MONTHS))}|(?P<short>{_SHORT_MONTH}))(?!\pL)"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_TH = r"(?:st|nd|rd|th|ST|ND|RD|TH)?"
_DAYS = rf"(?P<day>{_DAY}){_TH}(?:[-–](?P<last_day>{_DAY}){_TH})?"
_MONTH_NUMBER = r"(?P<month>1[0-2]|0?[1-9])"
_YEAR = r"(?P<year>[12]\d{3})"
_END = r"(?![\w%]|[.,:/]\d)"
_WEEKDAY = any_of(_WEEKDAYS)
_DATE_OR_TIME = rf"(?:{_SHORT_MONTH}[a-z]{{0,6}}\.? \d|\d\d?(?:[:/]\d| ?[ap]\.?m|{_TH} {_SHORT_MONTH}))"
_DATE_CUE = r"\W(?:[Oo]n|[Dd]ue|[Uu]ntil) "
_DURATION_CUE = r"\W(?:for|in|after|every|[Ww]ait|take|takes|took|about|within|under) "


def _month(written: str) -> str:
    return _MONTHS[int(written) - 1] if written.isdigit() else _MONTH_BY_PREFIX[written[:3].lower()]


def _days(match: Match, between: str) -> str:
    return between.join(spelling.ordinal(day) for day in (match["day"], match["last_day"]) if day)


def _with_year(date: str, match: Match) -> str:
    return f"{date}, {spelling.year(match['year'])}" if match["year"] else date


def _month_first(match: Match) -> str:
    return _with_year(f"{_month(match['month'])} {_days(match, ' to ')}", match)


def _day_first(match: Match) -> str:
    has_article = match.string.endswith(("the ", "The "), 0, match.start())
    return _with_year(
        f"{'' if has_article else 'the'} {_days(match, ' to the ')} of {_month(match['month'])}", match
    )


def _decade(match: Match) -> str:
    spoken = spelling.year(match["year"])
    return f"{spoken[:-1]}ies" if spoken.endswith("y") else f"{spoken}s"


def _era(match: Match) -> str:
    number = spelling.year(match["year"]) if len(match["year"]) == 4 else spelling.cardinal(match["year"])
    return f"{number} {spelling.letters(match['era'])}"


def _years_or_month(match: Match) -> str:
    """Reads 2020-21 as a span of years, and 2020-05 as a month."""
    year, ending = match["year"], match["ending"]
    if "01" <= ending <= "12" and ending <= year[2:]:
        return f"{_month(ending)} {spelling.year(year)}"
    return f"{spelling.year(year)} to {spelling.year(ending)}"


_FROM_A_WORD = starting_with(
    r"[-–\pL]",
    Rule(rf"{_MONTH}(?(short)\.?)[- ]{_DAYS}(?:(?:, |[- ]){_YEAR})?{_END}", _month_first),
    Rule(rf"(?P<month>{_SHORT_MONTH})\.?(?= [12]\d{{3}}{_END})", lambda match: _month(match["month"])),
    # "Sat" and "Sun" are words too, so a weekday needs a date, a time or another weekday beside it.
    Rule(
        rf"(?P<weekday>{_WEEKDAY})(?:\.?(?=[-–]{_WEEKDAY}{WORD_END}|[,:]? {_DATE_OR_TIME})"
        rf"|(?<={_WEEKDAY}\.?[-–]{_WEEKDAY}){WORD_END})",
        lambda match: _WEEKDAYS[match["weekday"]],
    ),
    Rule(rf"[-–](?<={_WEEKDAY}\.?.)(?={_WEEKDAY}{WORD_END})", "to"),
)
_FROM_A_NUMBER = starting_with(
    r"\d",
    Rule(
        rf"{_DAYS}(?: of |[- ]){_MONTH}(?:(?(short)\.?)(?:, |[- ]){_YEAR}{_END}|(?(short){DOT}))", _day_first
    ),
    Rule(
        rf"{_YEAR}(?P<mark>[-/.]){_MONTH_NUMBER}(?P=mark)(?P<day>{_DAY})(?!\d|[-/.]\d)(?:T(?=\d))?",
        _month_first,
    ),
    Rule(rf"{_MONTH_NUMBER}(?P<mark>[-/.])(?P<day>{_DAY})(?P=mark){_YEAR}{_END}", _month_first),
    Rule(rf"(?P<day>{_DAY})(?P<mark>[-/.]){_MONTH_NUMBER}(?P=mark){_YEAR}{_END}", _day_first),
    Rule(rf"{_MONTH_NUMBER}/(?P<day>{_DAY})/(?P<year>\d\d){_END}", _month_first),
    Rule(rf"(?P<day>{_DAY})/{_MONTH_NUMBER}/(?P<year>\d\d){_END}", _day_first),
    Rule(rf"(?<={_DATE_CUE})(?!1/[234]\D){_MONTH_NUMBER}/(?P<day>{_DAY}){_END}", _month_first),
    Rule(rf"(?P<year>(?:19|20)\d\d)[-–/](?P<ending>\d\d)(?!-\d){_END}", _years_or_month),
    Rule(rf"(?P<year>(?:1\d|20)\d0)['’ ]?s{WORD_END}", _decade),
    Rule(rf"(?P<year>[1-9]0)(?<!(?:\w|{_DURATION_CUE})..)['’]?s{WORD_END}", _decade),
    Rule(rf"(?P<year>\d{{1,4}}) ?(?P<era>A\.?D|B\.?C(?:\.?E)?|C\.?E){WORD_END}{DOT_OF_INITIALS}", _era),
)
RULES = _FROM_A_WORD + _FROM_A_NUMBER
