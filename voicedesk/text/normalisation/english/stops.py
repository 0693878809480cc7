"""Patterns that consume an abbreviation's dot, unless it also ends the sentence."""

from voicedesk.text.normalisation.scanner import any_of

_OPENERS = (
    "A An The This That These Those There Here It Its I You Your He His She Her We Our They Their My "
    "And But Or So Yet If As When While What Where Which Who Why How Then Now Also However Please Let "
    "In On At For From To With By After Before Is Are Was Do Does Did Don Can Could Would Should Have "
    "Be See Take Turn Go Call Bring Just Not No Yes Some Many Most All Each Both One Thanks Today"
)
_CLOSERS = r"[\"'”’)\]]{0,3}+"
_LINE_ENDS = r" {0,8}+(?![^\n])"

OPENER = rf"{any_of(_OPENERS.split())}(?![\w.])"
NAME = rf"(?!{OPENER})\p{{Lu}}"

# For abbreviations that seldom come before a name: any capital or number starts a sentence.
DOT = rf"(?:\.(?!{_CLOSERS}(?:{_LINE_ENDS}| {{1,2}}[\"“]?[\p{{Lu}}\d])))?"
# For those that often do, as in "the U.S. Army": only a usual first word does.
DOT_BEFORE_NAME = rf"(?:\.(?!{_CLOSERS}(?:{_LINE_ENDS}| {{1,2}}{OPENER})))?"
# The last dot of "p.m." may be its own, but the one after "pm" is a full stop.
DOT_OF_INITIALS = rf"(?:(?<=\.\pL){DOT_BEFORE_NAME})?"
