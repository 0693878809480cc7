"""How an alarm or a reminder repeats. dateutil's recurrence rules give the dates."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Literal, Self

from dateutil import rrule

Period = Literal["minute", "hour", "day", "week", "month", "year"]
EVERY_DAY, WORKING_DAYS, WEEKEND = tuple(range(7)), tuple(range(5)), (5, 6)
LAST = -1

_FREQUENCIES: dict[Period, Literal[0, 1, 2, 3, 4, 5]] = {
    "minute": rrule.MINUTELY,
    "hour": rrule.HOURLY,
    "day": rrule.DAILY,
    "week": rrule.WEEKLY,
    "month": rrule.MONTHLY,
    "year": rrule.YEARLY,
}


@dataclass(frozen=True)
class Recurrence:
    """A rule such as "every other Monday", or "on the 15th of every month"."""

    period: Period = "week"
    interval: int = 1
    weekdays: tuple[int, ...] = ()
    """Monday is 0. A daily rule is a weekly one with all seven."""
    day: int = 0
    """The day of the month, or with `weekdays`, which of them in the month. It may be `LAST`."""
    month: int = 0
    skipped: tuple[date, ...] = ()
    """The dates that are left out."""

    @property
    def is_within_a_day(self) -> bool:
        return self.period in ("minute", "hour")

    def from_day(self, day: date) -> Self:
        """Returns the rule with whatever it leaves open taken from its first day."""
        if self.period == "week":
            return replace(self, weekdays=self.weekdays or (day.weekday(),))
        if self.period in ("month", "year"):
            month = self.month or (day.month if self.period == "year" else 0)
            return replace(self, day=self.day or day.day, month=month)
        return self

    def first_after(self, moment: datetime, start: datetime) -> datetime:
        """Returns the first occurrence after `moment`, of the series that begins at the wall time `start`."""
        by_date = bool(self.day and not self.weekdays)
        occurrences = rrule.rrule(
            _FREQUENCIES[self.period],
            start,
            self.interval,
            wkst=rrule.MO,
            bymonth=self.month or None,
            byweekday=[rrule.weekday(each, self.day or None) for each in self.weekdays] or None,
            # The earlier of the two, so that a month without a 31st gets its last day.
            bymonthday=(self.day, LAST) if by_date else None,
            bysetpos=1 if by_date else None,
        )
        return next(each for each in occurrences.xafter(moment) if each.date() not in self.skipped)
