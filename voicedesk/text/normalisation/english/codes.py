"""Phone numbers, PINs and other codes, which are read digit by digit."""

import regex

from voicedesk.text.normalisation.english import spelling
from voicedesk.text.normalisation.scanner import Match, Rule, starting_with
from voicedesk.text.normalisation.signs.names import sign_names
from voicedesk.text.normalisation.vocabulary import ENGLISH

_GROUP = regex.compile(r"[0-9]+|[A-Z]+")
_END = r"(?!\w|[.,]\d)"
_CODE_CUE = (
    r"\W(?:ending in|ends in|PIN|[Pp]in|ZIP|[Zz]ip|[Cc]ode|[Ee]xtension|ext|ext\.|ID)(?: number)?(?: is|:)? "
)
_PHONE_CUE = r"\W(?:[Pp]hone|[Tt]elephone|[Tt]el|[Mm]obile|[Aa]ccount|[Rr]eference)(?: number)?(?: is|:|\.)? "
_DIAL_CUE = r"\W(?:[Cc]all|[Dd]ial|[Tt]ext)(?:ing)? "


def _groups(match: Match) -> str:
    def read(group: str) -> str:
        return "eight hundred" if group == "800" else spelling.digits(group) or group

    return ("plus " if match[0].startswith("+") else "") + ", ".join(map(read, _GROUP.findall(match[0])))


def _digits(match: Match) -> str:
    return spelling.digits(match[0])


def _keys(match: Match) -> str:
    return " ".join(spelling.digits(key) or sign_names(ENGLISH)[key] for key in match[0])


RULES = starting_with(
    r"[\d+(*#]",
    Rule(r"(?:[*#]{1,2}\d{1,20}+){1,6}+(?:#|(?<=\s\*\d{2,20}))(?<=[\s(][\d*#]{3,120})", _keys),
    Rule(r"\d{1,20}+(?=#)(?!#\d)", _digits),
    Rule(
        rf"(?:\+\d{{1,3}}[-. ]?|1[-. ])?(?:\(\d{{3}}\)[- ]?|\d{{3}}[-. ])\d{{3}}[-. ]\d{{4}}(?!-\d){_END}",
        _groups,
    ),
    Rule(rf"\+\d{{1,3}}(?:[- ]\(?\d{{1,8}}\)?){{2,6}}{_END}|\+\d{{8,15}}{_END}", _groups),
    Rule(rf"0\d{{2,4}}(?: \d{{3,6}}){{1,2}}{_END}|\d{{4}}(?: \d{{4}}){{3}}{_END}", _groups),
    Rule(rf"1-8\d\d(?:-[A-Z\d]{{1,10}}){{1,4}}{_END}", _groups),
    Rule(rf"\d{{1,8}}(?:-\d{{1,8}}){{2,8}}{_END}", _groups),
    Rule(rf"(?!\d\d0-\d{{3}}0)\d{{3}}-\d{{4}}{_END}|\d{{5}}-\d{{4}}{_END}", _groups),  # 500-1000 is a range
    Rule(
        rf"\d{{1,3}}(?:\.\d{{1,3}}){{3}}{_END}",
        lambda match: " dot ".join(map(spelling.digits, match[0].split("."))),
    ),
    Rule(rf"(?<={_CODE_CUE}|{_DIAL_CUE}|{_PHONE_CUE})\d{{2,3}}(?: (?!000)\d{{3}}){{1,3}}{_END}", _groups),
    Rule(rf"(?<={_CODE_CUE})\d{{3,9}}{_END}", _digits),
    Rule(rf"(?<={_DIAL_CUE})(?:\d11|112|999|988){_END}", _digits),
    Rule(rf"(?<=\pL, [A-Z]{{2}} )\d{{5}}{_END}", _digits),  # a postal code after its state
)
