"""Parsing and saying times: "in ten minutes", "tomorrow at seven", "every weekday at half past six"."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta

from voicedesk.skills.skill import Slot, Span
from voicedesk.skills.slots.dates import ANY_DAY, MONTHS, WEEKDAYS, read_date, say_day, weekday_names
from voicedesk.skills.slots.durations import read_duration
from voicedesk.skills.slots.numbers import ANY_NUMBER, in_digits
from voicedesk.skills.wording import listed

_EVERY_DAY, _WORKING_DAYS, _WEEKEND = tuple(range(7)), tuple(range(5)), (5, 6)
_USUAL_HOURS = {"morning": 9, "afternoon": 15, "evening": 18, "night": 20, "": 9}
_PART = "(morning|afternoon|evening|night)"
_WEEKDAY = f"(?:{'|'.join(WEEKDAYS)}|weekday|weekend)"
_REPEAT = re.compile(
    rf"\b(?:daily|(?:week ?day|weekend)(?!s)$|every ?day|each day|(?:every|each)(?= {_PART})"
    rf"|(?:every|each) {_WEEKDAY}(?: (?:and )?{_WEEKDAY})*"
    rf"|(?:on )?{_WEEKDAY}s(?: (?:and )?{_WEEKDAY}s)*|monday (?:to|through) friday)\b"
)
_PART_OF_DAY = re.compile(rf"\b(?:(?:in the|at|(this)) )?{_PART}\b")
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
    """A time as it was said: a delay, or any of a day, weekdays to repeat on, and a time of day."""

    delay_s: float | None = None
    day: date | None = None
    weekdays: tuple[int, ...] = ()
    part: str = ""
    """The part of the day, such as "morning", or ""."""
    times: tuple[time, ...] = ()
    """The time of day. There are two if it was not said whether before or after noon."""
    is_bare: bool = False
    """Whether the time is just a number, which in a reminder may well be something else."""

    def joined(self, other: "Moment") -> "Moment":
        """Returns this moment with every field that `other` has set taken from that."""
        return replace(self, **{name: value for name, value in vars(other).items() if value})

    def fits(self, moment: datetime) -> bool:
        """Whether this describes the given time."""
        is_of_part = not self.part or (self.part == "morning") == (moment.hour < 12)
        is_at_time = not self.times or time(moment.hour, moment.minute) in self.times
        return is_of_part and is_at_time and self.day in (None, moment.date()) and self.delay_s is None

    def resolve(self, now: datetime, *, waking: bool = False) -> datetime:
        """Returns the next time that this describes: in UTC for a delay, and otherwise a wall time.

        The result is past only if its day was named. With `waking`, an ambiguous hour leans to the morning.
        """
        if self.delay_s is not None:
            return now.astimezone(UTC) + timedelta(seconds=self.delay_s)
        days = [self.day] if self.day else [now.date() + timedelta(ahead) for ahead in range(8)]
        moments = [
            datetime.combine(day, each, now.tzinfo)
            for day in days
            if day.weekday() in (self.weekdays or _EVERY_DAY)
            for each in self._likely_times(now.date(), waking)
        ] or [now]
        return next((moment for moment in moments if moment > now), moments[-1])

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
        elif self.weekdays or self.day not in (None, today):
            is_early = early.hour > 6
        else:
            return self.times
        return (early,) if is_early else (late,)


def read_moment(said: str, today: date) -> Moment | None:
    delay = re.fullmatch(r"(?:in|after) (.+?)(?: from now| time)?|(.+) from now", said)
    if delay and (delay_s := read_duration(delay[1] or delay[2])) is not None:
        return Moment(delay_s=min(delay_s, 1e10))
    if minutes := re.fullmatch(r"in ([1-9]\d?)", in_digits(said)):  # "wake me in twenty"
        return Moment(delay_s=60 * int(minutes[1]))
    text = re.sub(r"\b(?:12 )?(?:noon|midday|lunch ?time)\b", "12 pm", in_digits(said.removesuffix("'s")))
    text = re.sub(r"\b(?:12 )?midnight\b", "12 am", text).replace("tonight", "this night")
    text = re.sub(r"(?<=\d) t (?=\d)|(?<=\d:\d\d):00\b", " ", text)  # as chat models write it
    text = re.sub(
        r"^for |\bwhen it is | sharp\b|^(?:later|first thing) (?=\w)|\bweek (?=days?\b)",
        lambda found: "week" * (found[0] == "week "),
        text,
    )
    moment = Moment()
    if repeat := _REPEAT.search(text):
        moment, text = Moment(weekdays=_weekdays(repeat[0])), text.replace(repeat[0], "", 1)
    if part := _PART_OF_DAY.search(text):
        moment, text = (
            replace(moment, part=part[2], day=today if part[1] else None),
            text.replace(part[0], "", 1),
        )
    words = text.split()
    if not words:
        return moment if moment.day or moment.weekdays or said.startswith("in the") else None
    for cut in range(len(words) + 1):
        head, tail = " ".join(words[:cut]), " ".join(words[cut:])
        for day_text, clock_text in ((tail, head), (head, tail)):
            clock = _read_clock(clock_text) if clock_text else Moment()
            day = clock and day_text and read_date(day_text.removeprefix("on "), today)
            if clock and (not day_text or (day and day_text.removeprefix("on ") not in MONTHS)):
                return _past_midnight(moment.joined(replace(clock, day=day or None)))
    return None


def _past_midnight(moment: Moment) -> Moment:
    """Moves the small hours of a night to the next date: one o'clock tonight is tomorrow."""
    if moment.day and moment.part == "night" and moment.times and moment.times[0].hour < 5:
        return replace(moment, day=moment.day + timedelta(1))
    return moment


def _weekdays(text: str) -> tuple[int, ...]:
    if re.search("weekday| (to|through) ", text):
        return _WORKING_DAYS
    named = tuple(number for number, name in enumerate(WEEKDAYS) if name in text)
    return _WEEKEND if "weekend" in text else named or _EVERY_DAY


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


def say_moment(moment: datetime, now: datetime, weekdays: tuple[int, ...] = ()) -> str:
    moment = moment.astimezone(now.tzinfo)
    if not weekdays:
        return f"{say_time(moment)} {say_day(moment.date(), now.date())}"
    usual = {_EVERY_DAY: "day", _WORKING_DAYS: "weekday"}.get(weekdays)
    return f"{say_time(moment)} every {usual or listed(weekday_names(weekdays))}"


def _read_span(span: Span) -> Moment | None:
    return read_moment(span.said, span.world.now().date())


def _read_marked(span: Span) -> Moment | None:
    return None if (moment := _read_span(span)) is None or moment.is_bare else moment


_EXAMPLES = "When, such as: in 20 minutes, tomorrow at 7:30 am, every Monday at 6 pm"
_HINT = f"{ANY_NUMBER}|{_PART}|{ANY_DAY}|noon|lunch|hour|min|sec|daily"
MOMENT = Slot(_EXAMPLES, _read_span, hint=_HINT)
MARKED_MOMENT = Slot(_EXAMPLES, _read_marked, hint=_HINT)
