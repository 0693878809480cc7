"""The per-language data in `resources/languages/`."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from voicedesk.paths import RESOURCES

ENGLISH = "en"


@dataclass(frozen=True, kw_only=True)
class NumberWords:
    """The words that numbers are read with. The templates name their parts in braces."""

    point: str
    first: str = ""
    """The word for the first of a month, in a language whose other days are plain numbers."""
    of: str = ""
    """The word between "millions" and a currency, if any."""
    months: str
    date: str
    hour: str
    time: str
    money: str
    abbreviations: Mapping[str, str]
    units: Mapping[str, str]


@dataclass(frozen=True)
class Vocabulary:
    """The contents of one language's file."""

    cues: frozenset[str]
    """Common words that are a sign of this language. None is common both in English and in another."""
    lookalikes: frozenset[str]
    """This language's words that are also cues of other languages."""
    request: str
    """The sentence that asks a chat model to answer in this language."""
    reading: NumberWords | None


@cache
def vocabularies() -> dict[str, Vocabulary]:
    """Returns each language's vocabulary, by its ISO 639 code."""

    def read(text: str) -> Vocabulary:
        entry = tomllib.loads(text)
        reading = NumberWords(**entry["reading"]) if "reading" in entry else None
        cues, lookalikes = (frozenset(entry.get(key, "").split()) for key in ("cues", "lookalikes"))
        return Vocabulary(cues, lookalikes, entry.get("request", ""), reading)

    return {path.stem: read(path.read_text("utf-8")) for path in sorted(RESOURCES.glob("languages/*.toml"))}
