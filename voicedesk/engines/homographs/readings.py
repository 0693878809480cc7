"""The homographs and their readings, from `resources/homographs/readings.toml`."""

import tomllib
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache
from typing import Any

from voicedesk.paths import RESOURCES

FOLDER = RESOURCES / "homographs"


class Part(IntEnum):
    """A part of speech. Adverbs count as adjectives."""

    NOUN = 0
    PLURAL = 1
    ADJECTIVE = 2
    VERB = 3
    THIRD_PERSON = 4
    PAST = 5
    PARTICIPLE = 6


_PARTS = {
    "noun": (Part.NOUN,),
    "singular": (Part.NOUN,),
    "name": (Part.NOUN, Part.ADJECTIVE),
    "adjective": (Part.ADJECTIVE,),
    "verb": (Part.VERB,),
    "past": (Part.PAST, Part.PARTICIPLE),
}
_PARTS_IN_S = {"noun": Part.PLURAL, "verb": Part.THIRD_PERSON}


@dataclass(frozen=True)
class Reading:
    """One pronunciation of a homograph, with the evidence for it."""

    lemma: str
    name: str
    parts: tuple[Part, ...]
    british: str
    american: str
    """The pronunciation in eSpeak NG's notation, as `british` is."""
    cues: frozenset[str]
    phrases: frozenset[str]
    needs: str
    """The word that must come next, if any."""

    @property
    def needs_capital(self) -> bool:
        return self.name == "name"


@cache
def homographs() -> dict[str, tuple[Reading, ...]]:
    """Returns the readings by lower-case written form. A form in -s may have only one, as "leads" has."""
    listed, derived = {}, {}
    for lemma, entries in tomllib.loads((FOLDER / "readings.toml").read_text("utf-8")).items():
        pairs = [_read(lemma, key, entry) for key, entry in entries.items()]
        inflected = tuple(reading for _, reading in pairs if reading.parts)
        if lemma.endswith(("es", "ds")):  # listed in its -s form, as "lives" is
            listed[lemma] = tuple(replace(plain, parts=in_s.parts) for plain, in_s in pairs)
            continue
        listed[lemma] = tuple(plain for plain, _ in pairs)
        if inflected:
            derived[lemma + ("es" if lemma.endswith(("s", "sh")) else "s")] = inflected
    return derived | listed


def _read(lemma: str, key: str, entry: str | dict[str, Any]) -> tuple[Reading, Reading]:
    """Parses an entry into its reading and that of its form in -s.

    The latter has no parts of speech if there is no such form.
    """
    fields = {"sound": entry} if isinstance(entry, str) else entry
    parts = fields.get("parts", key).split()
    british, _, american = fields["sound"].partition("|")
    plain = Reading(
        lemma,
        key.split()[0].replace("singular", "noun"),
        tuple(part for name in parts for part in _PARTS[name]),
        british,
        american or british,
        frozenset(fields.get("cues", "").split()),
        frozenset(phrase.strip() for phrase in fields.get("phrases", "").split(",") if phrase),
        fields.get("needs", ""),
    )
    parts_in_s = tuple(_PARTS_IN_S[name] for name in parts if name in _PARTS_IN_S)
    return plain, replace(
        plain, parts=parts_in_s, british=_with_s(plain.british), american=_with_s(plain.american)
    )


def _with_s(sound: str) -> str:
    if sound.endswith(("s", "z", "S", "Z")):
        return f"{sound}I#z"
    return sound + ("s" if sound.endswith(("p", "t", "k", "f", "T")) else "z")
