"""Against a local server that takes the parameters, and gives the shapes, of Open-Meteo's documentation."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

TOWNS = [
    {"name": "Portland", "latitude": 45.52, "longitude": -122.68, "admin1": "Oregon", "country_code": "US"},
    {"name": "Portland", "latitude": 43.66, "longitude": -70.26, "admin1": "Maine", "country_code": "US"},
]
CURRENT = {"temperature_2m": -2.4, "weather_code": 3}
DAILY = {
    "weather_code": [2, 63] * 4,
    "temperature_2m_max": [4.6, 10.0] * 4,
    "temperature_2m_min": [-3.0, 5.0] * 4,
    "precipitation_probability_max": [None, 80] * 4,
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        self.server.asked.append(query := dict(parse_qsl(address.query)))
        try:
            status, body = (
                200,
                {"/v1/search": self._search, "/v1/forecast": self._forecast}[address.path](query),
            )
        except KeyError as error:
            status, body = 400, {"error": True, "reason": f"Invalid {error}"}
        status, text = self.server.fault or (status, json.dumps(body))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def _search(self, query):
        name, _, region = query["name"].lower().partition(", ")
        regions = {"": ("Oregon", "Maine"), "or": ("Oregon",), "me": ("Maine",)}.get(region, ())
        found = [town for town in TOWNS if town["name"].lower() == name and town["admin1"] in regions]
        return {"results": found[: int(query["count"])]} if found else {"generationtime_ms": 0.5}

    def _forecast(self, query):
        convert = {"celsius": float, "fahrenheit": lambda value: value * 1.8 + 32}[query["temperature_unit"]]

        def shown(key, value):
            return convert(value) if key.startswith("temperature") else value

        daily = {key: [shown(key, each) for each in DAILY[key]] for key in query["daily"].split(",")}
        return {
            "timezone": {"auto": "America/New_York"}[query["timezone"]],
            "current": {key: shown(key, CURRENT[key]) for key in query["current"].split(",")},
            "daily": {"time": [f"2026-03-{10 + day}" for day in range(int(query["forecast_days"]))], **daily},
        }

    def log_message(self, *_):
        pass


@pytest.fixture
def server(ask, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.fault = [], None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        ask.settings.update(weather_server=f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def test_nothing_is_sent_until_it_is_on_has_a_place_and_the_request_is_final(ask, server):
    assert "turned off" in ask("What's the weather in Portland?")
    ask.settings.update(weather=True)
    assert "Name your place" in ask("What's the weather?")
    assert ask.skills.match("What's the weather in Portland?").preview() is None
    assert server.asked == []


def test_the_weather_now_and_later(ask, server):
    ask.settings.update(weather=True, weather_place="Portland, Maine")
    assert ask("What's the weather like?") == (
        "In Portland it's minus 2 degrees, with an overcast sky. "
        "Today, expect some cloud, with a high of 5 and a low of minus 3."
    )
    assert server.asked[-1]["latitude"] == "43.66"
    ask.settings.update(weather_fahrenheit=True)
    assert ask("Will it rain tomorrow?") == (
        "Tomorrow in Portland the chance of rain is 80 percent. Expect rain, with a high of 50 and a low of"
        " 41."
    )
    assert "only 7 days" in ask("What's the weather in 12 days?")


@pytest.mark.parametrize(
    ("place", "latitude"),
    [
        ("Portland, OR", "45.52"),
        ("Portland, ME, USA", "43.66"),
        ("Portland Maine", "43.66"),
        ("Portland US", "45.52"),
    ],
)
def test_a_region_may_be_abbreviated_or_lack_its_comma(ask, server, place, latitude):
    ask.settings.update(weather=True, weather_place=place)
    assert "In Portland" in ask("What's the weather?")
    assert server.asked[-1]["latitude"] == latitude


def test_a_spoken_region_picks_the_town_and_is_never_ignored(ask, server):
    ask.settings.update(weather=True)
    for place, latitude in (
        ("Portland Maine", "43.66"),
        ("Portland, OR", "45.52"),
        ("Portland, ME", "43.66"),
    ):
        assert "In Portland" in ask(f"What's the weather in {place}?")
        assert server.asked[-1]["latitude"] == latitude
    assert "knows no place" in ask("What's the weather in Portland Texas?")


@pytest.mark.parametrize("place", ["Kansas City", "Salt Lake City, Utah", "Cape Town", "Gary, IN"])
def test_a_name_that_ends_in_a_common_word_is_looked_up_whole(ask, server, place):
    ask.settings.update(weather=True)
    assert f"no place called {place}." in ask(f"What's the weather in {place} tomorrow?")


def test_a_failure_is_said_and_nothing_is_invented(ask, server):
    ask.settings.update(weather=True, weather_place="Portland")
    assert "knows no place called Atlantis" in ask("What's the weather in Atlantis?")
    for server.fault, said in (
        ((429, "{}"), "status 429"),
        ((200, "<html>"), "can't read"),
        ((200, "[]"), "can't read"),
    ):
        assert said in ask("What's the weather?")
    server.shutdown()
    server.server_close()
    assert "can't reach" in ask("What's the weather?")
