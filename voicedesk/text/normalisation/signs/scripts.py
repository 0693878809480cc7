"""Powers, charges, footnote numbers and subscripts."""

import unicodedata
from collections.abc import Callable

import regex

from voicedesk.text.normalisation.scanner import Match, Rule
from voicedesk.text.normalisation.signs.names import Names
from voicedesk.text.normalisation.words import SUBSCRIPTS, SUPERSCRIPTS

_PIECE = regex.compile(r"[0-9]+|[^()]")
_SHORT_POWERS = {"2": "squared", "3": "cubed"}


def rules(names: Names, cardinal: Callable[[int], str]) -> tuple[Rule, ...]:
    def plain(written: str) -> str:
        pieces = _PIECE.findall(unicodedata.normalize("NFKC", written).replace("-", "−"))
        return " ".join(
            cardinal(int(piece)) if piece.isdigit() else piece if piece.isalpha() else names[piece]
            for piece in pieces
        )

    def power(match: Match) -> str:
        short = _SHORT_POWERS.get(unicodedata.normalize("NFKC", match["exponent"]))
        return names[short] if short else f"{names['power']} {plain(match['exponent'])}"

    superscript = f"[{SUPERSCRIPTS}]{{1,9}}+"
    return (
        # A charge, an isotope's mass or an index.
        Rule(
            rf"{superscript}(?<=[⁺⁻])|(?<=\s){superscript}|[{SUBSCRIPTS}]{{1,9}}",
            lambda match: plain(match[0]),
        ),
        Rule(
            rf"(?<=\pL[.,;:!?”]){superscript}|(?<=\p{{Ll}}{{4}})(?![²³⁻ⁿ]){superscript}",
            lambda match: f"{names['footnote']} {plain(match[0])}",
        ),
        Rule(
            rf"(?:\^|\*\*(?<=[\w)] ?..)) ?(?P<exponent>-?\d{{1,9}})(?![.,]?\d)|(?P<exponent>{superscript})"
            r"|\^\{(?P<exponent>-?\d{1,9})\}",
            power,
        ),
        Rule(
            r"\^(?<=[\w)].)(?=[-\w({])|\^(?<=[\w)] .)(?= [-\d(]| \pL(?!\w))|\*\*(?<=[\w)]..)(?=[\w(])",
            names["power"],
        ),
    )
