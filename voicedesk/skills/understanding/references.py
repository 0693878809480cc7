"""Reading a slot whose words may refer to something earlier, as "it" and "the second" do."""

import re

from voicedesk.errors import VoicedeskError
from voicedesk.skills.dialogue import PRONOUN, position_in
from voicedesk.skills.skill import Action, Span, World
from voicedesk.skills.understanding.words import plain

_PRONOUN = re.compile(f"{PRONOUN}|him|her")
_THERE = re.compile(
    r"(?<!\bis )(?<!\bare )(?<!\bout )(?<!\bwill )(?<!\bhi )\b(?:over )?there\b(?!'| (?:is|are|be)\b)", re.I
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


def with_place(request: str, world: World) -> str:
    """Returns the request with "there" replaced by the place that was last asked about, if any."""
    places = (frame.values.get("place") for frame in world.dialogue.recent)
    place = next(filter(None, places), None)
    return _THERE.sub(lambda _: f"in {place}", request) if place else request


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
