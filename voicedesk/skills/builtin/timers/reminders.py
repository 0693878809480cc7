"""Dividing a request for a reminder into its time and its message, before reading either."""

import re
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import pairwise

from voicedesk.skills.skill import Slot, Span
from voicedesk.skills.slots.dates import ANY_DAY, MONTHS
from voicedesk.skills.slots.durations import read_duration
from voicedesk.skills.slots.moments import Moment, find_moments, joined_moments, revise_moment
from voicedesk.skills.slots.spans import Found
from voicedesk.skills.slots.text import amended, swap_in
from voicedesk.skills.store import Entry
from voicedesk.skills.understanding.mood import is_a_value, opens_with_a_verb
from voicedesk.skills.understanding.words import Words

_SET = (
    r"(?:set|set up|create|make|add|put in|put|schedule|do|give me|send me|leave me|need|want|like|have|get)"
)
_CUE = (
    r"(?:(?:remind|nudge|ping|alert|prompt) (?:me|us)|give me a (?:nudge|shout)|do not let me forget"
    r"|make sure i (?:remember|do not forget)"
    r"|(?:remember|do not forget)(?= to (?!remind|set))|(?:tell|nag) me(?= to )"
    r"|(?:i (?:need|want|would like) to |can i )be reminded"
    rf"|(?P<noun>(?:(?:i|i would|can i) )?(?:{_SET} (?:me )?)?(?:an?|another|a new|new)? ?"
    r"(?P<how>daily |weekly |monthly |yearly |annual |recurring |repeating )?reminder(?: for me)?))"
)
_OPENING = re.compile(rf"{_CUE} ")
_ANYWHERE = re.compile(rf"\b(?:{_CUE}|rem[ia]nd(?:ed)?|reminding|(?:notify|buzz|warn) me|to remember) ")
_LINK = r"(?:to|about|that|of|not to)"
_NOT_A_TASK = re.compile(
    r"(?:(?:of|about|again) )?(?:the (?:capital|name|word|meaning)|what|who|how|why|which|where|whether|if"
    r"|again|when (?!i\b|we\b))\b"
)
_NO_TASK = re.compile(
    rf"(?:(?:{_LINK}|for|me|it|this|that|do|something|later|please|set|up|a|thanks|then|hours) ?)*"
)
# After these, a time is part of the message: "book a taxi for 8 pm".
_OWNS_THE_TIME = frozenset(["for", "to", "from", "until", "till", "of", "about", "before", "after", "since"])
_STATES_THE_TIME = frozenset(
    ["is", "are", "starts", "start", "closes", "opens", "ends", "leaves", "due", "be"]
)
_MAX_CHARACTERS_BEFORE_A_CUE = 300
_UNREAD_DATE = re.compile(
    rf"(?i)\bon (?:the )?(?:\d\d?[/.]\d[\d/.]*|\d\d?\w* (?:of )?(?:{'|'.join(MONTHS)})"
    rf"|(?:{'|'.join(MONTHS)}) \d\d?)"
)
_UNREAD_HOUR = re.compile(r"(?i)(?<=^about )(?:after|before|during) (?:my |the )?\w+")
_END_OF_A_REPEAT = re.compile(
    rf"(?i)\b(?:until|till) (?:the )?\w*(?:{ANY_DAY})|\b(?:for|the next) \S+ (?:day|week|month)s?\b"
)
_LEAD_TIME = re.compile(r"(.+?) (?:before|ahead of|prior to) ")


@dataclass(frozen=True)
class Reminder:
    when: Moment | None = None
    task: str = ""
    """The message, with the word that links it to "remind me", as in "to call Ann"."""

    @property
    def unread_time(self) -> str:
        """The words that tell when to remind but were left in the message, such as "on 31 April", or ""."""
        if self.when and self.when.recurrence:
            found = _END_OF_A_REPEAT.search(self.task)
        else:
            is_dated = self.when and (self.when.day or self.when.delay_s)
            found = None if is_dated else _UNREAD_DATE.search(self.task)
            found = found or (None if self.when and self.when.times else _UNREAD_HOUR.search(self.task))
        return found[0] if found else ""


def split_reminder(words: Words, cue: re.Match[str], today: date) -> Reminder | None:
    """Returns the time and the message around a cue such as "remind me". None if it asks for several."""
    start, end = words.index_at(cue.start()), words.index_at(cue.end())
    moments = [each for each in find_moments(words, today) if _is_marked(words, each)]
    timing = [each for each in moments if each.last <= start and _adjoins(each, moments, start)]
    while leading := next(
        (
            each
            for each in moments
            if each.first == end + (words.said.startswith("for ", words.starts[end]) and each.first != end)
        ),
        None,
    ):
        if words[leading.last - 1].endswith("'s"):  # "tomorrow's meeting"
            break
        timing, end = [*timing, leading], leading.last
    inside = [each for each in moments if each.first >= end]
    is_joined = any(each.first and words[each.first - 1] == "and" for each in inside) or any(
        " and to " in words.said[words.starts[one.last] - 1 : words.starts[other.first]]
        for one, other in pairwise(inside)
    )
    if is_joined and len(timing + inside) > 1:
        return None
    removed = _belonging(words, inside, timing, is_noun=bool(cue["noun"]), first=end)
    when = joined_moments([each.value for each in timing + removed])
    task = _message(words, end, [each for each in removed if not _is_stated(words, each, end)])
    if not when and not timing:  # "Make one for Friday to remind me to pay"
        when = joined_moments(
            [
                each.value
                for each in moments
                if each.last <= start and words[each.first] in ("for", "at", "on", "every")
            ]
        )
    if not task and start:  # "I must water the plants at five, so remind me"
        before = [each for each in moments if each.last <= start]
        when = when or joined_moments([each.value for each in before])
        task = _message_before(words, start, before)
    if when and not when.day and not when.recurrence and when.delay_s is None:
        when = _with_day_of_message(words, when, [each for each in inside if each not in removed])
    if cue["how"] and (how := find_moments(Words(cue["how"]), today)):
        when = how[0].value.joined(when or Moment())
    if when and not timing and (lead := _LEAD_TIME.match(words.said, words.starts[end])):
        return _ahead_of(when, lead[1], words, lead.end(), today)
    return Reminder(when, task)


def _is_marked(words: Words, found: Found[Moment]) -> bool:
    """Whether the words are surely a time, as "at five" is, and "five" and "the first" are not."""
    said = words.between(found.first, found.last)[0]
    is_ordinal = re.fullmatch(r"(?:for )?(?:the )?(?:first|second|third|\d+(?:st|nd|rd|th))", said)
    is_only_number = found.value.is_bare and not (
        found.value.day or found.value.recurrence or found.value.part
    )
    follows_cue = said.startswith("for ") and found.first and words[found.first - 1] == "reminder"
    return bool(follows_cue) or not (is_only_number or is_ordinal)


def _adjoins(found: Found[Moment], moments: list[Found[Moment]], start: int) -> bool:
    """Whether a time opens the request, as in "At five, could you remind me"."""
    return found.first <= 1 or any(other.last == found.first and other.first <= 1 for other in moments)


def _belonging(
    words: Words, inside: list[Found[Moment]], timing: list[Found[Moment]], *, is_noun: bool, first: int
) -> list[Found[Moment]]:
    """Returns the times within the message that say when to remind. The others are part of the message."""
    chosen: list[Found[Moment]] = []
    for found in reversed(inside):
        opener, before = words[found.first], words[found.first - 1]
        is_last = found.last >= len(words) - 2 and _NO_TASK.fullmatch(words.said[words.starts[found.last] :])
        is_owned = before in _OWNS_THE_TIME or (opener == "for" and not (is_noun and not timing and is_last))
        is_adverb = opener in (
            "at",
            "on",
            "in",
            "by",
            "every",
            "each",
            "tomorrow",
            "tonight",
            "today",
            "this",
            "next",
        )
        if (
            is_owned
            or words[found.last - 1].endswith("'s")
            or not (is_last or is_adverb or (chosen and chosen[-1].first == found.last))
        ):
            continue
        if timing and _is_stated(words, found, first):
            continue
        if all(found.value.complements(other.value) for other in timing + chosen):
            chosen.append(found)
    return chosen[::-1]


def _is_stated(words: Words, found: Found[Moment], first: int) -> bool:
    """Whether the message tells of the time, as in "that the meeting is at three", and so keeps it."""
    return words[found.first - 1] in _STATES_THE_TIME or words.said.startswith(
        "is ", words.starts[found.last]
    )


def _with_day_of_message(words: Words, when: Moment, inside: list[Found[Moment]]) -> Moment:
    """Takes the day from "about tomorrow's meeting at ten", where the time comes after it."""
    days = [
        each.value for each in inside if words[each.first] == "tomorrow's" or words[each.first - 1] == "about"
    ]
    is_before_time = (
        inside and inside[-1].last < len(words) - 1 and re.search(r"\bat \S+( \S+)? $", words.said)
    )
    return days[0].joined(when) if days and is_before_time and days[0].complements(when) else when


def _ahead_of(when: Moment, lead: str, words: Words, position: int, today: date) -> Reminder:
    """Reads "ten minutes before the meeting at three". Without one clear time, that is asked for."""
    task, lead_s = f"about {words.verbatim(words.index_at(position))}", read_duration(lead)
    if not (lead_s and when.times and lead_s < 6 * 3_600):
        return Reminder(None, task)
    times = sorted((datetime.combine(today, each) - timedelta(seconds=lead_s)).time() for each in when.times)
    return Reminder(replace(when, times=tuple(times)), task)


def _message(words: Words, first: int, removed: list[Found[Moment]]) -> str:
    edges = [first, *(edge for each in removed for edge in (each.first, each.last)), len(words)]
    runs = [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]
    runs = [
        run for index, run in enumerate(runs) if not (index and _NO_TASK.fullmatch(words.between(*run)[0]))
    ]
    if not runs or _NO_TASK.fullmatch(" ".join(words.between(*run)[0] for run in runs)):
        return ""
    return linked(" ".join(words.verbatim(*run) for run in runs))


def _message_before(words: Words, start: int, moments: list[Found[Moment]]) -> str:
    opening = re.match(
        r".*?\b(?:i|we) (?:must ?n[o']?t forget|have got|have|need|must|want|got|ought)( to)? ",
        words.said[: words.starts[start]],
    )
    if not opening or (first := words.index_at(opening.end())) >= start:
        return ""
    last = min([start, *(each.first for each in moments if each.first > first)])
    while last > first and words[last - 1] in (
        "so",
        "and",
        "please",
        "you",
        "can",
        "could",
        "would",
        "will",
        "be",
    ):
        last -= 1
    text = words.verbatim(first, last) if last > first else ""
    if text.lower().startswith("be reminded "):
        return linked(text.split(" ", 2)[2])
    return text and (f"to {text}" if opening[1] else linked(text))


def linked(text: str) -> str:
    """Returns a message with the word that joins it to "remind me"."""
    text = re.sub(r"(?i)^(?:for|called|saying|[io]n (?:the|my) calendar(?: for)?) ", "", text)
    if re.match(rf"(?i){_LINK} ", text):
        return text[0].lower() + text[1:]
    if re.match(r"(?i)(?:i|we|it|there)\b", text):
        return f"that {text}"
    return f"to {text[0].lower()}{text[1:]}" if opens_with_a_verb(text) else f"about {text}"


def _read(span: Span) -> Reminder | None:
    words, today = Words(span.written), span.world.now().date()
    opening = next((each for each in find_moments(words, today)[:1] if not each.first), None)
    cue = _OPENING.match(words.said, words.starts[opening.last] if opening else 0)
    if (
        not cue
        or _NOT_A_TASK.match(words.said, cue.end())
        or (cue[0] == "reminder " and cue.end() == len(words.said))
    ):
        return None
    reminder = split_reminder(words, cue, today)
    is_for_a_timer = reminder and not reminder.task and re.match("ping|alert|nudge|give", cue[0])
    has_another_cue = reminder and not reminder.when and re.search(r"\bremind", words.said[cue.end() :])
    if is_for_a_timer or has_another_cue:
        return None
    if reminder and not reminder.task:  # "I must feed the cat, remind me at five"
        named = [each for each in span.world.dialogue.focus if isinstance(each, Entry) and each.text]
        if len(named) == 1 and re.search(r"\b(?:about|of|do) (?:it|that)\b", span.said):
            return replace(reminder, task=linked(named[0].text))
        whole = Words(span.world.request[:_MAX_CHARACTERS_BEFORE_A_CUE])
        start = whole.index_at(max(whole.said.find(words.said), 0))
        return replace(reminder, task=_message_before(whole, start, find_moments(whole, today)))
    return reminder


def _find(span: Span) -> Reminder | None:
    words = Words(span.written)
    cues = list(_ANYWHERE.finditer(words.said))
    found = (split_reminder(words, cue, span.world.now().date()) for cue in reversed(cues))
    reminders = [each for each in found if each]
    when = next((each.when for each in reminders if each.when), None)
    return Reminder(when, next((each.task for each in reminders if each.task), ""))


def _revise(span: Span, earlier: Reminder | None) -> Reminder | None:
    """Reads a new time, a new message or both. What is not given stays."""
    earlier = earlier or Reminder()
    if when := revise_moment(span, earlier.when):
        return replace(earlier, when=when)
    is_timed = f" at {span.said}" in f" {span.world.said}"  # the caller passed over "at"
    words = Words(f"remind me {'at ' * is_timed}{span.written}")
    cue = _OPENING.match(words.said)
    assert cue
    new = split_reminder(words, cue, span.world.now().date())
    is_linked, last = (
        re.search(rf"\b{_LINK} ", span.said) or (new and new.task.startswith("to ")),
        span.world.dialogue.last,
    )
    if (
        not new
        or not new.task
        or span.written.endswith("?")
        or not (is_a_value(span.said) or not earlier.task)
    ):
        return None
    when = earlier.when.revised(new.when) if earlier.when and new.when else new.when or earlier.when
    if (earlier.task and not (is_linked or opens_with_a_verb(span.written))) or swap_in(span.written):
        task = amended(earlier.task, span.written) if last and last.effect else None
        return replace(earlier, task=task) if task and task != span.written else None
    return Reminder(when, new.task) if new.when or earlier.when or not earlier.task else None


REMINDER = Slot(
    "A whole request for a reminder",
    _read,
    most_words=None,
    is_free=True,
    hint=r"remind|nudge|ping|alert|prompt|forget|remember|(tell|nag) me to",
    revise=_revise,
    find=_find,
    is_verbatim=True,
)
