"""Kokoro's speakers, and the phonemes of their languages.

A name such as "af_heart" begins with a letter for the accent, and "f" or "m" for a woman or a man.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from voicedesk.engines.espeak.phonemes import untied
from voicedesk.errors import VoicedeskError

# Kokoro was trained on the notation of its makers' misaki, with one symbol for a diphthong or an affricate.
_ANY = {"a^ɪ": "I", "a^ʊ": "W", "e^ɪ": "A", "o^ʊ": "O", "ə^ʊ": "Q", "ɔ^ɪ": "Y", "d^ʒ": "ʤ", "t^ʃ": "ʧ"}
_ROMANCE = _ANY | {"d^z": "ʣ", "t^s": "ʦ", "s^s": "S", "-": ""}
_ENGLISH = _ANY | {
    "ə^l": "ᵊl", "n\u0329": "ᵊn", "ɚ": "əɹ", "ɚɹ": "əɹ", "ɐ": "ə", "e": "A", "o": "ɔ", "ɾ": "T", "ʔ": "t",
    "r": "ɹ", "x": "k", "ç": "k", "ɬ": "l", "ʲ": "", "\u0303": "",
}  # fmt: skip
_AMERICAN = _ENGLISH | {"ɜː": "ɜɹ", "ɜːɹ": "ɜɹ", "ɹɹ": "ɹ", "ː": ""}
_BRITISH = _ENGLISH | {"e^ə": "ɛː", "i^ə": "ɪə"}
_PRONOUN_I = re.compile(r"(?<!\S)I(?=[dlmv]?(?!\S))")  # with no stress mark, Kokoro swallows it


@dataclass(frozen=True)
class Accent:
    """A language as some of the speakers pronounce it."""

    language: str
    espeak_voice: str
    symbols: Mapping[str, str]
    """Kokoro's symbols, where they differ from eSpeak's."""

    def notation(self, ipa: str) -> str:
        """Rewrites eSpeak's tied IPA in Kokoro's symbols."""
        longest_first = sorted(self.symbols, key=len, reverse=True)
        pattern = "|".join(map(re.escape, longest_first))
        written = untied(re.sub(pattern, lambda found: self.symbols[found[0]], ipa))
        return _PRONOUN_I.sub("ˌI", written) if self.language == "en" else written


_ACCENTS = {
    "a": Accent("en", "en-us", _AMERICAN),
    "b": Accent("en", "en", _BRITISH),
    "e": Accent("es", "es", _ROMANCE),
    "f": Accent("fr", "fr", _ROMANCE),
    "i": Accent("it", "it", _ROMANCE),
    "p": Accent("pt", "pt-br", _ROMANCE),
}


def accent_of(speaker: str) -> Accent:
    return _ACCENTS[speaker[0]]


def choose_speaker(speakers: Sequence[str], wanted: str, language: str) -> str:
    """Returns the wanted speaker, or for a language that is not theirs the first of the same sex who has it.

    Either may be empty. The first of the `speakers` is the default.
    """
    wanted = wanted.lower() or speakers[0]
    if wanted not in speakers:
        raise VoicedeskError(f"Kokoro has no speaker {wanted!r}. Choose from {', '.join(speakers)}.")
    code = re.split("[-_]", language.lower())[0] or accent_of(wanted).language
    if not (able := [each for each in speakers if accent_of(each).language == code]):
        known = dict.fromkeys(accent_of(each).language for each in speakers)
        raise VoicedeskError(f"Kokoro does not speak {language!r}. Choose from {', '.join(known)}.")
    return min(able, key=lambda each: (each != wanted, each[1] != wanted[1]))
