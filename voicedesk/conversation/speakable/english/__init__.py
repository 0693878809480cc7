"""How English is read aloud, and where its phrases may end."""

from voicedesk.conversation.speakable import signs
from voicedesk.conversation.speakable.english import (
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
from voicedesk.conversation.speakable.english.gaps import rate_gap
from voicedesk.conversation.speakable.english.symbols import SUFFIXES
from voicedesk.conversation.speakable.scanner import Grammar
from voicedesk.conversation.speakable.vocabulary import ENGLISH
from voicedesk.conversation.speakable.words import COMMON_RULES

__all__ = ["GRAMMAR", "SUFFIXES", "rate_gap"]

# The most particular come first: 2012-07-25 is a date before it is a code, a range or a number.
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
