"""The time zone of a city or a country, from the zone database and without the network."""

import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import tzdata

from voicedesk.skills.skill import Slot
from voicedesk.skills.slots.numbers import in_digits
from voicedesk.skills.understanding.words import plain

# Places that the database does not name. A country of several zones that is here goes by its capital.
_OTHER_NAMES = {
    "America/New_York": "New York City, NYC, Washington, Washington DC, Boston, Miami, Atlanta, "
    "Philadelphia, Orlando, Pittsburgh, Florida, East Coast, Eastern Time, Eastern, EST, EDT, ET, Baltimore, "
    "Charlotte, Cleveland, Columbus, Tampa, Buffalo, Brooklyn, Manhattan, Connecticut, Delaware, Maine, "
    "Maryland, Massachusetts, Michigan, New Hampshire, New Jersey, North Carolina, Ohio, Pennsylvania, "
    "Rhode Island, South Carolina, Vermont, Virginia, West Virginia",
    "America/Chicago": "Dallas, Houston, Austin, Texas, New Orleans, Minneapolis, Nashville, Central Time, "
    "Central, CST, CDT, San Antonio, Memphis, Milwaukee, St Louis, Kansas City, Alabama, Arkansas, Illinois, "
    "Iowa, Louisiana, Minnesota, Mississippi, Missouri, Oklahoma, Wisconsin",
    "America/Denver": "Salt Lake City, Colorado, Utah, Mountain Time, Mountain, MST, MDT, Albuquerque, "
    "Montana, New Mexico, Wyoming",
    "America/Los_Angeles": "LA, San Francisco, Seattle, San Diego, Las Vegas, Portland, California, "
    "West Coast, Pacific Time, Pacific, PST, PDT, PT, Sacramento, Oakland, Reno, Nevada, Oregon, "
    "Washington State",
    "America/Phoenix": "Arizona",
    "America/Halifax": "Atlantic, AST, ADT",
    "America/Anchorage": "Alaska",
    "Pacific/Honolulu": "Hawaii",
    "America/Toronto": "Ottawa, Montreal, Quebec, Ontario",
    "America/Edmonton": "Calgary",
    "America/Sao_Paulo": "Rio, Rio de Janeiro, Brasilia",
    "America/Argentina/Buenos_Aires": "Argentina",
    "America/Santiago": "Chile",
    "Europe/London": "UK, United Kingdom, Britain, Great Britain, England, Scotland, Wales, Manchester, "
    "Birmingham, Edinburgh, Glasgow, Liverpool, Leeds, Cardiff, Belfast, Bristol, British, BST",
    "Europe/Berlin": "Germany, Munich, Hamburg, Frankfurt, Cologne",
    "Europe/Paris": "Lyon, Marseille, Central European Time, CET, CEST",
    "Europe/Madrid": "Spain, Barcelona, Seville, Valencia",
    "Europe/Lisbon": "Portugal, Porto",
    "Europe/Rome": "Milan, Naples, Venice, Florence",
    "Europe/Zurich": "Geneva, Bern",
    "Europe/Amsterdam": "Holland, Rotterdam",
    "Europe/Warsaw": "Krakow",
    "Europe/Kyiv": "Ukraine, Kiev",
    "Europe/Moscow": "St Petersburg, Saint Petersburg",
    "Europe/Istanbul": "Ankara, Turkey",
    "Africa/Johannesburg": "Cape Town, Durban, Pretoria",
    "Africa/Casablanca": "Marrakesh, Rabat",
    "Asia/Jerusalem": "Tel Aviv",
    "Asia/Dubai": "Abu Dhabi, UAE",
    "Asia/Qatar": "Doha",
    "Asia/Karachi": "Islamabad, Lahore",
    "Asia/Kolkata": "Delhi, New Delhi, Mumbai, Bangalore, Bengaluru, Chennai, Hyderabad, Calcutta, IST",
    "Asia/Shanghai": "China, Beijing, Shenzhen, Guangzhou",
    "Asia/Tokyo": "Osaka, Kyoto, JST",
    "Asia/Seoul": "Korea, South Korea, Busan",
    "Asia/Ho_Chi_Minh": "Hanoi, Saigon, Ho Chi Minh City",
    "Asia/Kuala_Lumpur": "Malaysia",
    "Asia/Makassar": "Bali",
    "Australia/Sydney": "Canberra, AEST, AEDT",
    "Pacific/Auckland": "New Zealand, Wellington, Christchurch",
    "UTC": "UTC, GMT",
}
_STATE_CODES = "az ca co dc fl ga il ma mi mn nc nv ny pa tx ut wa"


class Place(NamedTuple):
    """A city or country, and its time zone."""

    name: str
    zone: str
    """The IANA name of the zone. Empty for a country that has several."""

    def __str__(self) -> str:
        return self.name


def find_place(said: str) -> Place | None:
    """Looks up a place by name. A city may be followed by its country or state, as in "Paris, France"."""
    places = _places()
    said = re.sub(r"^the |(?: (?:standard|daylight))?(?: time)?(?: ?zone)?$|'s\b", "", said)
    if offset := re.fullmatch(r"(?:utc|gmt) (?:(\+|plus) |minus |- )?(1[0-2]|[1-9])", in_digits(said)):
        # The database's signs are the other way round.
        return Place(
            f"UTC {'plus' if offset[1] else 'minus'} {offset[2]}",
            f"Etc/GMT{'-' if offset[1] else '+'}{offset[2]}",
        )
    words = said.split()
    if whole := places.get(" ".join(words)):
        return whole
    for cut in range(1, len(words)):
        city, region = places.get(" ".join(words[:cut])), places.get(" ".join(words[cut:]))
        if city and (region.zone in ("", city.zone) if region else _is_state_code(city, words[cut:])):
            return city
    return None


def _is_state_code(city: Place, words: list[str]) -> bool:
    return city.zone.startswith("America/") and len(words) == 1 and words[0] in _STATE_CODES.split()


@cache
def _places() -> dict[str, Place]:
    zones = [(row[0], row[2]) for row in _table("zone.tab")]
    places = [Place(zone.split("/")[-1].replace("_", " "), zone) for _, zone in zones]
    for code, name in _table("iso3166.tab"):
        own = [zone for country, zone in zones if country == code]
        places.append(Place(re.sub(r" \(.*", "", name), own[0] if len(own) == 1 else ""))
    places += [Place(name, "") for name in ("US", "USA", "America")]
    places += [Place(name, zone) for zone, names in _OTHER_NAMES.items() for name in names.split(", ")]
    return {plain(place.name): place for place in places}


def _table(name: str) -> list[list[str]]:
    lines = files(tzdata).joinpath("zoneinfo", name).read_text("utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


PLACE = Slot("A large city or a country", lambda span: find_place(span.said), 6, question="Where?")
