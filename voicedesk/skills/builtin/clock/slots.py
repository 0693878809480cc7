"""The slots of the clock skill, and finding their values in a request that no template fits."""

import re
from dataclasses import dataclass, replace
from datetime import date
from typing import Annotated

from voicedesk.skills.builtin.facts import facts_about
from voicedesk.skills.skill import Slot, Span, choice
from voicedesk.skills.slots.dates import DATE, MONTHS, WEEKDAYS, read_date, read_date_from
from voicedesk.skills.slots.durations import DURATION, read_duration
from voicedesk.skills.slots.moments import MOMENT, Moment, find_moments, joined_moments, read_moment
from voicedesk.skills.slots.numbers import in_digits, numbers_in
from voicedesk.skills.slots.spans import covered, find_spans
from voicedesk.skills.slots.zones import PLACE, Place, find_place
from voicedesk.skills.store import Entry
from voicedesk.skills.understanding.mood import is_a_value
from voicedesk.skills.understanding.words import Words, plain
from voicedesk.skills.wording import keywords

HERE = Place("", "")
"""The user's own place."""
UNKNOWN_ZONE = "?"
"""The zone of a place that is not in the table."""
UNKNOWN_DAY = date.min
"""Stands for a day that is named, but not known, so that today is not told in its place."""

_CLOCK_WORDS = keywords(
    """
    time date day today today's now current currently exact exactly right week weekday month year calendar
    clock hour local here tell show give let want like hey ok okay thanks thank hi hello got check find out
    wonder wondering full precise correct present moment zone timezone forgot forget lost track happen
    kindly just quick quickly again going falls fall land morning afternoon evening look say information
    info idea remind sorry siri alexa olly google assistant computer really actually yet already still
    people live living over
    """
)
_SHIFT_WORDS = re.compile(
    r"then|in|from|now|after|before|plus|minus|[+-]|ago|later|earlier|and|at|for|it|is|i|we|leave|start|drive"
)
_YEAR = re.compile(r"(?:(?:in )?\d{4}|(?:next|last|this) year)")
_PAST = r"\b(?:was|did|since|ago|been|born|last)\b"
_BACKWARDS = (
    r"\b(?:ago|before|earlier|minus|back from|subtract)\b|\b(?:should|must|do|need to|have to) "
    r"(?:i |we )?(?:need to |have to )?(?:leave|start|go|put|set off|wake|get up)\b"
)


@dataclass(frozen=True)
class Shift:
    """A length of time to add to a time of day, or to the present if there is none."""

    seconds: float
    start: Moment | None = None


def _read_place(span: Span) -> Place | None:
    if (
        re.fullmatch(r"here|(?:back )?home|(?:my|our|local) time(?: zone)?|me|us", span.said)
        and span.written != "US"
    ):
        return HERE
    return find_place(span.said)


def _revise_place(span: Span, earlier: Place | None) -> Place | None:
    """Reads another place. A name after "in" is one, even if it is not in the table."""
    is_name = span.written[:1].isupper() and not read_date(span.said, span.world.now().date())
    is_asked = is_a_value(span.said) and f" in {span.said} " in f" {span.world.said} "
    return _read_place(span) or (Place(span.written, UNKNOWN_ZONE) if is_name and is_asked else None)


def places_in(span: Span) -> list[Place]:
    """Returns the places that a request names, in order. A name that is not in the table counts too."""
    words = Words(span.written)

    def read(said: str, written: str) -> Place | None:
        if said == "us" and re.search(r"\bin (?:the )?us\b", span.said):
            return find_place(said)
        is_a_word = said in ("us", "me") and written != "US" and not re.search(f"for {said}$", span.said)
        return None if is_a_word else _read_place(Span(said, written, span.world))

    found = find_spans(words, read, 6)
    taken = covered(found) | covered(find_moments(words, span.world.now().date()))
    places = {each.first: each.value for each in found}
    for first in (index + 1 for index in range(len(words) - 1) if words[index] in ("in", "for")):
        last = first
        while last < len(words) and last not in taken and keywords(words[last]) - _CLOCK_WORDS:
            last += 1
        if last > first and last not in places:  # with a state or a country after it, that tells the zone
            places[first] = Place(words.between(first, last)[1], UNKNOWN_ZONE)
    return [places[first] for first in sorted(places)]


def _find_place(span: Span) -> Place | None:
    return next(reversed([each for each in places_in(span) if each != HERE]), None)


def _find_zone_place(span: Span) -> Place | None:
    unread = " ".join(word for word in span.said.split() if keywords(word) - _CLOCK_WORDS)
    return _find_place(span) or (Place(unread.title(), UNKNOWN_ZONE) if unread else None)


def _read_day(span: Span) -> date | None:
    """Reads a date, which may be a remembered one, as "my birthday" is."""
    today = span.world.now().date()
    if day := read_date(span.said, today, past=bool(re.search(_PAST, span.world.said))):
        return day
    if re.fullmatch("that|it|then", span.said):
        spoken_of = (each.due if isinstance(each, Entry) else each for each in span.world.dialogue.focus)
        return next(
            (date(each.year, each.month, each.day) for each in spoken_of if isinstance(each, date)), None
        )
    if not re.match(r"(?:my|our) |\w+'s ", span.said):
        return None
    told = (re.split(r" is (?:on )?", plain(fact.text))[-1] for fact in facts_about(span.said, span.world))
    return next(filter(None, (read_date(day, today) for day in told)), None)


def _days_in(span: Span) -> list[tuple[str, date]]:
    """Returns the dates that a request names, each with its words."""

    def read(said: str, written: str) -> tuple[str, date] | None:
        is_a_word = said in ("may", "march", "it", "that", "first", "second")
        is_vague = is_a_word or re.search(r"^(?:my|our) .* (?:is|on|fall|be)\b|^next year$", said)
        day = None if is_vague else _read_day(Span(said, written, span.world))
        return (said, day) if day else None

    return [each.value for each in find_spans(Words(span.written), read, 10)]


def _revise_day(span: Span, earlier: date | None) -> date | None:
    """Reads a day that leans on the last one: "two weeks later", "next year", or the same day of "May"."""
    today = span.world.now().date()
    if earlier and span.said != "next week" and (day := read_date_from(span.said, earlier, today)):
        return day
    asked = (Span(plain(each.request), each.request, span.world) for each in span.world.dialogue.recent[:4])
    named = next((said for each in asked for said, _ in _days_in(each) if not _YEAR.fullmatch(said)), "")
    if earlier and (year := _YEAR.fullmatch(in_digits(span.said))):
        return read_date(f"{re.sub(rf' {_YEAR.pattern}$', '', named)} {year[0]}", today)
    if span.said in MONTHS and (swapped := re.sub("|".join(MONTHS), span.said, named)) != named:
        return read_date(swapped, today)
    return _read_day(span)


def _read_month(span: Span) -> date | None:
    """Reads a month, with or without its year, as its first day."""
    today, said = span.world.now().date(), in_digits(span.said)
    if not re.fullmatch(rf"(?:{'|'.join(MONTHS)})(?: {_YEAR.pattern})?|(?:this|next|last) month", said):
        return None
    return read_date(f"1st of {said}" if " " in said else f"1st of {said} this year", today)


def _find_day(span: Span) -> date | None:
    days = _days_in(span)
    later = [day for _, day in days if day != span.world.now().date()]
    unread = (
        keywords(span.said)
        - _CLOCK_WORDS
        - keywords(" ".join([*(said for said, _ in days), *map(str, places_in(span))]))
    )
    if (
        len(later) > 1
        or (unread and not later and not re.search(r"\btoday\b", span.said))
        or any(each[0].isdigit() for each in unread)
    ):
        return UNKNOWN_DAY if not re.match(r"is (?:it|today)\b", span.said) else None
    return None if re.match(r"is (?:it|today)\b", span.said) else next(iter(later), None)


def _read_interval(span: Span) -> tuple[date | Moment, date | Moment] | None:
    """Reads two dates, of which the second follows the first, or two times of day."""
    today = span.world.now().date()
    for join in re.finditer(r" (?:and|to|until|till) ", span.said):
        start, end = (
            re.sub(r"^now$", "today", each) for each in (span.said[: join.start()], span.said[join.end() :])
        )
        if first := read_date(start, today, past=end in ("today", "yesterday")):
            if last := read_date(
                end, today if re.search(r"day|tomorrow|week", end) and "christmas" not in end else first
            ):
                return first, last
        elif (
            (begins := read_moment(start, today))
            and (ends := read_moment(end, today))
            and begins.times
            and ends.times
        ):
            return begins, ends
    return None


def _find_interval(span: Span) -> tuple[date | Moment, date | Moment] | None:
    words = Words(span.written)
    found = find_spans(words, lambda said, written: _read_interval(Span(said, written, span.world)), 14)
    return found[0].value if found else None


def _find_counted_day(span: Span) -> date | None:
    days = [day for _, day in _days_in(span) if day != span.world.now().date()]
    return days[0] if len(days) == 1 else None


def _read_zoned(span: Span) -> Moment | None:
    when = read_moment(span.said, span.world.now().date())
    return when if when and when.zone else None


def _find_time(span: Span) -> Moment | None:
    found = [each.value for each in find_moments(Words(span.written), span.world.now().date())]
    timed = [each for each in found if each.times]
    return joined_moments(found) or timed[0] if len(timed) == 1 else None


def _split_shift(span: Span) -> tuple[Shift | None, list[str]]:
    """Finds one time of day and any lengths of time, and returns the other words with them."""
    words = Words(span.written)

    def read_length(said: str, written: str) -> float | None:
        return (
            None if ":" in said or re.search(r"\d [1-5]\d$|\d m$", in_digits(said)) else read_duration(said)
        )

    lengths = find_spans(words, read_length, 10)
    rest = ["then" if index in covered(lengths) else words[index] for index in range(len(words))]
    times = [
        each for each in find_moments(Words(" ".join(rest)), span.world.now().date()) if each.value.times
    ]
    rest = [word for index, word in enumerate(rest) if index not in covered(times)]
    asks_when = re.search(r"\b(?:time|when)\b|\b(?:from now|ago|later)\b|^in ", span.world.said)
    is_a_time = asks_when or (times and not times[0].value.is_bare)
    if not lengths or times[1:] or numbers_in(" ".join(rest)) or not is_a_time:
        return None, rest
    sign = -1 if re.search(_BACKWARDS, span.said) else 1
    return Shift(sign * sum(each.value for each in lengths), times[0].value if times else None), rest


def _read_shift(span: Span) -> Shift | None:
    shift, rest = _split_shift(span)
    return shift if all(map(_SHIFT_WORDS.fullmatch, rest)) else None


def _revise_shift(span: Span, earlier: Shift | None) -> Shift | None:
    said = re.sub(r"^(?:what )?if (?:i|we|it) (?:leaves?|starts?|takes?|drive|is) ", "", span.said)
    step = re.fullmatch(r"(?:(minus|less)|plus|another) (.+)", said)
    if earlier and step and (length_s := read_duration(step[2])):
        return replace(earlier, seconds=earlier.seconds + (-length_s if step[1] else length_s))
    if earlier and (length_s := read_duration(said)):
        return replace(earlier, seconds=length_s if earlier.seconds > 0 else -length_s)
    start = read_moment(said, span.world.now().date())
    return replace(earlier, start=start) if earlier and start and start.times else None


def _find_year(span: Span) -> int | None:
    found = re.search(r"\bborn in (1[89]\d\d|20\d\d)\b", in_digits(span.said).replace("19 ", "19"))
    return int(found[1]) if found else None


def _find_origin(span: Span) -> Place | None:
    """Finds the place in which a given time is, which is the one that is named next to it."""
    places, when = places_in(span), _find_time(span)
    asks_first = re.match(r"(?:what|tell).{0,30}?\btime\b.*\b(?:when|if)\b", span.said)
    if len(places) == 2:
        return places[bool(asks_first and when)]
    is_given_there = (
        when
        and not when.zone
        and re.search(r"(?:\d|[ap]m|noon|clock) in \w+.* (?:what|when|how)\b", span.said)
    )
    return places[0] if places and is_given_there else None


def _find_destination(span: Span) -> Place | None:
    origin, when = _find_origin(span), _find_time(span)
    others = [
        each for each in places_in(span) if each != origin and not (when and each.zone == when.zone != "")
    ]
    return others[-1] if others else HERE if origin or (when and when.zone) else None


_PLACE = replace(PLACE, read=_read_place, revise=_revise_place, find=_find_place)
Where = Annotated[Place, _PLACE]
ZonePlace = Annotated[Place, replace(_PLACE, find=_find_zone_place)]
Origin = Annotated[Place, replace(_PLACE, find=_find_origin)]
Destination = Annotated[Place, replace(_PLACE, find=_find_destination)]
Day = Annotated[date | None, replace(DATE, read=_read_day, revise=_revise_day, find=_find_day)]
CountedDay = Annotated[date | None, replace(DATE, read=_read_day, find=_find_counted_day, carries_over=False)]
Time = Annotated[
    Moment | None,
    replace(
        MOMENT,
        read=lambda span: (
            when if (when := read_moment(span.said, span.world.now().date())) and when.times else None
        ),
        find=_find_time,
    ),
]
ZonedTime = Annotated[Moment, replace(MOMENT, read=_read_zoned)]
Interval = Annotated[
    tuple[date | Moment, date | Moment] | None,
    Slot("Two dates or times", _read_interval, find=_find_interval, carries_over=False),
]
TimeShift = Annotated[
    Shift | None,
    Slot(
        "A time and a length",
        _read_shift,
        30,
        hint=DURATION.hint,
        revise=_revise_shift,
        find=lambda span: _split_shift(span)[0],
    ),
]
BirthYear = Annotated[int | None, Slot("A year of birth", lambda span: None, find=_find_year)]
Weekday = Annotated[str, Slot("A weekday", lambda span: span.said if span.said in WEEKDAYS else None, 1)]
Month = Annotated[date, Slot("A month", _read_month, 3)]
Year = Annotated[
    int, Slot("A year", lambda span: int(span.said) if re.fullmatch(r"\d{4}", span.said) else None, 1)
]
Unit = Annotated[
    str,
    choice(
        "The unit to count in",
        years="year|old",
        months="month",
        weeks="week",
        days="sleeps",
        weekdays="(?:working|business|work|week) ?days",
        hours="hour",
        minutes="minute",
        **{f"{day}s": f"{day}s" for day in WEEKDAYS},
    ),
]
