"""Parsing and saying durations."""

import re

from voicedesk.skills.skill import Slot, Span
from voicedesk.skills.slots.numbers import with_fractions
from voicedesk.skills.wording import counted, listed
from voicedesk.text.number_words import NUMBER

_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
_SHORT = {"hr": "hour", "h": "hour", "min": "minute", "m": "minute", "sec": "second", "s": "second"}
_PART = re.compile(rf"({NUMBER}) ({'|'.join([*_SECONDS, *_SHORT])})s?\b ?(?:and )?")


def read_duration(said: str) -> float | None:
    """Parses a duration into seconds, or returns None."""
    said = re.sub(r"^(?:let us say|say|around|roughly) |'s?$", "", said)
    said = re.sub(r"^another (?=[hm]\w+$)", "a ", said)
    said = re.sub(r"^(?:another|an extra|an additional|a further|about) |\b(?:more|extra) | more$", "", said)
    text = re.sub(r"\ban? (?=[a-z])", "1 ", with_fractions(re.sub(r"^(?=(?:hour|minute)\b)", "1 ", said)))
    total, unit_s, position = 0.0, 0, 0
    while part := _PART.match(text, position):
        unit_s = _SECONDS[_SHORT.get(part[2], part[2])]
        total, position = total + float(part[1]) * unit_s, part.end()
    rest = text[position:]
    if not unit_s or text.endswith(" and"):
        return None
    if re.fullmatch(r"0\.\d+", rest):  # an hour and a half
        return total + float(rest) * unit_s
    if re.fullmatch(r"[1-5]\d", rest) and unit_s in (60, 3_600):  # one hour thirty
        return total + int(rest) * unit_s / 60
    return None if rest else total


def say_duration(seconds: float) -> str:
    left, parts = round(seconds), []
    for unit, size in list(_SECONDS.items())[1:]:
        count, left = divmod(left, size)
        if count:
            parts.append(counted(count, unit))
    return listed(parts) or "0 seconds"


def revise_duration(span: Span, earlier_s: float | None) -> float | None:
    """Reads a duration, or a bare number in the unit that the earlier one suggests."""
    if not re.fullmatch(NUMBER, text := with_fractions(span.said)) or span.said in ("a", "an"):
        return read_duration(span.said)
    number, earlier_s = float(text), earlier_s or 0
    if earlier_s >= 3_600 and number <= (4 if earlier_s % 3_600 else 12):
        return 3_600 * number
    return number if 0 < earlier_s < 60 or (earlier_s % 60 and number > 15) else 60 * number


DURATION = Slot(
    "A length of time, such as 1 hour 30 minutes",
    lambda span: read_duration(span.said),
    hint=r"\d|week|day|hour|hr|min|sec",
    question="For how long?",
    revise=revise_duration,
)
