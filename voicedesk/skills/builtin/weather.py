"""The weather, which is off until the user turns it on."""

import re
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Annotated, Any, ClassVar

from voicedesk.skills.open_meteo import Day, Forecast, OpenMeteo
from voicedesk.skills.skill import Action, Later, Outcome, Refusal, Skill, Slot, Span, action, choice
from voicedesk.skills.slots.dates import MONTHS, read_date, say_day
from voicedesk.skills.slots.moments import find_moments
from voicedesk.skills.slots.numbers import in_digits
from voicedesk.skills.slots.spans import find_spans
from voicedesk.skills.slots.zones import find_place
from voicedesk.skills.understanding.mood import is_a_value
from voicedesk.skills.understanding.words import Words, plain

_OFF = "I can't know the weather while it is turned off. Turn it on in Settings, and name your place."
_NOT_A_PLACE = (
    r"\b(a|an|general|usually|typically|winter|summer|spring|autumn|fall|january|february|march|april|may"
    r"|june|july|august|september|october|november|december|mars|venus|jupiter|saturn|moon|sun|space|core|in|on|at"
    r"|during|of|for|to|oven|fridge|my|room|here|\d+|celsius|fahrenheit|kelvin|desert|and|like|all|any"
    r"|me|it|this|that|next|later|now|today|tomorrow|tonight|week|weekend|days?|time|while|area|town|city|work|school"
    r"|outside|out|there|forecast|weather|rain|snow|sun|wind|temperature|is|be|will|i|please|right|moment|degrees|morning|afternoon|evening|night)\b"
    r"|^(?:the|us)$"
)
# These are part of a name, though spelt like other words: "Kansas City", "Portland, ME", "Gary IN".
_NAME_ENDING = re.compile(r"\b([A-Z][a-z]+)(?: City\b| Town\b|,? [A-Z]{2}$)")
_CLIMATE = (
    r"\b(?:usually|typically|normally|in general|on (?:mars|venus|jupiter|saturn|the moon)"
    r"|in (?:the )?(?:winter|summer|spring|autumn|fall))\b"
)
_HOME = r"here|home|back home|at home|back here"
_DAYS_AHEAD = 7


def _read_days(span: Span) -> range | None:
    """Reads a day or a run of days, as numbers of days from today."""
    today = span.world.now().date()
    if span.said == "in the morning":
        return range(1, 2) if span.world.now().hour >= 12 else range(1)
    said = re.sub(
        r"^(?:on|for|at|over|during) | (?:morning|afternoon|evening|night)$|'?s$",
        "",
        in_digits(span.said).replace("days", "days "),
    )
    said, to_sunday = said.strip(), 6 - today.weekday()
    if re.fullmatch(r"tonight|overnight|later(?: today| on)?|the day", said) or (
        said == "this" and span.said != said
    ):
        return range(1)
    if re.fullmatch(r"(?:the |this )?(?:coming )?weekend", said):
        return range(max(0, to_sunday - 1), to_sunday + 1)
    if re.fullmatch(r"(?:the rest of )?(?:this|the) week", said):
        return range(to_sunday + 1 if to_sunday > 1 else _DAYS_AHEAD + 1)
    if found := re.fullmatch(r"next week(end)?", said):
        return range(to_sunday + (6 if found[1] else 1), to_sunday + 8)
    if found := re.fullmatch(
        r"(?:the )?(?:next |coming )?(?:(\d\d?|few) days?|(?:1 )?week(?:ly| ahead)?)", said
    ):
        return range(_DAYS_AHEAD if not found[1] else 3 if found[1] == "few" else max(1, int(found[1])))
    day = read_date(said, today) or read_date(span.said, today)
    is_a_month = re.fullmatch(rf"(?:in )?(?:{'|'.join(MONTHS)})", said)
    return range((day - today).days, (day - today).days + 1) if day and not is_a_month else None


def _find_days(span: Span) -> range | None:
    found = find_spans(
        Words(span.written), lambda said, written: _read_days(Span(said, written, span.world)), 6
    )
    return (
        range(min(each.value.start for each in found), max(each.value.stop for each in found))
        if found
        else None
    )


def _read_town(span: Span) -> str | None:
    if re.fullmatch(_HOME, span.said):
        return ""
    name, today = plain(_NAME_ENDING.sub(r"\1", span.written)), span.world.now().date()
    is_time = read_date(name, today) or (find_moments(Words(name), today) and not find_place(name))
    return None if is_time or re.search(_NOT_A_PLACE, name) or not is_a_value(name) else span.written


def _revise_town(span: Span, earlier: str | None) -> str | None:
    """Reads another town. "And the currency?" names none, so nothing is sent to the service."""
    is_marked = f" in {span.said} " in f" {span.world.said} " or span.written[0].isupper()
    last = span.world.dialogue.last
    is_name = (
        is_marked or find_place(span.said) or re.fullmatch(_HOME, span.said) or (last and last.is_refusal)
    )
    return _read_town(span) if is_name else None


def _find_town(span: Span) -> str | None:
    """Finds the name after "in", or else a well-known place. Only such a name is ever sent to the service."""
    words = Words(span.written)
    for first in (
        index + 1 for index in range(len(words) - 1) if words[index] in ("in", "for", "near", "at", "to")
    ):
        is_name = words[first - 1] in ("in", "near") or words.between(first, first + 1)[1][0].isupper()
        for last in range(min(first + 4, len(words)), first, -1) if is_name else ():
            if town := _read_town(Span(*words.between(first, last), span.world)):
                return town
    known = find_spans(
        words,
        lambda said, written: (
            written
            if len(said) > 3 and find_place(said) and _read_town(Span(said, written, span.world))
            else None
        ),
        3,
    )
    return known[0].value if known else None


Days = Annotated[
    range | None,
    Slot(
        "A day, such as tomorrow or Friday, or the weekend. Leave out for now", _read_days, 6, find=_find_days
    ),
]
Town = Annotated[
    str,
    Slot(
        "A town. Leave out for the user's own",
        _read_town,
        4,
        is_free=True,
        revise=_revise_town,
        find=_find_town,
    ),
]
Precipitation = Annotated[
    str, choice("What may fall", rain="raining|rainy|wet|umbrella|raincoat|brolly", snow="snowing|snowy")
]


class Weather(Skill):
    name = "weather"
    tells_facts = True
    rules: ClassVar = {
        "there": (
            "[outside|out|out there|here] [<now>] [at all] [{day}] [(in|for|at) {place}] [at all] "
            "[{day}|<now>] [outside]"
        ),
        "weather": (
            "[the] [current|local] (weather|forecast|weather forecast|weather report|temperature|outside "
            "temperature)"
        ),
        "feels": (
            "(hot|cold|warm|chilly|sunny|cloudy|windy|freezing|humid|foggy|stormy|mild|frosty|icy|dry|nice)"
        ),
        "will": "(is it|will it|is it (going|supposed|likely|meant) to) [be]",
    }

    def leaves_to_chat(self, action: Action, values: Mapping[str, Any]) -> bool:
        return bool(re.search(_CLIMATE, self.world.said))

    @property
    def declines(self) -> bool:
        return not self.world.settings().weather

    @action(
        "[what is|what was|how is|<give>|show me|how about|what about|look up|get] <weather>"
        " [like|looking|looking like|doing|(going|supposed|meant|set) to (be [like]|do)] <there>",
        "(what|how) (will|does) <weather> (be|look|say) [like] <there>",
        "[what is|<give>|<show>] {day} (weather|forecast|weather forecast) [(in|for) {place}]",
        "what <weather> (is|will be) [like] <there>",
        "<will> <feels> <there>",
        "how <feels> (is it|will it (be|get)|is it going to (be|get)|it is) <there>",
        "<will> {fall} <there>",
        "(is there|will there be|what is the|what are the|any) [a|any] [chance[s] of] {fall} <there>",
        (
            "(do i need|will i need|should i (take|bring|pack|carry|wear)) (an|my|a) ({fall}|coat|jacket) "
            "[with me] <there>"
        ),
    )
    def get_weather(self, day: Days = None, place: Town = "", fall: Precipitation = "") -> Outcome:
        """The weather now, or in the coming week."""
        settings, today = self.world.settings(), self.world.now().date()
        if not settings.weather:
            raise Refusal(_OFF)
        if day and day.start < 0:
            raise Refusal("I have only the forecast, and not the weather of the past.")
        if not (place := place or settings.weather_place.strip()):
            raise Refusal("I don't know where you are. Name your place in Settings, or ask about a town.")
        service, days = (
            OpenMeteo(settings.weather_server, fahrenheit=settings.weather_fahrenheit),
            day or range(1),
        )
        first, last = (
            say_day(today + timedelta(each), today).removeprefix("on ") for each in (days[0], days[-1])
        )
        description = f"Looks up the weather in {place} for {first}{f' to {last}' * (first != last)}."
        return Later(lambda: _say_forecast(service.forecast(place), days, fall), description)


def _say_forecast(forecast: Forecast, days: range, fall: str) -> str:
    limit = f"The forecast goes only {len(forecast.days) - 1} days ahead."
    if not (wanted := forecast.days[days.start : days.stop]):
        return limit
    today = forecast.days[0].date
    if len(days) > 1:
        lines = [f"{_when(day.date, today)}, {_outlook(day)}.{_chance(day, fall)}" for day in wanted]
        return " ".join([f"In {forecast.place}:", *lines, limit * (len(wanted) < len(days))]).strip()
    day, when = wanted[0], _when(wanted[0].date, today)
    if fall and day.wet_percent is not None:
        return f"{when} in {forecast.place} t{_chance(day, fall)[2:]} Expect {_outlook(day)}."
    if not days.start:
        now = f"In {forecast.place} it's {_degrees(forecast.temperature)} degrees, with {forecast.sky}."
        return f"{now} {when}, expect {_outlook(day)}.{_chance(day, fall)}"
    return f"{when} in {forecast.place}, expect {_outlook(day)}.{_chance(day, fall)}"


def _outlook(day: Day) -> str:
    return f"{day.sky}, with a high of {_degrees(day.high)} and a low of {_degrees(day.low)}"


def _chance(day: Day, fall: str) -> str:
    """Returns a space and a sentence on the chance of rain or snow, if that was asked or matters."""
    if day.wet_percent is None or not (fall or day.wet_percent >= 20):
        return ""
    falls = "snow" if "snow" in day.sky else "rain"  # the service gives one chance for both
    return f" The chance of {falls} is {day.wet_percent} percent."


def _when(day: date, today: date) -> str:
    said = say_day(day, today)
    return said[0].upper() + said[1:]


def _degrees(value: float) -> str:
    return str(round(value)).replace("-", "minus ")
