"""What the files in `resources/languages/` say of each language."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from voicedesk.paths import RESOURCES

ENGLISH = "en"


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The words that numbers are read with. The templates name their parts in braces."""

    point: str
    first: str = ""
    """For the first of a month, where the other days are plain numbers."""
    of: str = ""
    """Between "millions" and a currency."""
    months: str
    date: str
    hour: str
    time: str
    money: str
    abbreviations: Mapping[str, str]
    units: Mapping[str, str]


@dataclass(frozen=True)
class Vocabulary:
    cues: frozenset[str]
    """Common words that are a sign of this language. None is common both in English and in another."""
    lookalikes: frozenset[str]
    """Its own words that are cues of other languages."""
    request: str
    """Asks a chat model to answer in it."""
    reading: Reading | None


@cache
def vocabularies() -> dict[str, Vocabulary]:
    def read(text: str) -> Vocabulary:
        entry = tomllib.loads(text)
        reading = Reading(**entry["reading"]) if "reading" in entry else None
        cues, lookalikes = (frozenset(entry.get(key, "").split()) for key in ("cues", "lookalikes"))
        return Vocabulary(cues, lookalikes, entry.get("request", ""), reading)

    return {path.stem: read(path.read_text("utf-8")) for path in sorted(RESOURCES.glob("languages/*.toml"))}
