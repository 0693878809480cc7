"""Parsing and saying how something repeats."""

import re
from typing import cast

from voicedesk.skills.recurrence import EVERY_DAY, LAST, WEEKEND, WORKING_DAYS, Period, Recurrence
from voicedesk.skills.slots.dates import MONTHS, NTH, WEEKDAY, WEEKDAYS, say_ordinal, weekday_names
from voicedesk.skills.wording import listed

_EVERY = r"(?:every|each)(?: single)?"
_DAY = rf"(?:{WEEKDAY}|weekday|weekend)"
_ADVERBS = {
    "hourly": "every hour",
    "daily|everyday": "every day",
    "weekly": "every week",
    "fortnightly|biweekly|every fortnight": "every 2 weeks",
    "monthly": "every month",
    "quarterly|every quarter(?! of)": "every 3 months",
    "yearly|annually|annual": "every year",
    "once an?(?= hour| day| week| month| year)": "every",
    "every half (?:an )?hour": "every 30 minutes",
    "every (?:other|2th)(?! of)": "every 2",
    "week day": "weekday",
}
_IN_MONTH = re.compile(
    rf"(?:{_EVERY} |on )?(?:the )?(?:{NTH}|last|end)(?: day| ({WEEKDAY}))? of {_EVERY} month"
    rf"|{_EVERY} (?:{NTH}|last)(?: day| ({WEEKDAY}))? of the month"
    rf"|{_EVERY} month on the (?:{NTH}|last)(?: day| ({WEEKDAY}))?"
)
_ON_WEEKDAYS = re.compile(
    rf"\b(?:(?:{_EVERY} (?:(\d) )?(?:weeks? on )?|(?:on|at) (?={_DAY}s|.* (?:to|through) ))?"
    rf"(?P<days>{_DAY}s?(?:(?: and| to| through)? {_DAY}s?)*)"
    rf"(?: (?:but|except) (?:for |on )?(?P<but>{_DAY}s?))?)"
)
_BY_PERIOD = re.compile(
    rf"\b{_EVERY} (?:([1-9]\d?) )?(minute|hour|day|week|month|year)s?"
    rf"(?: (?:but|except) (?:for |on )?({_DAY}s?))?\b"
)


def take_recurrence(text: str) -> tuple[Recurrence | None, str]:
    """Returns the rule that a text in digits states, if any, and the text without it."""
    for adverb, words in _ADVERBS.items():
        text = re.sub(rf"\b(?:{adverb})\b", words, text)
    if found := _IN_MONTH.search(text):
        count, weekday = ("".join(filter(None, found.groups()[start::2])) for start in (0, 1))
        if int(count or 1) > (4 if weekday else 31) or count == "0":
            return None, text
        return Recurrence("month", 1, _days_in(weekday), int(count or LAST)), _without(found)
    if (found := _ON_WEEKDAYS.search(text)) and _is_repeating(found):
        days = tuple(day for day in _days_in(found["days"]) if day not in _days_in(found["but"] or ""))
        rest = re.sub(rf"\b{_EVERY} (?:week|day)\b", "", _without(found))
        return (Recurrence("week", int(found[1] or 1) or 1, days), rest) if days else (None, text)
    if found := _BY_PERIOD.search(text):
        if found[2] == "day" and not found[1]:
            days = tuple(day for day in EVERY_DAY if day not in _days_in(found[3] or ""))
            return Recurrence(weekdays=days), _without(found)
        return (
            (None, text)
            if found[3]
            else (Recurrence(cast(Period, found[2]), int(found[1] or 1)), _without(found))
        )
    if found := re.search(rf"\b{_EVERY}(?= (?:morning|afternoon|evening|night)\b)", text):
        return Recurrence(weekdays=EVERY_DAY), _without(found)
    if found := re.search(rf"\b{_EVERY}(?= (?:{NTH} of )?(?:{'|'.join(MONTHS)}|christmas)\b)", text):
        return Recurrence("year"), _without(found)
    return None, text


def say_recurrence(rule: Recurrence) -> str:
    """Returns a rule as it is said after a time, such as "every weekday"."""
    every = {1: f"every {rule.period}", 2: f"every other {rule.period}" * (not rule.is_within_a_day)}.get(
        rule.interval
    ) or f"every {rule.interval} {rule.period}s"
    days = {EVERY_DAY: "day", WORKING_DAYS: "weekday"}.get(rule.weekdays) or listed(
        weekday_names(rule.weekdays)
    )
    if rule.period == "week":
        return f"every {days}" if rule.interval == 1 else f"{every} on {days}"
    if rule.period == "month":
        which = "last" if rule.day == LAST else say_ordinal(rule.day)
        return f"on the {which} {days or 'day' * (rule.day == LAST)}".rstrip() + f" of {every}"
    return f"{every} on {MONTHS[rule.month - 1].title()} {rule.day}" if rule.month else every


def _is_repeating(found: re.Match[str]) -> bool:
    """Whether the days are meant for every week, as "Mondays" are and "Monday" is not."""
    is_several = re.search(rf"{_EVERY}|days|ends| (to|through) |weekday", found[0])
    return bool(is_several or re.search(r"(?<!this )(?<!next )(?<!the )(?<!coming )weekend$", found.string))


def _days_in(text: str) -> tuple[int, ...]:
    named = [WEEKDAYS.index(name) for name in re.findall(WEEKDAY, text)]
    if len(named) == 2 and re.search(" (to|through) ", text):
        named = [(named[0] + step) % 7 for step in range((named[1] - named[0]) % 7 + 1)]
    return tuple(sorted({*named, *WORKING_DAYS * ("weekday" in text), *WEEKEND * ("weekend" in text)}))


def _without(found: re.Match[str]) -> str:
    return found.string[: found.start()] + found.string[found.end() :]
