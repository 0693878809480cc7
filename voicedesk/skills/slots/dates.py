"""Parsing and saying dates."""

import calendar
import re
from collections.abc import Callable, Iterable
from datetime import date, timedelta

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
_ORDINALS = {word: number for number, word in enumerate(_ORDINAL_NAMES.split(), 1)} | {"thirtieth": 30}
_ORDINAL = re.compile(rf"\b(?:([23]0) )?({'|'.join(_ORDINALS)})\b")
_MONTH = f"(?P<month>{'|'.join(MONTHS)}|sept|{'|'.join(month[:3] for month in MONTHS)})"
_DAY = r"(?:the )?(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?: (?:of |in )?(?P<year>(?:1[6-9]|2[01]) ?\d\d))?"
_DATES = [
    re.compile(pattern)
    for pattern in (
        f"{_MONTH} {_DAY}{_YEAR}",
        f"{_DAY} (?:of )?{_MONTH}{_YEAR}",
        r"(?P<year>[12]\d{3}) - (?P<month>\d\d) - (?P<day>\d\d)",
    )
]
_FROM_TODAY = {
    "today": 0,
    "tomorrow": 1,
    "day after tomorrow": 2,
    "yesterday": -1,
    "day before yesterday": -2,
}


def _easter(year: int) -> date:
    """Returns the date of Easter Sunday, by the Gregorian computus."""
    golden, century = year % 19, year // 100
    moon = (19 * golden + century - century // 4 - (8 * century + 13) // 25 + 15) % 30
    moon -= moon == 29 or (moon == 28 and golden > 10)
    full_moon = date(year, 3, 21) + timedelta(moon)
    return full_moon + timedelta(7 - full_moon.isoweekday() % 7)


def _on(month: int, day: int) -> Callable[[int], date]:
    return lambda year: date(year, month, day)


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
    r"easter( sunday| day)?": _easter,
    r"good friday": lambda year: _easter(year) - timedelta(2),
    r"thanksgiving( day)?": lambda year: date(year, 11, 22 + (3 - date(year, 11, 22).weekday()) % 7),
}


def read_date(said: str, today: date, *, past: bool = False) -> date | None:
    """Parses a date, or returns None. One without a year is the next such day, or with `past` the last."""
    text = _ORDINAL.sub(lambda found: f"{int(found[1] or 0) + _ORDINALS[found[2]]}th", in_digits(said))
    text = re.sub(r"(?<=day|row)'?s$", "", text)  # as in "tomorrow's date"
    bare = text.removeprefix("the ")
    try:
        return (
            _read_nearby_day(bare, today, past)
            or _read_offset(text, today)
            or _read_day_of_year(text, today, past)
        )
    except (ValueError, OverflowError):
        return None


def _read_nearby_day(text: str, today: date, past: bool) -> date | None:
    if text in _FROM_TODAY:
        return today + timedelta(_FROM_TODAY[text])
    if text in ("weekend", "this weekend"):
        return today + timedelta(max(0, 5 - today.weekday()))
    if re.fullmatch("end of (the|this) month", text):
        return today.replace(day=calendar.monthrange(today.year, today.month)[1])
    if found := re.fullmatch(rf"(?:(this|next|last|this coming) )?({'|'.join(WEEKDAYS)})", text):
        ahead = (WEEKDAYS.index(found[2]) - today.weekday()) % 7
        if found[1] == "last" or past:
            return today + timedelta(ahead - 7)
        return today + timedelta(ahead or (0 if found[1] == "this" else 7))
    if found := re.fullmatch(r"(\d\d?)(?:st|nd|rd|th)", text):
        days = (today + timedelta(-count if past else count) for count in range(62))
        return next((day for day in days if day.day == int(found[1])), None)
    return None


def _read_offset(text: str, today: date) -> date | None:
    text = re.sub(r"^next (?=week$|month$)", "in a ", text)
    found = re.fullmatch(
        r"(in )?(an?|\d{1,5}) (day|week|month|year)s?(?:(?: time)|( from (?:now|today))|( ago))?", text
    )
    if not found or not (found[1] or found[4] or found[5]):
        return None
    count = (int(found[2]) if found[2].isdigit() else 1) * (-1 if found[5] else 1)
    if found[3] in ("day", "week"):
        return today + timedelta(count * (7 if found[3] == "week" else 1))
    year, month = divmod(12 * today.year + today.month - 1 + count * (12 if found[3] == "year" else 1), 12)
    return date(year, month + 1, min(today.day, calendar.monthrange(year, month + 1)[1]))


def _read_day_of_year(text: str, today: date, past: bool) -> date | None:
    if text.endswith(" this year") and not text.endswith("of this year"):
        return _read_day_of_year(text.removesuffix(" this year"), date(today.year, 1, 1), past=False)
    if text.endswith(" next year"):
        return _read_day_of_year(text.removesuffix(" next year"), date(today.year + 1, 1, 1), past=False)
    for name, in_year in _HOLIDAYS.items():
        if found := re.fullmatch(rf"(?:the |next )?(?:{name}){_YEAR}", text):
            return _nearest(in_year, found["year"], today, past)
    if found := next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None):
        month = found["month"]
        number = int(month) if month.isdigit() else [each[:3] for each in MONTHS].index(month[:3]) + 1
        return _nearest(_on(number, int(found["day"])), found["year"], today, past)
    return _nearest(_on(MONTHS.index(text) + 1, 1), None, today, past) if text in MONTHS else None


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


def weekday_names(weekdays: Iterable[int]) -> list[str]:
    return [WEEKDAYS[day].title() for day in weekdays]


ANY_DAY = "|".join(["day|tomorrow|week|month", *MONTHS, *_ORDINALS, *_HOLIDAYS])
_EXAMPLES = "A day, such as tomorrow, Friday, March 3, 2027-03-03 or Christmas"
DATE = Slot(_EXAMPLES, lambda span: read_date(span.said, span.world.now().date()))
PAST_DATE = Slot(_EXAMPLES, lambda span: read_date(span.said, span.world.now().date(), past=True))
