"""The slots of the timers skill."""

import re
from typing import Annotated

from voicedesk.skills.skill import Slot, Span, choice, free_text
from voicedesk.skills.slots.durations import DURATION, read_duration
from voicedesk.skills.slots.moments import read_moment
from voicedesk.skills.slots.numbers import NUMBER, in_digits
from voicedesk.skills.store import RINGING, Entry, Kind
from voicedesk.skills.understanding.fillers import SMALL_WORDS
from voicedesk.skills.wording import resembles

_NOT_A_NAME = (
    r"^(a|an|the|my|me|all|to|for|of|on|in|at|and|new|up|i|no)\b|\b(a|an|the|my|for|of|on|in|and|is|do)$|\d"
    r"|^\W"
    r"|\b(timers?|alarms?|what|how|who|why|which|when|where|that|does|did|can|not|never|set|start|cancel|stop"
    r"|delete|tomorrow|today|tonight|half|quarter|one|two|three|four|five|six|seven|eight|nine|ten|twenty"
    r"|thirty|hundred)\b"
)
_NOT_A_SELECTOR = (
    r"^(a|an|the|my|all|every|me|you|it|now|any|of|for|on|up|to|that|this)\b(?! \w+ing)"
    r"|\b(timer|alarm|remind)"
)
_JUST_SET = r"(?i)\b(timer|alarm) set\b|^I'll remind"
QUESTION_WORDS = r"^(what|who|how|why|which|where|when|whether|if|again|of (what|how))\b"


def _read_minutes(span: Span) -> float | None:
    return 60 * float(text) if re.fullmatch(NUMBER, text := in_digits(span.said)) else None


def _read_task(span: Span) -> str | None:
    if re.search(rf"{QUESTION_WORDS}|^(to|about|that|of)$", span.said):
        return None
    has_link = re.match(r"(to|about|that|of|not to) ", span.said)
    return (
        span.written
        if has_link
        else f"{'that' if re.match('(i|we|it) ', span.said) else 'about'} {span.written}"
    )


def _read_name(span: Span) -> str | None:
    is_time = read_duration(span.said) or re.search(
        r"\b(minute|second|hour)s?\b.|. (minute|second|hour)", span.said
    )
    is_small = set(span.said.split()) <= SMALL_WORDS | {"daily", "recurring", "repeating", "short", "another"}
    return None if is_time or is_small or re.search(_NOT_A_NAME, span.said) else span.written


def read_running_timer(span: Span) -> str | None:
    timers = span.world.store.entries("timer")
    return span.written if any(resembles(span.said, timer.text) for timer in timers) else None


def _read_day(span: Span) -> str | None:
    return span.said if (when := read_moment(span.said, span.world.now().date())) and when.day else None


def _read_just_set(span: Span) -> Entry | None:
    if span.said in ("it", "that") and re.search(_JUST_SET, "".join(span.world.earlier[-1:])):
        return next(reversed(span.world.store.entries(*RINGING)), None)
    return None


JustSet = Annotated[Entry, Slot("What was set in the last turn", _read_just_set, most_words=1)]
Day = Annotated[str, Slot("A day", _read_day, most_words=4)]
Duration = Annotated[float, DURATION]
Minutes = Annotated[float, Slot("Minutes", _read_minutes)]
Name = Annotated[str, Slot("What it is for, such as pasta", _read_name, most_words=4, is_free=True)]
Which = Annotated[str, free_text("Its name, length or time", 8, unless=_NOT_A_SELECTOR)]
Task = Annotated[str, Slot("What to be reminded of, such as: to call Ann", _read_task, None, is_free=True)]
AnyKind = Annotated[
    Kind,
    choice(
        "Which kind",
        timer="timers|count ?downs?",
        alarm="alarms|alarm clock",
        reminder="reminders|remind me (about|of)",
    ),
]
