"""The clock skill: the time, the date, time zones and counting days."""

import re
from datetime import date, datetime
from typing import Annotated, ClassVar
from zoneinfo import ZoneInfo

from voicedesk.skills.builtin.facts import facts_about
from voicedesk.skills.skill import Refusal, Skill, Slot, Span, action, choice, free_text
from voicedesk.skills.slots.dates import DATE, MONTHS, PAST_DATE, WEEKDAYS, read_date, say_date
from voicedesk.skills.slots.durations import say_duration
from voicedesk.skills.slots.moments import MARKED_MOMENT, MOMENT, Moment, say_moment, say_time
from voicedesk.skills.slots.zones import PLACE, Place, find_place
from voicedesk.skills.understanding.words import plain
from voicedesk.skills.wording import counted


def _read_remembered(span: Span) -> date | None:
    told = (re.split(r" is (?:on )?", plain(fact.text))[-1] for fact in facts_about(span.said, span.world))
    return next(filter(None, (read_date(day, span.world.now().date()) for day in told)), None)


OptionalPlace = Annotated[Place | None, PLACE]
Day = Annotated[date, DATE]
Weekday = Annotated[str, Slot("A weekday", lambda span: span.said if span.said in WEEKDAYS else None, 1)]


class Clock(Skill):
    name = "clock"
    rules: ClassVar = {
        "time": "(what time (is it|it is)|[what is the|<give> [the]|the] [current|local|exact|right|correct]"
        " time|what is the time of day|what does the clock say|what hour is it|what the time is"
        "|(do you have|have you got|got) the time|what time do you (have|make it)|how late is it"
        "|what time (have you got|are we (at|on))|what is the clock say[ing])",
        "date": "([what is|<give>] (the|today's|the current|todays) date|what (date|day)"
        " (is it|it is|is this|are we on)"
        "|(what|which) day of the (week|month) (is it|it is|is this|are we on|is today)"
        "|what the date is|what is the day|which day is it)",
        "in": "[<now>] (in|over in|at|for)",
        "until": "(until|till|til|to|before)",
        "many": "(how many [more] (days|sleeps|{unit})|how (long|much longer|much time)|days|number of days)"
        " [is it|are there|are left|left|is left|are there left|remain|to go|do (i|we) have [left]|it is]",
        "which_day": "(what|which) (day|date|day of the week|weekday)",
    }

    def warm(self) -> None:
        self.world.now()
        find_place("")

    @action(
        "<time> [here|today]",
        "time check",
        "how late it is",
        "<time> <in> {place}",
        "[what is the] {place} time",
        "in {place} <time>",
        "is it (morning|afternoon|evening|night|day|daytime|night time|nighttime|late|early|day or night)"
        " [yet] <in> {place}",
        "what time (do they have|would it be|are they on) <in> {place}",
        "<time> for (people|someone|my friend) in {place}",
        "what is the time like <in> {place}",
        "what time it would be <in> {place}",
        "(look up|get) the time <in> {place}",
        "how (early|late) is it <in> {place}",
    )
    def tell_time(self, place: OptionalPlace = None) -> str:
        """The time now, here or in another city."""
        here, there = self.world.now(), self._now_in(place)
        day = "" if here.date() == there.date() else f" on {WEEKDAYS[there.weekday()].title()}"
        return f"It's {say_time(there)}{day}{f' in {place.name}' if place else ''}."

    @action("{remark} {place} <time> [over] there", "<time> for (my|our) {remark} in {place}")
    def tell_time_amid(
        self, place: OptionalPlace, remark: Annotated[str, free_text("Why it is asked", 7)]
    ) -> str:
        return self.tell_time(place)

    @action("(<time>|<date>) <in> {place}", fallback=True)
    def unknown_place(
        self, place: Annotated[str, free_text("A place", 3, unless=r"^(a|an|my|\d+)\b")]
    ) -> str:
        return f"I don't know the time zone of {place}. Name a large city near it."

    @action(
        "<date> [today] [<in> {place}]",
        "what is today",
        "what (day|date) is today",
        "date [today]",
        "is (it|today) (monday|tuesday|wednesday|thursday|friday|saturday|sunday|the weekend) [today]",
        "<which_day> (is it|is|are we on|do we have|have we got) today",
        "<which_day> (it is|today is) [today]",
        "what is the day of the week [today]",
        "what (today's date|the date today) is",
    )
    def tell_date(self, place: OptionalPlace = None) -> str:
        """Today's date."""
        return f"It's {say_date(self._now_in(place).date())}{f' in {place.name}' if place else ''}."

    @action("what is the [current] (date and time|time and date)")
    def tell_both(self) -> str:
        return f"It's {say_time(now := self.world.now())} on {say_date(now.date())}."

    @action("(what|which) {part} (is it|it is|is this|are we in)", "what is the current {part}")
    def tell_part(
        self, part: Annotated[str, choice("Which", year="year", month="month", week="week")]
    ) -> str:
        today = self.world.now().date()
        parts = {"year": today.year, "month": MONTHS[today.month - 1].title()}
        return f"It's {parts.get(part) or f'week {today.isocalendar().week}'}."

    @action(
        "<which_day> (is|will) [it] [be] [on] {day} [be] [on]",
        "<which_day> (does|will) {day} (fall|land) on",
        "(what is|what will be) the date [on|for] {day}",
        "what will the date be [on] {day}",
        "when is {day}",
        "<which_day> (does|did|will|is) {day} (fall|land|falling) on this year",
        "<which_day> {day} (is|falls on|will be) [on]",
        "<which_day> is {day} on this year",
        "what (is|was|will) {day} date [be]",
        "<which_day> [is it] going to be [on] {day}",
        "<which_day> is {day} going to be [on]",
        "when does {day} (fall|land) [this year]",
    )
    def tell_day(self, day: Day) -> str:
        """The weekday and date of a day."""
        return f"That {'was' if day < self.world.now().date() else 'is'} {say_date(day)}."

    @action("(is|does|will) {day} [be|fall|land] on [a] {weekday} [this year]")
    def check_day(self, day: Day, weekday: Weekday) -> str:
        return f"{'Yes' if WEEKDAYS[day.weekday()] == weekday else 'No'}. {self.tell_day(day)}"

    @action(
        "<which_day> was [it] [on] {day} [on]",
        "<which_day> did {day} (fall|land) on",
        "what was the date [on|for] {day}",
    )
    def tell_past_day(self, day: Annotated[date, PAST_DATE]) -> str:
        return self.tell_day(day)

    @action(
        "<many> <until> {day}",
        "how (far away|far off|many days away|soon) is {day}",
        "<many> (between|from) (now|today) (and|to|until|till) {day}",
        "(count [down] [the] days|countdown) <until> {day}",
        "{day} is (in how many days|how many days away|how far away)",
        "how many days (away|from now|from today) is {day}",
        "<many> (do|must) (i|we) [have to] wait (for|<until>) {day}",
        "<many> (have|do) (i|we) [got|have] [left] <until> {day}",
        "<many> (will it be|have to pass) <until> {day}",
        "how (close|near) (is|are we to) {day}",
    )
    def days_until(self, day: Day, unit: Annotated[str, choice("Unit", weeks="week")] = "") -> str:
        """Count the days until a date."""
        return self._say_days_away(day, unit)

    @action("how (many [more] days|long) [is it|are there|left|are left] <until> my {day}")
    def days_until_mine(self, day: Annotated[date, Slot("A remembered day", _read_remembered, 4)]) -> str:
        return self.days_until(day)

    @action("how many [more] days [is it|are there|left|are left] (until|till) {event}", fallback=True)
    def unknown_day(self, event: Annotated[str, free_text("A day", 3)]) -> str:
        return "I don't know which day that is. Ask with its date, such as March 3."

    @action(
        "how many [more] days (are left|left|remain|are remaining|are there left) [in|of] (the|this) {period}"
    )
    def days_left(self, period: Annotated[str, choice("Which", year="year", month="month")]) -> str:
        day = read_date(f"end of the {period}", self.world.now().date())
        assert day
        return self.days_until(day)

    @action(
        "how (many days|long) [has it been|is it|have passed|has passed] since {day}",
        "how (many days|long) ago was {day}",
    )
    def days_since(self, day: Annotated[date, PAST_DATE]) -> str:
        return self._say_days_away(day, "")

    @action("how (long|much longer|much time|many (hours|minutes)) [is it|is left|left] <until> {when}")
    def time_until(self, when: Annotated[Moment, MOMENT]) -> str:
        moment = when.resolve(now := self.world.now())
        if not when.times and when.day:
            return self.days_until(when.day)
        if (left_s := moment.timestamp() - now.timestamp()) < 0:
            return f"{say_moment(moment, now)} has passed."
        return f"It's {say_duration(max(1, round(left_s / 60)) * 60)} until {say_moment(moment, now)}."

    @action(
        "(what is|what time is|convert) {when} [in] {origin} [time] (in|to) {place} [time]",
        "(what is|convert) {when} (in|to) {place} [time]",
        "(if|when) it is {when} [here|in {origin}] what time is it in {place}",
    )
    def time_there(
        self,
        when: Annotated[Moment, MARKED_MOMENT],
        place: Annotated[Place, PLACE],
        origin: OptionalPlace = None,
    ) -> str:
        moment = when.resolve(self._now_in(origin))
        there = moment.astimezone(self._now_in(place).tzinfo)
        day = {-1: " the day before", 1: " the next day"}.get((there.date() - moment.date()).days, "")
        where = f"in {origin.name}" if origin else "here"
        return f"{say_time(moment)} {where} is {say_time(there)}{day} in {place.name}."

    @action("what time will it be {when}", "what time is it {when}")
    def time_then(self, when: Annotated[Moment, MOMENT]) -> str:
        return f"That is {say_moment(when.resolve(now := self.world.now()), now)}."

    @action(
        "what is the time difference (with|to|in) {place}",
        "what is the time difference between (here|us|{other}) and {place}",
        "how (many hours|far) (ahead|behind) is {place}",
    )
    def difference(self, place: Annotated[Place, PLACE], other: OptionalPlace = None) -> str:
        there, here = (self._now_in(each).replace(tzinfo=None) for each in (place, other))
        ahead_s, name = round((there - here).total_seconds() / 60) * 60, other.name if other else "you"
        if not ahead_s:
            return f"{place.name} has the same time as {name}."
        return (
            f"{place.name} is {say_duration(abs(ahead_s))} {'ahead of' if ahead_s > 0 else 'behind'} {name}."
        )

    def _say_days_away(self, day: date, unit: str) -> str:
        today = self.world.now().date()
        days = abs((day - today).days)

        length = counted(days, "day")
        if unit and days >= 7:
            length = counted(days // 7, "week") + f" and {counted(days % 7, 'day')}" * bool(days % 7)
        if not days:
            return "That is today."
        said = say_date(day, today)
        return f"It's {length} until {said}." if day > today else f"{said} was {length} ago."

    def _now_in(self, place: Place | None) -> datetime:
        if place and not place.zone:
            raise Refusal(f"{place.name} has several time zones. Which city?", "what time is it in")
        return self.world.now().astimezone(ZoneInfo(place.zone)) if place else self.world.now()
