"""Open-Meteo's geocoding and forecast services. They are sent a place's name and position, and no more."""

import json
from dataclasses import dataclass
from datetime import date
from typing import Any

from voicedesk.errors import VoicedeskError
from voicedesk.skills.understanding.words import plain

_GEOCODING, _FORECAST = "https://geocoding-api.open-meteo.com", "https://api.open-meteo.com"
_TIMEOUT_S = 8
_MAX_RESPONSE_BYTES = 1_000_000
_MAX_REGION_WORDS = 3
_COUNTRY_CODES = {"uk": "gb", "usa": "us"}
_DAILY = ("weather_code", "temperature_2m_max", "temperature_2m_min", "precipitation_probability_max")
_CONDITIONS = {  # by WMO code
    (0,): "a clear sky",
    (1,): "a mostly clear sky",
    (2,): "some cloud",
    (3,): "an overcast sky",
    (45, 48): "fog",
    (51, 53, 55): "drizzle",
    (56, 57, 66, 67): "freezing rain",
    (61,): "light rain",
    (63,): "rain",
    (65,): "heavy rain",
    (71, 77): "light snow",
    (73,): "snow",
    (75,): "heavy snow",
    (80, 81, 82): "showers",
    (85, 86): "snow showers",
    (95, 96, 99): "thunderstorms",
}


class WeatherError(VoicedeskError):
    """The weather service cannot be reached, or has no usable answer."""


@dataclass(frozen=True)
class Day:
    """One day's forecast."""

    date: date
    sky: str
    high: float
    low: float
    wet_percent: int | None
    """The probability of precipitation, if the service gives one."""


@dataclass(frozen=True)
class Forecast:
    """A place's weather now, and on the coming days."""

    place: str
    temperature: float
    sky: str
    days: list[Day]
    """One for each day, starting with today in the place's own time zone."""


class OpenMeteo:
    """A client of Open-Meteo, or of a compatible `server`."""

    def __init__(self, server: str = "", *, fahrenheit: bool = False) -> None:
        self._server, self._unit = server.strip().rstrip("/"), "fahrenheit" if fahrenheit else "celsius"

    def forecast(self, place: str) -> Forecast:
        try:
            town = self._locate(place)
            answer = self._get(
                f"{self._server or _FORECAST}/v1/forecast",
                latitude=town["latitude"],
                longitude=town["longitude"],
                current="temperature_2m,weather_code",
                daily=",".join(_DAILY),
                temperature_unit=self._unit,
                timezone="auto",
                forecast_days=8,
            )
            now, rows = (
                answer["current"],
                zip(*(answer["daily"][key] for key in ("time", *_DAILY)), strict=True),
            )
            days = [
                Day(
                    date.fromisoformat(day),
                    _sky(code),
                    float(high),
                    float(low),
                    None if wet is None else int(wet),
                )
                for day, code, high, low, wet in rows
            ]
            return Forecast(str(town["name"]), float(now["temperature_2m"]), _sky(now["weather_code"]), days)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise WeatherError(
                "The weather service gave an answer that I can't read. Try again later."
            ) from error

    def _locate(self, place: str) -> Any:
        for name, region in _readings(place):
            if towns := self._towns(name, region):
                return towns[0]
        raise WeatherError(f"The weather service knows no place called {place}. Name a larger town near it.")

    def _towns(self, name: str, region: str) -> list[Any]:
        """Returns the towns of that name, in the region if there is one, with the likeliest first."""
        if not region:
            return self._search(name, 1)
        wanted = _COUNTRY_CODES.get(plain(region), plain(region))
        keys = ("admin1", "admin2", "country", "country_code")
        named = [
            town for town in self._search(name, 20) if wanted in (plain(town.get(key, "")) for key in keys)
        ]
        # Results spell their regions out. The service's later versions also know abbreviations, such as OR.
        return named or self._search(f"{name}, {region}", 1)

    def _search(self, name: str, count: int) -> list[Any]:
        address = f"{self._server or _GEOCODING}/v1/search"
        return list(self._get(address, name=name, count=count).get("results", []))

    def _get(self, address: str, **query: str | float) -> Any:
        import httpx2

        try:
            with httpx2.stream("GET", address, params=query, timeout=_TIMEOUT_S) as response:
                if response.status_code != httpx2.codes.OK:
                    raise WeatherError(
                        f"The weather service refused, with status {response.status_code}. Try later."
                    )
                body = b""
                for block in response.iter_bytes():
                    if len(body := body + block) > _MAX_RESPONSE_BYTES:
                        raise ValueError("too long")
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise WeatherError(
                "I can't reach the weather service. Check the connection, and ask again."
            ) from error
        return json.loads(body)


def _readings(place: str) -> list[tuple[str, str]]:
    """Returns the ways to split a place into a town and its region. Speech often leaves the comma out."""
    if "," in place:
        name, region, *_ = map(str.strip, place.split(","))
        return [(name, region)]
    words = place.split()
    cuts = range(len(words), 0, -1)[: _MAX_REGION_WORDS + 1]
    return [(" ".join(words[:cut]), " ".join(words[cut:])) for cut in cuts]


def _sky(code: int) -> str:
    return next((words for codes, words in _CONDITIONS.items() if code in codes), "mixed weather")
