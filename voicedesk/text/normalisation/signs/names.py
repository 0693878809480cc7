"""What signs are called, from `resources/signs.toml` or else from Unicode."""

import tomllib
import unicodedata
from functools import cache

import regex

from voicedesk.paths import RESOURCES

_TABLE = tomllib.loads((RESOURCES / "signs.toml").read_text("utf-8"))
_ALWAYS = {sign: names for signs, names in _TABLE["always"].items() for sign in signs.split()}
_FILLER = regex.compile(r" (?:sign|operator|symbol)\b|\bn-ary ")

LONG_SIGNS = [sign for sign in _ALWAYS if len(sign) > 1]
NAMED_SIGNS = "".join(regex.escape(sign) for sign in _ALWAYS if len(sign) == 1)
"""Every single character that always has a name, escaped for use in a character class."""
# Signs in ASCII have other uses, and the shapes and the pieces of tall brackets are drawings.
ANY_SIGN = (
    rf"[{NAMED_SIGNS}[\p{{Sm}}\p{{Sc}}\p{{InArrows}}"
    r"--\p{ASCII}--\p{InGeometricShapes}--\p{InMiscellaneousTechnical}--\p{Cn}]]"
)


class Names(dict[str, str]):
    """One language's names, by sign or by the key of a word. Any other sign gets its Unicode name."""

    def __missing__(self, sign: str) -> str:
        return _FILLER.sub("", unicodedata.name(sign, "").lower())


@cache
def sign_names(language: str) -> Names:
    column = _TABLE["languages"].index(language)
    return Names({key: names[column] for key, names in (_ALWAYS | _TABLE["words"]).items()})
