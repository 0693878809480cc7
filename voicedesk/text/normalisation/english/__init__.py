"""English text normalisation, and where its phrases may end."""

from voicedesk.text.normalisation import signs
from voicedesk.text.normalisation.english import (
    abbreviations,
    codes,
    dates,
    labels,
    money,
    names,
    numbers,
    spelling,
    symbols,
    times,
    units,
    web,
)
from voicedesk.text.normalisation.english.gaps import score_gap
from voicedesk.text.normalisation.english.symbols import SUFFIXES
from voicedesk.text.normalisation.scanner import Grammar
from voicedesk.text.normalisation.vocabulary import ENGLISH
from voicedesk.text.normalisation.words import COMMON_RULES

__all__ = ["GRAMMAR", "SUFFIXES", "score_gap"]

# The most specific come first: 2012-07-25 is a date before it is a code, a range or a number.
GRAMMAR = Grammar(
    *web.RULES,
    *times.RULES,
    *dates.RULES,
    *money.RULES,
    *codes.RULES,
    *names.RULES,
    *labels.RULES,
    *units.RULES,
    *numbers.RULES,
    *abbreviations.RULES,
    *symbols.RULES,
    *signs.rules(ENGLISH, spelling.cardinal),
    symbols.SLASH,
    *COMMON_RULES,
)
