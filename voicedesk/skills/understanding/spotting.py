"""Filling an action's slots from a request that no template fits, once the classifier has named it."""

import re

from voicedesk.errors import VoicedeskError
from voicedesk.skills.skill import Action, Slot, Span, World
from voicedesk.skills.slots.numbers import in_digits
from voicedesk.skills.slots.spans import Found, covered, find_spans
from voicedesk.skills.understanding.words import Words

_OPEN_RANGE = re.compile(r"\bfor (?:\d+ )+(?:to|or|and) ?$")


def spot_values(action: Action, request: str, world: World) -> dict[str, object]:
    """Returns the values that the request holds. A slot with several different candidates gets none."""
    words, values, taken = Words(request), {}, set[int]()
    for name, slot in action.slots.items():
        try:
            if slot.find:
                value = slot.find(Span(words.said.rstrip(), request, world))
            else:
                found = _spans_of(slot, words, taken, world)
                value = (
                    found[0].value if found and all(each.value == found[0].value for each in found) else None
                )
                taken |= covered(found)
        except VoicedeskError:  # the action says what is wrong with the store
            continue
        if value is not None:
            values[name] = value
    return values


def _spans_of(slot: Slot, words: Words, taken: set[int], world: World) -> list[Found[object]]:
    if slot.is_free or not re.search(slot.hint, words.said):
        return []
    found = find_spans(
        words, lambda said, written: slot.read(Span(said, written, world)), slot.most_words or 14
    )
    # "Four to five minutes" is no one value, and may be how "forty-five" was heard.
    is_range = any(_OPEN_RANGE.search(in_digits(words.said[: words.starts[each.first]])) for each in found)
    return [each for each in found if taken.isdisjoint(range(each.first, each.last)) and not is_range]
