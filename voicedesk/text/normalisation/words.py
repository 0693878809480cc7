"""Spoken words and the gaps between them, and the rules for both that hold in any language."""

from dataclasses import dataclass
from enum import IntEnum

from voicedesk.text.normalisation.scanner import Rule


class Gap(IntEnum):
    """How good a place the gap after a word is to end a phrase."""

    NEVER = 0
    POOR = 1
    PLAIN = 2
    WEAK_BOUNDARY = 3
    BOUNDARY = 4
    STRONG_BOUNDARY = 5
    CLAUSE = 6
    SENTENCE = 7


@dataclass
class Word:
    """A word to be spoken, and the offset in the written text up to which it has then been said."""

    text: str
    written_end: int
    joined: bool  # to the word before: both come from one written token
    pause: Gap | None = None  # set by the punctuation that follows


PAUSES = {
    **dict.fromkeys([",", ";", ":", "...", "、", "，", "；", "：", "،", "؛"], Gap.CLAUSE),
    **dict.fromkeys([".", "!", "?", "。", "！", "？", "؟", "।"], Gap.SENTENCE),
}

# Superscripts and subscripts, for a character class.
SUPERSCRIPTS = "⁰¹²³⁴-⁹⁺⁻⁼⁽⁾ⁿⁱˣʸᵃᵇᵏᵐᵗ"
SUBSCRIPTS = "₀-₎ₐ-ₒₕ-ₜᵢⱼ"

_LETTER = rf"[\pL\p{{Nd}}\p{{Nl}}--\d--[{SUPERSCRIPTS}{SUBSCRIPTS}]]"
_IN_WORD = rf"[\pL\pM\p{{Nd}}\p{{Nl}}\u200c\u200d--\d--[{SUPERSCRIPTS}{SUBSCRIPTS}]]"

# These come last in a language's grammar. Whatever they do not name is silent.
COMMON_RULES = (
    Rule(r"[ \[\]{}\"“”]+", "", eager=True),
    Rule(r"\n", ".", eager=True),
    # These settle a phrase without waiting for the next token. A dot or colon may be inside something.
    Rule(r"[,;?、，；：،؛。！？؟।]|(?<=\w\pL)!|(?<=\pL\pL):", eager=True),
    Rule(r"—", ",", eager=True),
    # A word too long for any language is cut, so that it fits in a phrase.
    Rule(rf"{_LETTER}(?:{_IN_WORD}|['’]{_LETTER}|-{_LETTER}(?!\.\pL)){{0,99}}+"),
    Rule(r"\.{2,40}|…", "..."),
    Rule(r"[.!:]"),
    Rule(r"–|-{2,3}(?![-\pL])|(?<=\w)--|(?<= )-(?= )", ","),
    Rule(r"(?<= )\(|\)(?<=\s\([^()]{1,120}\))(?= \w| [-+*/×÷=])", ","),
    Rule(".", ""),
)
