"""The weather, which is off until the user turns it on."""

import re
from datetime import date
from typing import Annotated, ClassVar

from voicedesk.skills.open_meteo import Forecast, OpenMeteo
from voicedesk.skills.skill import Later, Outcome, Skill, Slot, Span, action, choice, free_text
from voicedesk.skills.slots.dates import read_date, say_day

_OFF = "I can't know the weather while it is turned off. Turn it on in Settings, and name your place."
_NOT_A_PLACE = (
    r"\b(a|an|general|usually|typically|winter|summer|spring|autumn|fall|january|february|march|april|may"
    r"|june"
    r"|july|august|september|october|november|december|mars|venus|jupiter|saturn|moon|sun|space|core|in|on|at"
    r"|during|of|for|to|oven|fridge|my|room|here|\d+|celsius|fahrenheit|kelvin|desert|and|like)\b"
)


def _read_day(span: Span) -> int | None:
    """Reads a day, as the number of days from today."""
    today = span.world.now().date()
    said = re.sub(r"^(on|for) | (morning|afternoon|evening|night)$", "", span.said)
    if re.fullmatch(r"this|tonight|overnight|later( today| on)?|this week|the (day|week)|today's", said):
        return 0
    day = read_date(said.removesuffix("'s").replace("at the", "the").replace("over the", "the"), today)
    is_near = day and 0 <= (day - today).days < 20 and not re.fullmatch(r"[a-z]+(uary|ber)", said)
    return (day - today).days if day and is_near else None


Day = Annotated[int | None, Slot("A day, such as tomorrow or Friday. Leave out for now", _read_day, 6)]
Town = Annotated[str, free_text("A town. Leave out for the user's own", 4, unless=_NOT_A_PLACE)]
Precipitation = Annotated[str, choice("What may fall", rain="raining|rainy|wet", snow="snowing|snowy")]


class Weather(Skill):
    name = "weather"
    rules: ClassVar = {
        "there": "[outside|out|out there|here|where i am|to (work|school)] [<now>] [{day}] [(in|for"
        "|at) {place}] [{day}|<now>] [outside]",
        "weather": "[the] [current|local] (weather|forecast|weather forecast|weather report|temperature"
        "|outside temperature|temp)",
        "feels": "(hot|cold|warm|chilly|sunny|cloudy|windy|freezing|humid|foggy|stormy|mild|frosty|icy"
        "|breezy|overcast)",
        "will": "(is it|will it|is it (going|supposed|likely|meant) to|do you think it (will|is going to)"
        "|(if|whether) it (is|will|is going to)) [be]",
    }

    @property
    def declines(self) -> bool:
        return not self.world.settings().weather

    @action(
        "[what is|how is|<give>|show me|how about|what about|look up|get] <weather>"
        " [like|looking|looking like|doing|(going|supposed|meant|set) to (be [like]|do)] <there>",
        "(what|how) (will|does) <weather> (be|look|say) [like] <there>",
        "what <weather> (is|will be) [like] <there>",
        "[what is|<give>|<show>] {day} (weather|forecast|weather forecast) [(in|for) {place}]",
        "<will> <feels> <there>",
        "how <feels> (is it|will it (be|get)|is it going to (be|get)|it is) <there>",
        "how many degrees is it <there>",
        "what is it (like|doing) (outside|out|out there) [{day}]",
        "(do i need|will i need|should i (take|bring|wear))"
        " (a (coat|jacket|sweater|jumper|scarf)|sunscreen|gloves|shorts|sunglasses|a hat) <there>",
        "(what is it|how is it) [going to be|looking] [like] (outside|out there) <there>",
        "what is it going to be like {day} [(in|at) {place}]",
        "what is the (high|low) <there>",
        "<will> <feels> enough for (shorts|a (walk|picnic|barbecue|swim)) <there>",
        "(will|is) it [going to] be a <feels> day <there>",
        "(will|is) <weather> [going to] [be] (good|bad|<feels>) <there>",
        "what (kind of|sort of) weather (is it|are we (having|getting|expecting)|will (we|it) (have|be|get)"
        "|should i expect) <there>",
        "what temperature (is it|will it be|it is) <there>",
        "what is {day} (weather|forecast) [like|looking like|going to be] [(in|for) {place}]",
        "(will|is) {day} [going to] be <feels> [in {place}]",
        "[<give>] [a|an] (weather update|update on the weather) <there>",
        "<will> [a] (nice|cool|dry|clear|good) [day|weather] (outside|out|{day}) <there>",
        "(will|is) the sun [going to] (be out|come out|shine|out|shining) <there>",
        "(will there be|is there going to be|any) [a|any] (frost|storm|storms|thunderstorms|fog|sun"
        "|sunshine) <there>",
        "what is <weather> (doing|like) <there>",
        "how <weather> (is|looks|is looking) <there>",
        "what is the (high|low|temperature) going to (be|get to|reach|drop to) <there>",
        "what is it (going|supposed) to (do|be like) (outside|out) <there>",
        "what does <weather> (have in store|hold) <there>",
    )
    def get_weather(self, day: Day = None, place: Town = "") -> Outcome:
        """The weather now, or on a day in the coming week."""
        return self._report(day, place, "")

    @action(
        "<will> {fall} <there>",
        "(is there|will there be|what is the|what are the|any) [a|any] [chance[s] of] {fall} <there>",
        "is {fall} (expected|forecast) <there>",
        "(do i need|will i need|should i (take|bring|pack|carry)) (an|my|a) (umbrella|raincoat|brolly)"
        " [with me] <there>",
        "(are we|will we) (getting|get|expecting|going to (get|have)|due|in for|having|have"
        "|see) [any] {fall} <there>",
        "(is there|any) {fall} (in the forecast|coming|on the way|expected) <there>",
        "how likely is ({fall}|it to {fall}) <there>",
        "does it look like {fall} <there>",
        "(am i going to|will i|would i) (need|want) (an|my) umbrella <there>",
        "is there going to be [any] {fall} <there>",
        "(should|can) (i|we) expect [any] {fall} <there>",
        "what are the odds (of|it will) {fall} <there>",
    )
    def get_rain(self, fall: Precipitation = "rain", day: Day = None, place: Town = "") -> Outcome:
        return self._report(day, place, fall)

    @action(
        "({day} [in {place}]|in {place} [{day}]) (what|how) (is|will) <weather> [going to] [be] [like]",
        "(i am|we are) (going|heading|off|flying|driving|travelling|traveling) to {place} [{day}] <so>"
        " (what|how) (is|will) <weather> [going to] [be] [like] [there]",
    )
    def get_weather_there(self, day: Day = None, place: Town = "") -> Outcome:
        return self.get_weather(day, place)

    def _report(self, days_ahead: int | None, place: str, fall: str) -> Outcome:
        settings = self.world.settings()
        if not settings.weather:
            return _OFF
        if not (place := place or settings.weather_place.strip()):
            return "I don't know where you are. Name your place in Settings, or ask about a town."
        service = OpenMeteo(settings.weather_server, fahrenheit=settings.weather_fahrenheit)
        return Later(lambda: _say_forecast(service.forecast(place), days_ahead, fall))


def _say_forecast(forecast: Forecast, days_ahead: int | None, fall: str) -> str:
    if (days_ahead or 0) >= len(forecast.days):
        return f"The forecast goes only {len(forecast.days) - 1} days ahead."
    day, today = forecast.days[days_ahead or 0], forecast.days[0].date
    when = _when(day.date, today)
    falls = "snow" if "snow" in day.sky else "rain"  # the service gives one chance for both
    wet = "" if day.wet_percent is None else f"chance of {falls} is {day.wet_percent} percent"
    outlook = f"{day.sky}, with a high of {_degrees(day.high)} and a low of {_degrees(day.low)}"
    now = f"In {forecast.place} it's {_degrees(forecast.temperature)} degrees, with {forecast.sky}."
    if fall and wet:
        return f"{when} in {forecast.place} the {wet}. Expect {outlook}."
    ending = f" The {wet}." if wet and (day.wet_percent or 0) >= 20 else ""
    if not days_ahead:
        return f"{now} {when}, expect {outlook}.{ending}"
    return f"{when} in {forecast.place}, expect {outlook}.{ending}"


def _when(day: date, today: date) -> str:
    said = say_day(day, today)
    return said[0].upper() + said[1:]


def _degrees(value: float) -> str:
    return str(round(value)).replace("-", "minus ")
