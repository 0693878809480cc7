"""Reading a slot whose words may refer to something earlier, as "it" and "the second" do."""

import re
from datetime import date, datetime

from voicedesk.errors import VoicedeskError
from voicedesk.skills.dialogue import PRONOUN, position_in
from voicedesk.skills.skill import Action, Span, World
from voicedesk.skills.slots.dates import WEEKDAY
from voicedesk.skills.slots.moments import say_time
from voicedesk.skills.slots.spans import find_spans
from voicedesk.skills.slots.zones import find_place
from voicedesk.skills.store import Entry
from voicedesk.skills.understanding.mood import is_question
from voicedesk.skills.understanding.words import Words, plain

_PRONOUN = re.compile(f"{PRONOUN}|him|her")
_THERE = re.compile(
    (
        r"(?<!\bis )(?<!\bare )(?<!\bout )(?<!\bwill )(?<!\bhi )(?<!\bon )(?<!\bin )\b(?:over )?there\b(?!'"
        r"| (?:is|are|be)\b)"
    ),
    re.I,
)
_THEN = re.compile(
    r"(?:(?<=remind me)|(?<=reminder)|(?<=alarm)|(?<=wake me)|(?<=weather)|(?<=be like)|(?<=weather like))"
    r" (?:for |at |on )?(?:then|that (?:time|day))\b",
    re.IGNORECASE,
)

_CLOCK = (
    r"(?:\d\d?(?:[:.]\d\d)?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|noon)"
    r"(?: ?[ap]\.?m\b\.?| o'clock| thirty)?"
)
_TWO_TIMES = re.compile(
    rf"(?i)(.{{0,40}}\b(?:remind|alarms?|wake)\b.{{0,80}}?\b(?:at|for) {_CLOCK}) and (?:at )?({_CLOCK})"
    r"( (?:to|about|on|every|each|tomorrow|today|tonight|daily|in the|next|this)\b.{0,200}?)[.?!]?"
)
_SEVERAL_DAYS = re.compile(
    rf"(?i)(.{{0,40}}\b(?:remind|alarms?|wake)\b.{{0,80}}? (?:on|for) (?:{WEEKDAY}))"
    rf"((?:,? (?:{WEEKDAY}))*,? and (?:{WEEKDAY}))( (?:at|to|about) .{{0,200}}?|)[.?!]?"
)


def read_slot(action: Action, name: str, span: Span) -> object:
    """Returns the value that a span gives to one of an action's slots, or None."""
    slot = action.slots[name]
    try:
        value = slot.read(span)
        takes_any_words = slot.is_free and value == span.written
        if (value is None or takes_any_words) and (referent := _referent(action, name, span)) is not None:
            return referent
    except VoicedeskError:  # a store that cannot be read must not stop other questions
        return None
    return value


def with_place_and_time(request: str, world: World) -> str:
    """Returns the request with "there" and "then" replaced by the place and the time last spoken of."""
    if _THERE.search(request) and is_question(request[request.rfind(",") + 1 :].strip()):
        named = find_spans(
            Words(world.request[:300]),
            lambda said, written: find_place(said) if written[0].isupper() else None,
            4,
        )
        places = [
            *(each.value for each in named),
            *(frame.values.get("place") for frame in world.dialogue.recent),
        ]
        if place := next((each for each in places if each and str(each)), None):
            request = _THERE.sub(lambda _: f"in {place}", request)
    if _THEN.search(request):
        times = (each.due if isinstance(each, Entry) else each for each in world.dialogue.focus)
        if when := next((each for each in times if isinstance(each, date)), None):
            when = when.astimezone(world.now().tzinfo) if isinstance(when, datetime) else when
            at = f" at {say_time(when)}" if isinstance(when, datetime) and "weather" not in request else ""
            request = _THEN.sub(lambda _: f" on {when:%Y-%m-%d}{at}", request, count=1)
    return request


def with_shared_words(request: str) -> str:
    """Moves what follows several times or days, as in "at 6 and 7 on Friday", to the first of them."""
    if days := _SEVERAL_DAYS.fullmatch(request):
        return days[1] + days[3] + "".join(f" and on {day}" for day in re.findall(rf"(?i){WEEKDAY}", days[2]))
    found = _TWO_TIMES.fullmatch(request)
    return f"{found[1]}{found[3]} and at {found[2]}" if found else request


def _referent(action: Action, name: str, span: Span) -> object:
    """Returns the value of what the span refers to among the same skill's last values and mentions."""
    slot, last = action.slots[name], span.world.dialogue.last
    if not last or last.action.skill is not action.skill or slot.is_verbatim:
        return None
    texts = [each for each in span.world.dialogue.listing or last.mentions if isinstance(each, str)]
    if _PRONOUN.fullmatch(span.said):
        if same := [value for key, value in last.values.items() if last.action.slots[key] is slot]:
            return same[0]
        texts = (
            texts if len(texts) == 1 else [each for each in [last.values.get(name)] if isinstance(each, str)]
        )
    elif (position := position_in(span.said)) is not None:
        texts = texts[position:][:1]
    elif described := re.fullmatch(r"the (.+) one", span.said):
        texts = [each for each in texts if set(described[1].split()) <= set(plain(each).split())]
    else:
        return None
    return slot.read(Span(plain(texts[0]), texts[0], span.world)) if len(texts) == 1 else None
