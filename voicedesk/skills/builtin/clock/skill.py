"""The clock skill: the time, the date, time zones, and the time between two others."""

import calendar
import re
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from datetime import time as TimeOfDay
from typing import Annotated, Any, ClassVar
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from voicedesk.skills.builtin.clock.slots import (
    HERE,
    UNKNOWN_DAY,
    UNKNOWN_ZONE,
    BirthYear,
    CountedDay,
    Day,
    Destination,
    Interval,
    Month,
    Origin,
    Time,
    TimeShift,
    Unit,
    Weekday,
    Where,
    Year,
    ZonedTime,
    ZonePlace,
)
from voicedesk.skills.skill import Action, Answer, Outcome, Refusal, Skill, action, choice, free_text
from voicedesk.skills.slots.dates import MONTHS, WEEKDAYS, say_date
from voicedesk.skills.slots.durations import say_duration
from voicedesk.skills.slots.moments import Moment, say_moment, say_time
from voicedesk.skills.slots.zones import Place, find_place
from voicedesk.skills.wording import counted, listed

_WHICH_DAY = "I don't know which day that is. Ask with its date, such as March 3."


class Clock(Skill):
    name = "clock"
    tells_facts = True
    unsupported = r"\b(?:clocks? (?:go|change)|daylight saving|sunrise|sunset|holidays)\b"
    rules: ClassVar = {
        "time": "(what time (is it|it is)|[what is the|<give> [the]|<show> the|the] "
        "[current|local|exact|right|correct]"
        " time|what the time is|(do you have|have you got|got) the time)",
        "date": "([what is|<give>|<show>] (the|today's|the current|todays) date|what (date|day) "
        "(is it|it is|is this|are we on)"
        "|(what|which) day of the (week|month) (is it|it is|is this|is today)|what the date is)",
        "in": "[<now>] (in|over in|at|for)",
        "until": "(until|till|til|to|before)",
        "many": "(how many [more] {unit}|how (long|much longer|much time)|[the] number of days)"
        " [is it|are there|are left|left|is left|are there left|to go|do (i|we) have [left]|is that]",
        "which_day": "(what|which) (day|date|day of the week|weekday)",
    }

    def leaves_to_chat(self, action: Action, values: Mapping[str, Any]) -> bool:
        """A question on something that only the chat model has named is its own to answer."""
        is_about_it = re.search(r"(?i)\b(?:does|did) it have\b", self.world.request)
        return bool(is_about_it) and not (values.keys() - {"unit"} or self.world.dialogue.last)

    def warm(self) -> None:
        self.world.now()
        find_place("")

    @action("<time> [here|today]", "<time> <in> {place}", "in {place} <time>", "what is the {place} time")
    def tell_time(self, place: Where = HERE) -> str:
        """The time now, here or in another city."""
        here, there = self.world.now(), self._now_in(place)
        day = "" if here.date() == there.date() else f" on {WEEKDAYS[there.weekday()].title()}"
        return f"It's {say_time(there)}{day}{_in(place)}."

    @action("(<time>|<date>) <in> {name}", fallback=True)
    def unknown_place(self, name: Annotated[str, free_text("A place", 3, unless=r"^(a|an|my|\d+)\b")]) -> str:
        return self.tell_time(find_place(name.lower()) or Place(name, UNKNOWN_ZONE))

    @action(
        "<date> [today] [<in> {place}]",
        "<which_day> (is|was|will) [it] [be] [on] {day} [be] [on]",
        "<which_day> (does|did|will) {day} (fall|land) on [this year]",
        "(what is|what was|what will be) the date [on|for] {day}",
        "when (is|was) {day}",
    )
    def tell_date(self, day: Day = None, place: Where = HERE) -> Outcome:
        """Today's date, or the weekday and date of another day."""
        if day == UNKNOWN_DAY:
            raise Refusal(_WHICH_DAY)
        if day in (None, today := self.world.now().date()) or not day:
            return Answer(
                f"It's {say_date(there := self._now_in(place).date())}{_in(place)}.", mentions=(there,)
            )
        return Answer(f"That {'was' if day < today else 'is'} {say_date(day)}.", mentions=(day,))

    @action("what is the [current] (date and time|time and date)")
    def tell_both(self) -> str:
        return f"It's {say_time(now := self.world.now())} on {say_date(now.date())}."

    @action("(what|which) {part} [number] (is it|it is|is this|are we in)", "what is the current {part}")
    def tell_part(
        self, part: Annotated[str, choice("Which", year="year", month="month", week="week")]
    ) -> str:
        today = self.world.now().date()
        parts = {"year": today.year, "month": MONTHS[today.month - 1].title()}
        return f"It's {parts.get(part) or f'week {today.isocalendar().week}'}."

    @action("(is|does|will) {day} [be|fall|land] [on] [a] {weekday} [this year]")
    def check_day(self, day: Day, weekday: Weekday) -> Outcome:
        assert day
        return Answer(
            f"{'Yes' if WEEKDAYS[day.weekday()] == weekday else 'No'}. That is {say_date(day)}.",
            mentions=(day,),
        )

    @action("(what|which) time zone (am i|are we|is {place}) in")
    def tell_zone(self, place: ZonePlace = HERE) -> str:
        there = self._now_in(place)
        offset_s = (there.utcoffset() or timedelta()).total_seconds()
        relation = (
            f"{say_duration(abs(offset_s))} {'ahead of' if offset_s > 0 else 'behind'} UTC"
            if offset_s
            else "the same as UTC"
        )
        name = f"{there.tzname()}, " if (there.tzname() or "").isalpha() else ""
        return f"The time{_in(place) or ' here'} is {name}{relation}. It's {say_time(there)}."

    @action(
        "<many> <until> {day}",
        "<many> <until> {time}",
        "<many> (between|from) {interval}",
        "[the] days between {interval}",
        "how (far away|far off|many {unit} away|soon) is {day}",
        "(<many>|how many {unit} (has it been|have passed)|how long has it been) since {day}",
        "how (many {unit}|long) ago was {day}",
    )
    def count_days(
        self,
        day: CountedDay = None,
        interval: Interval = None,
        time: Time = None,
        unit: Unit = "days",
        born: BirthYear = None,
    ) -> Outcome:
        """Count the days or hours until a date or a time, or between two."""
        now = self.world.now()
        if born and born < now.year:
            return (
                f"That makes {now.year - born - 1} before this year's birthday, and {now.year - born} after "
                "it."
            )
        if interval:
            return self._between(*interval, unit)
        if time:
            if re.search(r"(?i)\b(?:since|ago)\b", self.world.request):
                moment = time.resolve(now - timedelta(hours=12 if time.times[1:] else 24))
                passed_s = now.timestamp() - moment.timestamp()
                return (
                    f"It's {_say_hours(abs(passed_s), unit)} {'since' if passed_s >= 0 else 'until'} "
                    f"{say_moment(moment, now)}."
                )
            moment = time.resolve(now)
            if (left_s := moment.timestamp() - now.timestamp()) < 0:
                return f"{say_moment(moment, now)} has passed."
            return Answer(
                f"It's {_say_hours(left_s, unit)} until {say_moment(moment, now)}.", mentions=(moment,)
            )
        if not day:
            raise Refusal(_WHICH_DAY)
        length, said = _say_days(now.date(), day, unit), say_date(day, now.date())
        text = f"It's {length} until {said}." if day > now.date() else f"{said} was {length} ago."
        return Answer("That is today." if day == now.date() else text, mentions=(day,))

    @action("how many [more] days [is it|are there|left|are left] (until|till) {event}", fallback=True)
    def unknown_day(self, event: Annotated[str, free_text("A day", 3)]) -> str:
        raise Refusal(_WHICH_DAY)

    @action(
        "how many [more] days (are left|left|remain|are remaining|are there left) [in|of] (the|this) {period}"
    )
    def days_left(self, period: Annotated[str, choice("Which", year="year", month="month")]) -> Outcome:
        return self.count_days(
            self.world.now().date() + relativedelta(month=12 if period == "year" else None, day=31)
        )

    @action("how many days (are [there] in|in|does|did|has) {month} [have|got]")
    def days_in_month(self, month: Month) -> str:
        return (
            f"{MONTHS[month.month - 1].title()} {month.year} has "
            f"{calendar.monthrange(month.year, month.month)[1]} days."
        )

    @action("(is|was|will) {year} [be] a leap year", "is (it|this) a leap year", "when is the next leap year")
    def tell_leap_year(self, year: Year = 0) -> str:
        year = year or self.world.now().year
        following = next(each for each in range(year + 1, year + 9) if calendar.isleap(each))
        return f"{year} is {'not ' * (not calendar.isleap(year))}a leap year. The next is {following}."

    @action("[what is|convert] {time} (in|to|on) [the] (12|24|twelve|twenty four) hour [time|clock|format]")
    def tell_both_clocks(self, time: Time) -> str:
        assert time
        moment = datetime.combine(date.min, _in_waking_hours(time)[0])
        return f"{say_time(moment)} is {moment.hour:02}:{moment.minute:02} on the 24-hour clock."

    @action(
        "(what is|what time is|convert) {time} [in {origin} [time]] (in|to|for) {place} [time]",
        "(if|when) it is {time} [here|in {origin}] what time is it (in {place}|here)",
        "what is the time difference (with|to|in) {place}",
        "what is the time difference between {origin} and {place}",
        "how (many hours|far) (ahead|behind) is {place}",
    )
    def convert_time(self, place: Destination = HERE, time: Time = None, origin: Origin = HERE) -> str:
        """A time of day in another time zone, or the difference between two."""
        start, zone = self._now_in(origin), self._now_in(place).tzinfo
        if time and time.zone:
            start = start.astimezone(ZoneInfo(time.zone))
        elif place == origin:
            raise Refusal("Between here and where?", asks="place")
        if not time:
            ahead_s = round(
                (start.astimezone(zone).replace(tzinfo=None) - start.replace(tzinfo=None)).total_seconds()
            )
            relation = (
                f"is {say_duration(abs(ahead_s))} {'ahead of' if ahead_s > 0 else 'behind'}"
                if ahead_s
                else "has the same time as"
            )
            return f"{place.name or 'Your time'} {relation} {origin.name or 'you'}."
        moment = Moment(day=time.day, part=time.part, times=_in_waking_hours(time)).resolve(start)
        there = moment.astimezone(zone)
        day = {-1: " the day before", 1: " the next day"}.get((there.date() - moment.date()).days, "")
        source = f" {moment.tzname()}" if time.zone else _in(origin) or " here"
        return f"{say_time(moment)}{source} is {say_time(there)}{day}{_in(place) or ' here'}."

    @action("{time} in {place}")
    def convert_from_zone(self, time: ZonedTime, place: Destination) -> str:
        return self.convert_time(place, time)

    @action(
        "what time (will it be|is it|was it|is) [in {place}] {shift}",
        "what is {shift}",
        "if {shift} (what time|when) (do|will|would) (i|we) (arrive|get there|finish)",
    )
    def add_time(self, shift: TimeShift = None, place: Where = HERE) -> Outcome:
        if not shift or (shift.start and place.zone not in ("", UNKNOWN_ZONE)):
            raise Refusal(
                "I can't work that out. Give me one time and a length, such as 2 hours after 3:15 PM."
            )
        now = self.world.now()
        if not shift.start:
            then = datetime.fromtimestamp(now.timestamp() + shift.seconds, now.tzinfo)
            there = then.astimezone(self._now_in(place).tzinfo)
            said = (
                say_moment(then, now)
                if place == HERE
                else f"{say_time(there)} on {WEEKDAYS[there.weekday()].title()}{_in(place)}"
            )
            return Answer(f"That is {said}.", mentions=(then,))
        start = datetime.combine(now.date(), _in_waking_hours(shift.start)[0])
        end, way = start + timedelta(seconds=shift.seconds), "after" if shift.seconds > 0 else "before"
        days = (end.date() - start.date()).days
        day = {0: "", -1: " the day before", 1: " the next day"}.get(
            days, f", {abs(days)} days {'later' if days > 0 else 'earlier'}"
        )
        said = f"{say_duration(abs(shift.seconds))} {way} {say_time(start)} is {say_time(end)}{day}."
        return Answer(said, mentions=(end.replace(tzinfo=now.tzinfo),))

    def _between(self, start: date | Moment, end: date | Moment, unit: str) -> str:
        today = self.world.now().date()
        if isinstance(start, date) and isinstance(end, date):
            return (
                f"From {say_date(start, today)} to {say_date(end, today)} is {_say_days(start, end, unit)}."
            )
        assert isinstance(start, Moment)
        assert isinstance(end, Moment)
        first = datetime.combine(today, _in_waking_hours(start)[0])
        last = Moment(part=end.part, times=end.times).resolve(first)
        return (
            f"From {say_time(first)} to {say_time(last)} is "
            f"{_say_hours((last - first).total_seconds(), unit)}."
        )

    def _now_in(self, place: Place) -> datetime:
        if place == HERE:
            return self.world.now()
        if place.zone == UNKNOWN_ZONE:
            raise Refusal(
                f"I don't know the time zone of {place.name}. Name a large city near it.", asks="place"
            )
        if not place.zone:
            raise Refusal(f"{place.name} has several time zones. Which city?", asks="place")
        return self.world.now().astimezone(ZoneInfo(place.zone))


def _in(place: Place) -> str:
    return f" in {place.name}" if place.name else ""


def _in_waking_hours(when: Moment) -> tuple[TimeOfDay, ...]:
    """Returns the one time of day that is likelier: 2:45 is in the afternoon, and 9 in the morning."""
    return (Moment(day=date.max, part=when.part, times=when.times).resolve(datetime.min).time(),)


def _say_hours(seconds: float, unit: str) -> str:
    minutes = max(1, round(seconds / 60))
    return counted(minutes, "minute") if unit == "minutes" else say_duration(60 * minutes)


def _say_days(start: date, end: date, unit: str) -> str:
    start, end = sorted((start, end))
    days, length = (end - start).days, relativedelta(end, start)
    if counts := {"weekdays": range(5), **{f"{name}s": [day] for day, name in enumerate(WEEKDAYS)}}.get(unit):
        count = sum((start.weekday() + step) % 7 in counts for step in range(1, days + 1))
        return counted(count, "weekday" if unit == "weekdays" else unit[:-1].title())
    parts = {
        "years": {"year": length.years, "month": length.months, "day": length.days},
        "weeks": {"week": days // 7, "day": days % 7},
        "months": {"month": 12 * length.years + length.months, "day": length.days},
    }.get(unit, {"day": days})
    return listed([counted(count, noun) for noun, count in parts.items() if count]) or "0 days"
