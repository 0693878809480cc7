"""The skills in a known state, on a clock that stands still, and with nothing outside within their reach."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from unittest.mock import patch
from zoneinfo import ZoneInfo

from voicedesk.config.settings import Settings
from voicedesk.desktop import launcher, media
from voicedesk.models.catalogue import MODELS, PROFILES, ROLES
from voicedesk.skills import World
from voicedesk.skills.open_meteo import Day, Forecast, OpenMeteo
from voicedesk.skills.skillset import Skillset
from voicedesk.skills.store import Entry, Store
from voicedesk.skills.understanding.classifier import Classifier

NOW = datetime(2026, 3, 10, 15, 0, tzinfo=ZoneInfo("Europe/London"))  # a Tuesday
KEPT = [
    Entry("timer", "pasta", due=NOW + timedelta(minutes=8), length_s=600),
    Entry("alarm", due=NOW + timedelta(hours=16)),
    Entry("reminder", "to call the dentist", due=NOW + timedelta(hours=2)),
    Entry("item", "milk", "shopping"),
    Entry("item", "eggs", "shopping"),
    Entry("item", "pay the rent", "to-do"),
    Entry("note", "the boiler needs a service"),
    Entry("note", "ideas for the garden"),
    Entry("fact", "my locker is 214"),
    Entry("fact", "the spare key is under the blue pot"),
]
_INSTALLED = {
    "Firefox": "Web Browser",
    "Calculator": "",
    "Spotify": "Music Player",
    "Terminal": "",
    "Files": "",
}


@contextmanager
def skills_holding(entries: Sequence[Entry], classifier: Classifier | None) -> Iterator[Skillset]:
    """Gives the skills beside the light profile's models, with the weather on, and five applications."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        menu = [launcher.Application(name, (), _INSTALLED[name]) for name in sorted(_INSTALLED, key=len)]
        stack.enter_context(patch.object(launcher, "applications", lambda: menu))
        stack.enter_context(patch.object(OpenMeteo, "forecast", lambda _, place: _forecast(place)))
        for module, names in (
            (media, "change_volume set_volume set_muted control"),
            (launcher, "launch browse"),
        ):
            for name in names.split():
                stack.enter_context(patch.object(module, name))
        (store := Store(Path(folder, "skills.db"))).add(*entries)
        settings = Settings(weather=True, weather_place="Leeds")
        models = {role: MODELS[getattr(PROFILES["light"], role)[0]] for role in ROLES}
        world = World(
            lambda: settings, lambda **_: None, store, lambda: NOW, lambda source: "", lambda text: None
        )
        world.models = lambda: models
        skills = Skillset(world, print)
        skills.classifier = classifier
        yield skills


def _forecast(place: str) -> Forecast:
    return Forecast(
        place, 9, "fog", [Day(NOW.date() + timedelta(ahead), "rain", 11, 4, 60) for ahead in range(8)]
    )
