"""Parsing and saying dates. dateutil does the calendar's arithmetic."""

import re
from collections.abc import Callable, Iterable
from datetime import date, timedelta

from dateutil.easter import easter
from dateutil.relativedelta import relativedelta, weekday

from voicedesk.skills.skill import Slot
from voicedesk.skills.slots.numbers import in_digits

# Not from `calendar`, whose names follow the locale.
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = _MONTH_NAMES.split()
_ORDINAL_NAMES = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
ORDINALS = {word: number for number, word in enumerate(_ORDINAL_NAMES.split(), 1)} | {"thirtieth": 30}
_ORDINAL = re.compile(rf"\b(?:([23]0) )?({'|'.join(ORDINALS)})\b")
WEEKDAY = "|".join(WEEKDAYS)
NTH = r"(\d\d?)(?:st|nd|rd|th)"
_MONTH = f"(?P<month>{'|'.join(MONTHS)}|sept|{'|'.join(month[:3] for month in MONTHS)})"
_DAY = r"(?:the )?(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?: (?:of |in )?(?P<year>(?:1[6-9]|2[01]) ?\d\d))?"
_DATES = [
    re.compile(pattern)
    for pattern in (
        f"{_MONTH} {_DAY}{_YEAR}",
        f"{_DAY} (?:of )?{_MONTH}{_YEAR}",
        r"(?P<year>[12]\d{3}) - (?P<month>\d\d) - (?P<day>\d\d)",
        # Only where the day cannot be the month, since countries differ on the order.
        r"(?P<month>\d\d?)/(?P<day>1[3-9]|[23]\d)(?: / (?P<year>\d{4}))?",
        r"(?P<day>1[3-9]|[23]\d)/(?P<month>\d\d?)(?: / (?P<year>\d{4}))?",
    )
]
_FROM_TODAY = {"today": 0, "tomorrow": 1, "yesterday": -1, "day after": 2}
_LENGTH_PART = r"(an?|the|\d{1,5}) (day|week|fortnight|month|year)s?"
_LENGTH = rf"{_LENGTH_PART}(?: (?:and )?{_LENGTH_PART})*"
_OFFSETS = [
    re.compile(pattern)
    for pattern in (
        rf"(?:in|after) (?:another )?(?P<length>{_LENGTH})(?:'s)?(?: time| from (?:now|today))?",
        rf"(?P<length>{_LENGTH}) (?:(?P<back>ago)|from now|later)",
        (
            rf"(?P<length>{_LENGTH}) (?:(?:from|after|on|(?P<back>before)) |(?<=week )|(?<=weeks )"
            r"|(?<=fortnight ))(?P<base>.+)"
        ),
        rf"(?P<base>.+) (?:plus|\+|in|(?P<back>minus)) (?P<length>{_LENGTH})",
    )
]
_STEPS = {"last": -1, "this": 0, "the": 0, "next": 1}


def _on(month: int, day: int) -> Callable[[int], date]:
    return lambda year: date(year, month, day)


def _nth(count: int, day: str, month: int) -> Callable[[int], date]:
    """Returns the function for that weekday of a month. A `count` of -1 is its last."""
    step = relativedelta(day=31 if count < 0 else 1, weekday=weekday(WEEKDAYS.index(day), count))
    return lambda year: date(year, month, 1) + step


_HOLIDAYS: dict[str, Callable[[int], date]] = {
    r"(christmas|xmas)( day)?": _on(12, 25),
    r"christmas eve": _on(12, 24),
    r"independence day": _on(7, 4),
    r"boxing day": _on(12, 26),
    r"new year'?s eve|end of (the|this) year": _on(12, 31),
    r"new year('?s)?( day)?|next year": _on(1, 1),
    r"valentine'?s( day)?": _on(2, 14),
    r"(st|saint) patrick'?s day": _on(3, 17),
    r"hallowe'?en": _on(10, 31),
    r"bonfire night": _on(11, 5),
    r"easter( sunday| day)?": easter,
    r"easter monday": lambda year: easter(year) + timedelta(1),
    r"good friday": lambda year: easter(year) - timedelta(2),
    r"memorial day": _nth(-1, "monday", 5),
    r"labou?r day": _nth(1, "monday", 9),
    r"thanksgiving( day)?": _nth(4, "thursday", 11),
}
_NAMED_DAYS = {re.compile(rf"(?:the |next )?(?:{name}){_YEAR}"): day for name, day in _HOLIDAYS.items()}


def with_ordinal_digits(said: str) -> str:
    """Rewrites numbers and ordinals as digits: "twenty first" is "21th"."""
    return _ORDINAL.sub(lambda found: f"{int(found[1] or 0) + ORDINALS[found[2]]}th", in_digits(said))


def read_date(said: str, today: date, *, past: bool = False) -> date | None:
    """Parses a date, or returns None. One without a year is the next such day, or with `past` the last."""
    text = re.sub(r"(?<=day|row)'?s$|^(?:on|this coming) ", "", with_ordinal_digits(said))
    bare = text.removeprefix("the ")
    try:
        return (
            _read_nearby_day(bare, today, past)
            or _read_weekday(bare, today, past)
            or _read_day_of_month(bare, today, past)
            or _read_day_of_year(text, today, past)
            or _read_offset(text, today)
        )
    except (ValueError, OverflowError):
        return None


def read_date_from(said: str, earlier: date, today: date) -> date | None:
    """Parses a date that counts from an earlier one, such as "two weeks later" or "the Friday after"."""
    text = re.sub(rf"^(?:the )?(?:1|{WEEKDAY}) ", "a week ", in_digits(said))
    if text == "next week":
        return read_date(f"{WEEKDAYS[earlier.weekday()]} next week", today)
    found = re.fullmatch(rf"(?P<length>{_LENGTH}) (?:later|after|(?P<back>earlier|before))(?: that)?", text)
    try:
        return earlier + _length(found["length"]) * (-1 if found["back"] else 1) if found else None
    except (ValueError, OverflowError):
        return None


def _read_nearby_day(text: str, today: date, past: bool) -> date | None:
    if text in _FROM_TODAY:
        return today + timedelta(_FROM_TODAY[text])
    if re.fullmatch("(this )?weekend", text):
        return today + timedelta(max(0, 5 - today.weekday()))
    if text == "next weekend":
        return today + timedelta(12 - today.weekday())
    if found := re.fullmatch("(next|last) (week|month)", text):
        return today + _length(f"a {found[2]}") * _STEPS[found[1]]
    return None


def _read_weekday(text: str, today: date, past: bool) -> date | None:
    text = re.sub(rf"^(\w+ week) (?:on )?({WEEKDAY})$", r"\2 \1", text)
    found = re.fullmatch(rf"(?:(this|next|last|coming) )?({WEEKDAY})(?: (?:of )?(.+))?", text)
    if not found:
        return None
    which, number, rest = found[1], WEEKDAYS.index(found[2]), found[3]
    if week := re.fullmatch("(this|next|last) week", rest or ""):
        return today + timedelta(number - today.weekday() + 7 * _STEPS[week[1]])
    ahead = (number - today.weekday()) % 7
    if rest in ("week", "after next"):
        return today + timedelta((ahead or 7) + 7)
    if rest:  # Friday the 13th
        day = None if which else read_date(rest, today, past=past)
        return day if day and day.weekday() == number else None
    if which == "last" or past:
        return today + timedelta(ahead - 7)
    return today + timedelta(ahead or (0 if which == "this" else 7))


def _read_day_of_month(text: str, today: date, past: bool) -> date | None:
    if found := re.fullmatch(NTH, text):
        days = (today + timedelta(-count if past else count) for count in range(62))
        return next((day for day in days if day.day == int(found[1])), None)
    text = re.sub(r"^end\b", "last day", re.sub(r"^(?:start|beginning)\b", "1th", text))
    found = re.fullmatch(
        rf"(?:{NTH}|last)(?: day| ({WEEKDAY}))?(?: of| in)? (?:(this|the|next|last) month|{_MONTH}{_YEAR})",
        text,
    )
    if not found:
        return None
    count = int(found[1] or -1)

    def in_month(year: int, month: int) -> date:
        if found[2]:
            day = _nth(count, found[2], month)(year)
        else:
            day = date(year, month, count) if count > 0 else date(year, month, 1) + relativedelta(day=31)
        if day.month != month:
            raise ValueError(text)
        return day

    if found["month"]:
        return _nearest(
            lambda year: in_month(year, _month_number(found["month"])), found["year"], today, past
        )
    month = today + relativedelta(months=_STEPS[found[3]])
    day = in_month(month.year, month.month)
    if found[3] == "the" and day < today and not past:
        month = today + relativedelta(months=1)
        return in_month(month.year, month.month)
    return day


def _read_day_of_year(text: str, today: date, past: bool) -> date | None:
    if (found := re.fullmatch(r"(.+) (this|next|last) year", text)) and not found[1].endswith("of"):
        return read_date(found[1], date(today.year + _STEPS[found[2]], 1, 1))
    for name, in_year in _NAMED_DAYS.items():
        if found := name.fullmatch(text):
            return _nearest(in_year, found["year"], today, past)
    if found := next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None):
        return _nearest(_on(_month_number(found["month"]), int(found["day"])), found["year"], today, past)
    return _nearest(_on(MONTHS.index(text) + 1, 1), None, today, past) if text in MONTHS else None


def _read_offset(text: str, today: date) -> date | None:
    """Reads a length of time from today or from another date, as in "a week from Friday"."""
    text = re.sub(r"^(?=(?:day|week) (?:after|before) )", "a ", text)
    for found in filter(None, (pattern.fullmatch(text) for pattern in _OFFSETS)):
        parts = found.groupdict()
        if base := read_date(parts["base"], today) if parts.get("base") else today:
            return base + _length(parts["length"]) * (-1 if parts.get("back") else 1)
    return None


def _length(text: str) -> relativedelta:
    sizes = {
        "day": relativedelta(days=1),
        "week": relativedelta(days=7),
        "fortnight": relativedelta(days=14),
        "month": relativedelta(months=1),
        "year": relativedelta(years=1),
    }
    parts = re.findall(_LENGTH_PART, text)
    return sum(
        (sizes[unit] * (int(count) if count.isdigit() else 1) for count, unit in parts), relativedelta()
    )


def _month_number(month: str) -> int:
    return int(month) if month.isdigit() else [each[:3] for each in MONTHS].index(month[:3]) + 1


def _nearest(in_year: Callable[[int], date], year: str | None, today: date, past: bool) -> date | None:
    if year:
        return in_year(int(year.replace(" ", "")))
    for years in range(9):  # the longest wait for 29 February
        try:
            day = in_year(today.year + (-years if past else years))
        except ValueError:
            continue
        if day == today or (day < today) == past:
            return day
    return None


def say_date(day: date, today: date | None = None) -> str:
    """Returns a date such as "Friday, March 3, 2027". The year is left out if it is that of `today`."""
    year = "" if today and day.year == today.year else f", {day.year}"
    return f"{WEEKDAYS[day.weekday()].title()}, {MONTHS[day.month - 1].title()} {day.day}{year}"


def say_day(day: date, today: date) -> str:
    """Returns a day as it is said after a time: "today", or "on Friday"."""
    if 1 < (ahead := (day - today).days) < 7:
        return f"on {WEEKDAYS[day.weekday()].title()}"
    return {-1: "yesterday", 0: "today", 1: "tomorrow"}.get(ahead) or f"on {say_date(day, today)}"


def say_ordinal(number: int) -> str:
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def weekday_names(weekdays: Iterable[int]) -> list[str]:
    return [WEEKDAYS[day].title() for day in weekdays]


ANY_DAY = "|".join(["day|tomorrow|week|fortnight|month|year", *MONTHS, *ORDINALS, *_HOLIDAYS])
DATE_WORDS = frozenset(re.findall(r"[a-z]{2,}", " ".join([*_HOLIDAYS, "halloween labor labour"])))
"""The words of holidays' names."""
_EXAMPLES = "A day, such as tomorrow, Friday, March 3, 2027-03-03 or Christmas"
DATE = Slot(_EXAMPLES, lambda span: read_date(span.said, span.world.now().date()), question="Which day?")
PAST_DATE = Slot(_EXAMPLES, lambda span: read_date(span.said, span.world.now().date(), past=True))
