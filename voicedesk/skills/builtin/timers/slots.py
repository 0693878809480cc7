"""The slots of the timers skill, apart from its targets and its reminders."""

import re
from dataclasses import replace
from typing import Annotated

from voicedesk.skills.builtin.timers.reminders import REMINDER, Reminder, linked
from voicedesk.skills.builtin.timers.targets import TARGET, Target, find_asked_about, find_target
from voicedesk.skills.skill import Slot, Span
from voicedesk.skills.slots.durations import DURATION, read_duration
from voicedesk.skills.slots.moments import MOMENT, Moment, find_moments, read_moment
from voicedesk.skills.slots.numbers import with_fractions
from voicedesk.skills.slots.spans import covered, find_spans
from voicedesk.skills.understanding.fillers import SMALL_WORDS
from voicedesk.skills.understanding.words import Words
from voicedesk.text.number_words import NUMBER

_NOT_A_NAME = (
    r"^(a|am|an|the|my|me|all|both|brand|to|for|of|on|in|at|and|new|up|i|no|you|it)\b|\b(a|an|the|my|for|of|on|in|and|is|do)$|\d"
    r"|^\W"
    r"|\b(timers?|alarms?|what|how|who|why|which|when|where|that|does|did|can|not|never|set|start|cancel|stop"
    r"|i|hold|change|move|make|reset|extend|the|my|delete|remove|clear|turn|disable|skip|pause|resume|check|show|read|next|last|tomorrow|today|tonight|half"
    r"|quarter|one|two|three|four|five|six|seven|eight|nine|ten|twenty|thirty|hundred|later|now|please|off)\b"
)
_NO_NAME = SMALL_WORDS | {"daily", "recurring", "repeating", "short", "another", "second", "same", "more"}
_LENGTHENS = (
    r"\b(?:add|more|extra|another|extend|longer|later|back|increase|further|on(?:to)?|plus|delay|give)\b"
)
_SHORTENS = r"\b(?:take|knock|cut|shorten|reduce|less|earlier|subtract|remove|shave)\b"


def _read_name(span: Span) -> str | None:
    is_time = read_duration(span.said) or find_moments(Words(span.said), span.world.now().date())
    is_unit = re.search(r"\b(minute|second|hour)s?\b", span.said)
    is_small = "," in span.written or set(span.said.split()) <= _NO_NAME
    return None if is_time or is_unit or is_small or re.search(_NOT_A_NAME, span.said) else span.written


def _find_name(span: Span) -> str | None:
    words = Words(span.written)
    for pattern in (
        r"\b(?:called|named|label+ed|(?:call|name|label) it|for (?:the|my)) ((?:\S+ ){1,3})",
        r"\b(?:an?|the|minute|hour|second) ((?:\S+ ){1,2})(?:timer|alarm) ",
    ):
        for found in re.finditer(pattern, words.said):
            first = words.index_at(found.start(1))
            furthest = min(
                [words.index_at(found.end(1)), *(each for each in words.clause_starts if each > first)]
            )
            names = (
                _read_name(Span(*words.between(first, last), span.world))
                for last in range(furthest, first, -1)
            )
            if name := next(filter(None, names), None):
                return name
    return None


def _read_minutes(span: Span) -> float | None:
    text = with_fractions(re.sub(r"^another | more$", "", span.said))
    return 60 * float(text) if re.fullmatch(NUMBER, text) and span.said not in ("a", "an") else None


def _read_length(span: Span) -> float | None:
    return read_duration(span.said) or _read_minutes(span)


def _find_extension(span: Span) -> float | None:
    found = find_spans(Words(span.written), lambda said, _: read_duration(said), 8)
    sign = -1 if re.search(_SHORTENS, span.said) else 1 if re.search(_LENGTHENS, span.said) else 0
    return sign * found[0].value if sign and len(found) == 1 else None


def _find_extended(span: Span) -> Target | None:
    words = Words(span.written)
    taken = covered(find_spans(words, lambda said, _: read_duration(said), 8))
    return find_target(
        replace(span, said=" ".join(words[index] for index in range(len(words)) if index not in taken))
    )


def _read_resuming(span: Span) -> Target | None:
    is_paused = span.said in ("carry on", "continue", "go on", "keep going", "resume", "unpause") and any(
        each.paused_at for each in span.world.store.entries("timer")
    )
    return Target("timer") if is_paused and span.world.dialogue.topic == "timers" else None


def _read_moved(span: Span) -> object:
    """Reads what is to be moved. "Set a timer for four to five minutes" names none that exists."""
    is_new = re.search(rf"\ban? {re.escape(span.said)}", span.world.said)
    return None if is_new else TARGET.read(span)


def _read_new_time(span: Span) -> str | None:
    """Reads a length or a time. Which it is depends on the entry that it is for."""
    return span.said if _read_length(span) or read_moment(span.said, span.world.now().date()) else None


def _revise_new_time(span: Span, earlier: str | None) -> str | None:
    both = _read_new_time(replace(span, said=f"{earlier} {span.said}")) if earlier else None
    return _read_new_time(span) and (
        both if both and not re.fullmatch(r"[\d :]+", with_fractions(both)) else span.said
    )


def _around_new_time(span: Span) -> tuple[str, str | None]:
    """Divides "move my alarm from 7 to 8" into what is moved, and the time after the last "to"."""
    words = Words(span.written)
    for found in reversed(find_moments(words, span.world.now().date())):
        said, before = words.between(found.first, found.last)[0], words.said[: words.starts[found.first]]
        if before.endswith("from ") and (both := re.fullmatch(r"(.+) to (.+)", said)):  # not 7 minutes to 8
            return before + both[1], both[2]
        if (
            re.search(r"\b(?:to|until|till|be|it) $", before)
            or "instead" in words.said[words.starts[found.last] :][:8]
        ):
            return before, said
    return span.said, None


Duration = Annotated[float, DURATION]
Length = Annotated[float, replace(DURATION, read=_read_length, hint="")]
Extension = Annotated[
    float, replace(DURATION, read=_read_length, hint="", find=_find_extension, question="By how long?")
]
When = Annotated[Moment, MOMENT]
Name = Annotated[
    str,
    Slot("What it is for, such as pasta", _read_name, 4, is_free=True, find=_find_name, carries_over=False),
]
Resuming = Annotated[Target, Slot("Words that resume a timer, if one is paused", _read_resuming, 3)]
Entries = Annotated[Target, TARGET]
AskedAbout = Annotated[Target, replace(TARGET, find=find_asked_about)]
Extended = Annotated[Target, replace(TARGET, find=_find_extended)]
Moved = Annotated[
    Target,
    replace(
        TARGET, read=_read_moved, find=lambda span: find_target(replace(span, said=_around_new_time(span)[0]))
    ),
]
NewTime = Annotated[
    str,
    Slot(
        "Its new time or length",
        _read_new_time,
        question="To what time?",
        revise=_revise_new_time,
        find=lambda span: _around_new_time(span)[1],
    ),
]
Request = Annotated[Reminder, REMINDER]
Task = Annotated[
    str,
    Slot(
        "What to be reminded of, such as: to call Ann", lambda span: linked(span.written), None, is_free=True
    ),
]
