"""Parsing and saying times: "in ten minutes", "tomorrow at seven", "every weekday at half past six"."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from voicedesk.skills.recurrence import Recurrence
from voicedesk.skills.skill import Slot, Span
from voicedesk.skills.slots.dates import (
    ANY_DAY,
    DATE_WORDS,
    MONTHS,
    NTH,
    read_date,
    read_date_from,
    say_day,
    with_ordinal_digits,
)
from voicedesk.skills.slots.durations import read_duration, revise_duration
from voicedesk.skills.slots.numbers import ANY_NUMBER, in_digits
from voicedesk.skills.slots.repeats import say_recurrence, take_recurrence
from voicedesk.skills.slots.spans import Found, find_spans
from voicedesk.skills.slots.zones import find_place
from voicedesk.skills.store import Entry
from voicedesk.skills.understanding.words import Words

_DAY_S = 86_400
_USUAL_HOURS = {"morning": 9, "afternoon": 15, "evening": 18, "night": 20, "": 9}
_PART = "(morning|afternoon|evening|night)"
_PART_OF_DAY = re.compile(rf"\b(?:(?:in the|at|(this)) )?{_PART}s?\b")
_ZONE = re.compile(
    r"(.+?(?:\d|[ap] ?m|clock|noon|midnight)) (?![ap] ?m\b)((?:[a-z]+ ){1,3}time|[a-z]{1,3}t|utc)\b(.*)"
)
_HINT = f"{ANY_NUMBER}|{_PART}|{ANY_DAY}|noon|lunch|hour|min|sec|daily|annual"
_LINKING_WORDS = """a an the at on in by for of and to past from after before around about every each single
other once next this last coming but except through am pm p m o oh clock o'clock sharp thing later now time
end start beginning when it is t h hr - couple starting"""
_TIME_WORDS = frozenset(_LINKING_WORDS.split()) | DATE_WORDS
_CLOCK = re.compile(
    r"""(?P<at>(?:at|by)\ (?:around\ |about\ )?|around\ )?
    (?:(?:a\ )?(?P<offset>half|quarter|\d\d?)\ (?:minutes\ )?(?P<way>past|after|to|before)\ # ten to six
      |(?P<half>half)\ )?
    (?P<hour>\d\d??) (?:(?P<mark>[:.]|\ oh?\ (?=\d\b)|\ -\ |\ (?=\d\d)|(?=\d\d\b))(?P<minute>\d\d?))?
    (?P<sharp>\ o'?\ ?clock)? (?:\ (?P<side>[ap])\ ?m)?""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Moment:
    """A time as it was said: a delay, or any of a day, a way to repeat, and a time of day."""

    delay_s: float | None = None
    day: date | None = None
    recurrence: Recurrence | None = None
    part: str = ""
    """The part of the day, such as "morning", or ""."""
    times: tuple[time, ...] = ()
    """The time of day. There are two if it was not said whether before or after noon."""
    is_bare: bool = False
    """Whether the time is just a number, which in a reminder may well be something else."""
    zone: str = ""
    """The IANA name of the time zone in which it was given, if that is not the user's own."""

    def joined(self, other: "Moment") -> "Moment":
        """Returns this moment with every field that `other` has set taken from that."""
        return replace(self, **{name: value for name, value in vars(other).items() if value})

    def complements(self, other: "Moment") -> bool:
        """Whether the two give different parts of one time, as "tomorrow" and "at five" do."""
        shared = any(getattr(self, name) and getattr(other, name) for name in ("day", "recurrence", "times"))
        return not shared and self.delay_s is None and other.delay_s is None

    def revised(self, new: "Moment") -> "Moment":
        """Returns this moment with what a correction names replaced: "Tuesday" keeps the time of day."""
        if new.delay_s is not None or self.delay_s is not None:
            return new
        times, part = new.times or self.times, new.part or self.part
        if len(new.times) > 1 and len(self.times) == 1 and not new.part:  # the nearer of AM and PM
            times = (min(new.times, key=lambda each: abs(each.hour - self.times[0].hour)),)
        elif new.part == "afternoon" and not new.times and times and times[0].hour % 12 > 5:
            times = ()
        elif new.part and not new.times and times:
            hours = times[0].hour % 12, times[0].hour % 12 + 12
            times = tuple(times[0].replace(hour=hour) for hour in hours) if new.part != self.part else times
        rule = new.recurrence or self.recurrence
        if rule and new.day and not new.recurrence:  # the same rule, from another day
            is_daily = len(rule.weekdays) > 1
            rule = None if is_daily else Recurrence(rule.period, rule.interval)
        day = new.day or (None if new.recurrence and new.recurrence.weekdays else self.day)
        return Moment(None, day, rule, part, times, zone=new.zone or self.zone)

    def fits(self, moment: datetime) -> bool:
        """Whether this describes the given time of day. The day is not compared."""
        is_of_part = not self.part or (self.part == "morning") == (moment.hour < 12)
        is_at_time = not self.times or time(moment.hour, moment.minute) in self.times
        return is_of_part and is_at_time and self.delay_s is None

    def resolve(self, now: datetime, *, waking: bool = False) -> datetime:
        """Returns the next time that this describes: in UTC if it is a fixed moment, or else a wall time.

        The result is past only if its day was named. With `waking`, an ambiguous hour leans to the morning.
        """
        if self.delay_s is not None:
            is_whole_days = self.delay_s > _DAY_S and not self.delay_s % _DAY_S  # which keep the time of day
            return (now if is_whole_days else now.astimezone(UTC)) + timedelta(seconds=self.delay_s)
        if self.zone:
            there = replace(self, zone="").resolve(now.astimezone(ZoneInfo(self.zone)), waking=waking)
            return there.astimezone(now.tzinfo if self.recurrence else UTC)
        first_day, times = self.day or now.date(), self._likely_times(now.date(), waking)
        if rule := self.recurrence:
            if rule.is_within_a_day and not (self.times or self.day):
                return rule.first_after(now, start=now.replace(second=0, microsecond=0))
            # The interval counts from the first ring.
            rule = (
                rule.from_day(first_day)
                if rule.is_within_a_day
                else replace(rule, interval=1).from_day(first_day)
            )
            return min(rule.first_after(now, datetime.combine(first_day, each, now.tzinfo)) for each in times)
        days = [first_day] if self.day else [first_day, first_day + timedelta(1)]
        moments = [datetime.combine(day, each, now.tzinfo) for day in days for each in times]
        return next((moment for moment in moments if moment > now), moments[-1])

    def schedule(self, entry: Entry, now: datetime, *, waking: bool = False) -> Entry:
        """Returns the entry, due at this moment and repeating as it says."""
        due = self.resolve(now, waking=waking)
        return replace(
            entry, due=due, recurrence=self.recurrence and self.recurrence.from_day(self.day or due.date())
        )

    def _likely_times(self, today: date, waking: bool) -> tuple[time, ...]:
        if len(self.times) < 2:
            return self.times or (time(_USUAL_HOURS[self.part]),)
        early, late = self.times
        if self.part:
            is_early = early.hour > 0 if self.part == "morning" else self.part == "night" and early.hour < 5
        elif waking and early.hour > 3:
            is_early = self.day != today
            if not is_early:
                return self.times
        elif self.recurrence or self.day not in (None, today):
            is_early = early.hour > 6
        else:
            return self.times
        return (early,) if is_early else (late,)


def read_moment(said: str, today: date) -> Moment | None:
    """Parses a time, or returns None."""
    delay = re.fullmatch(r"(?:in|after) (.+?)(?: from now| time)?|(.+) from now", said)
    if delay and (delay_s := read_duration(delay[1] or delay[2])) is not None:
        return Moment(delay_s=min(delay_s, 1e10))
    if minutes := re.fullmatch(r"in ([1-9]\d?)", in_digits(said)):  # "wake me in twenty"
        return Moment(delay_s=60 * int(minutes[1]))
    text = with_ordinal_digits(re.sub(r"^(?:later|first thing) (?=\w)|'s$", "", said))
    if (found := _ZONE.fullmatch(text)) and (place := find_place(found[2])) and place.zone:
        moment = read_moment(found[1] + found[3], today)
        return moment and replace(moment, zone=place.zone, is_bare=False)
    text = re.sub(r"\b(?:12 )?(?:noon|midday|lunch ?time)\b", "12 pm", text)
    text = re.sub(r"\b(?:12 )?midnight\b", "12 am", text).replace("tonight", "this night")
    text = re.sub(r"(?<=\d) t (?=\d)|(?<=\d:\d\d):00\b", " ", text)  # as chat models write it
    recurrence, text = take_recurrence(
        re.sub(
            r"^for |\bwhen it is | sharp\b|\b(?:just|only) (?:for )?| only$| (?:at the )?same time$", "", text
        )
    )
    moment = Moment(recurrence=recurrence)
    if part := _PART_OF_DAY.search(text):
        moment = replace(moment, part=part[2], day=today if part[1] else None)
        text = text.replace(part[0], "", 1)
    words = (re.sub(r"\b(?:starting|beginning)(?: from)?\b", "", text) if recurrence else text).split()
    if not words:
        return moment if moment.day or recurrence or said.startswith("in the") else None
    for cut in range(len(words) + 1):
        head, tail = " ".join(words[:cut]), " ".join(words[cut:])
        for day_text, clock_text in ((tail, head), (head, tail)):
            clock = _read_clock(clock_text) if clock_text else Moment()
            day = clock and day_text and read_date(day_text, today)
            if clock and (not day_text or (day and day_text.removeprefix("on ") not in MONTHS)):
                return _past_midnight(moment.joined(replace(clock, day=day or None)))
    return None


def find_moments(words: Words, today: date) -> list[Found[Moment]]:
    """Returns the longest runs of words that are times, in order. A bare number counts as one."""

    def is_time_word(word: str) -> bool:
        return word.removesuffix("'s") in _TIME_WORDS or bool(re.search(_HINT, word))

    def read(said: str, written: str) -> Moment | None:
        return (
            None if re.match(rf"{_PART} (?:on|in) ", said) else read_moment(said, today)
        )  # "parents' evening on"

    found = find_spans(words, read, 14, is_time_word)
    for index, each in enumerate(found):  # a zone's name is made of other words
        for last in range(min(each.last + 8, len(words)), each.last, -1) if each.value.times else ():
            if (zoned := read_moment(words.between(each.first, last)[0], today)) and zoned.zone:
                found[index] = Found(each.first, last, zoned)
                break
    return [each for index, each in enumerate(found) if not index or each.last > found[index - 1].last]


def joined_moments(moments: list[Moment]) -> Moment | None:
    """Returns the one time that the parts give together, or None if there are none or they conflict."""
    whole = moments[0] if moments else None
    for part in moments[1:]:
        part = replace(part, day=None) if whole and part.day == whole.day else part
        whole = whole.joined(part) if whole and whole.complements(part) else None
    return whole


def _past_midnight(moment: Moment) -> Moment:
    """Moves the small hours of a night to the next date: one o'clock tonight is tomorrow."""
    if moment.day and moment.part == "night" and moment.times and moment.times[0].hour < 5:
        return replace(moment, day=moment.day + timedelta(1))
    return moment


def _read_clock(text: str) -> Moment | None:
    if not (found := _CLOCK.fullmatch(text)):
        return None
    hour, minute, side = int(found["hour"]), int(found["minute"] or 0), found["side"]
    offset = found["offset"] or found["half"] or "0"
    minutes = {"half": 30, "quarter": 15}.get(offset) or int(offset)
    if hour > 23 or minute > 59 or minutes > 59 or (side == "a" and hour > 12):
        return None
    if side:
        hours = [hour % 12 + 12 * (side == "p")]
    else:
        hours = [hour] if hour > 12 or found["hour"].startswith("0") else [hour % 12, hour % 12 + 12]
    shift = minute + (-minutes if found["way"] in ("to", "before") else minutes)
    times = sorted(time(*divmod((60 * each + shift) % 1440, 60)) for each in hours)
    is_marked = found["at"] or side or found["sharp"] or found["mark"] == ":" or found["way"] == "past"
    return Moment(times=tuple(times), is_bare=not is_marked)


def say_time(moment: datetime) -> str:
    minutes = f":{moment.minute:02}" if moment.minute else ""
    return f"{moment.hour % 12 or 12}{minutes} {'AM' if moment.hour < 12 else 'PM'}"


def say_moment(moment: datetime, now: datetime, recurrence: Recurrence | None = None) -> str:
    """Returns a time with its day, or with how it repeats."""
    moment = moment.astimezone(now.tzinfo)
    once = f"{say_time(moment)} {say_day(moment.date(), now.date())}"
    if not recurrence:
        return once
    if recurrence.interval > 1 or recurrence.is_within_a_day:  # the rule alone does not say when it starts
        return f"{once}, and then {say_recurrence(recurrence)}"
    return f"{say_time(moment)} {say_recurrence(recurrence)}"


def in_month_of(earlier: date, new: Moment, said: str) -> Moment:
    """Puts a day that names no month, as "the 21st", in the month of an earlier moment."""
    if not (
        new.day and re.match(rf"(?:on )?the {NTH}(?! of)(?: (?:at|same) .*)?$", with_ordinal_digits(said))
    ):
        return new
    day = earlier + relativedelta(day=new.day.day)
    return replace(new, day=day) if day.day == new.day.day and day >= new.day else new


def revise_moment(span: Span, earlier: Moment | None) -> Moment | None:
    """Reads a time that corrects or varies an earlier one."""
    if earlier and earlier.delay_s and (delay_s := revise_duration(span, earlier.delay_s)):
        return Moment(delay_s=delay_s)
    if earlier and earlier.day and (day := read_date_from(span.said, earlier.day, span.world.now().date())):
        return earlier.revised(Moment(day=day))
    part = re.fullmatch(rf"(?:the )?{_PART}|([ap]m)", span.said)
    if earlier and earlier.times and re.fullmatch(r"(?:a )?(?:half|quarter|\w+) past", span.said):
        span = replace(span, said=f"{span.said} {earlier.times[0].hour % 12 or 12}")
    sides = {"am": "morning", "pm": "evening"}
    new = Moment(part=part[1] or sides[part[2]]) if part else _read_span(span)
    if not (new and earlier):
        return None if part else new
    if re.search(r"\b(?:today|tomorrow|tonight)\b", span.said):  # one day, and no other day of the week
        earlier = replace(earlier, recurrence=None)
    new = in_month_of(earlier.day, new, span.said) if earlier.day else new
    set_for = [each.due for each in span.world.dialogue.focus if isinstance(each, Entry) and each.due]
    if len(earlier.times) > 1 and set_for and earlier.fits(set_for[0]):  # as it was understood
        earlier = replace(earlier, times=(set_for[0].time(),))
    return earlier.revised(new)


def _read_span(span: Span) -> Moment | None:
    return read_moment(span.said, span.world.now().date())


def _find(span: Span) -> Moment | None:
    return joined_moments([each.value for each in find_moments(Words(span.written), span.world.now().date())])


_EXAMPLES = "When, such as: in 20 minutes, tomorrow at 7:30 am, every Monday at 6 pm"
MOMENT = Slot(_EXAMPLES, _read_span, hint=_HINT, question="For what time?", revise=revise_moment, find=_find)
