"""Slots for the user's own words, and corrections to part of them."""

import re
from collections.abc import Callable
from dataclasses import replace

from voicedesk.skills.skill import Slot, Span, free_text
from voicedesk.skills.slots.dates import MONTHS, ORDINALS, WEEKDAYS
from voicedesk.skills.slots.numbers import in_digits
from voicedesk.skills.understanding.mood import is_a_value
from voicedesk.skills.understanding.words import Words, plain

_SWAPS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"not (?P<old>.+?)(?:[,;.]| but)(?: it'?s)? (?P<new>.+)",
        r"(?P<new>.+?),? (?:not|instead of|rather than) (?P<old>.+)",
    )
]
_RELATIVE = re.compile(r"m[ou]m|dad|mother|father|gran(?:d?[mp]a|dad|ny)?|nan|sister|brother|aunt|uncle")
_MIN_WORDS_TO_REPLACE_ALL = 3


def verbatim_text(description: str, *, unless: str = "", question: str = "", opening: str = "") -> Slot:
    """Returns a slot for text that is stored exactly.

    In a request that no template fits, the text is whatever follows a colon or the pattern `opening`.
    """
    slot = free_text(description, unless=unless)

    def find(span: Span) -> object:
        words = Words(span.written)
        found = re.search(rf"\b(?:{opening}) ", words.said)
        colon = re.search(r"(?<!\d):\s+(?=\S)", span.written)
        first = (
            len(Words(span.written[: colon.start()]))
            if colon
            else words.index_at(found.end())
            if found
            else len(words)
        )
        if first >= len(words):
            return None
        return slot.read(Span(words.between(first, len(words))[0], words.verbatim(first), span.world))

    return replace(
        slot, is_verbatim=True, question=question, find=find, revise=_reviser(slot.read), carries_over=False
    )


def swap_in(written: str) -> tuple[str, str] | None:
    """Returns the old and the new words of a correction such as "Tuesday, not Monday"."""
    found = next(filter(None, (pattern.fullmatch(written.rstrip(".")) for pattern in _SWAPS)), None)
    return found and (found["old"], found["new"])


def amended(text: str, correction: str) -> str | None:
    """Returns a text with the part that a correction gives replaced, or None if that is unclear."""
    if (swap := swap_in(correction)) and (found := re.search(rf"(?i)\b{re.escape(swap[0])}(?!\w)", text)):
        return text[: found.start()] + swap[1] + text[found.end() :]
    old, new = text.split(), correction.split()
    old_forms, new_forms = [*map(_form, old)], [*map(_form, new)]
    places = [index for index in range(len(old)) if old_forms[index : index + len(new)] == new_forms]
    if len(places) == 1:  # "at 4" for "at 3", or "Tuesday" for "Monday"
        return " ".join([*old[: places[0]], *new, *old[places[0] + len(new) :]])
    if new[1:] and old_forms.count(new_forms[0]) == 1 and len(new) < len(old):  # "under the red pot"
        return " ".join([*old[: old_forms.index(new_forms[0])], *new])
    is_whole = len(new) >= min(_MIN_WORDS_TO_REPLACE_ALL, len(old))
    return correction if is_whole else None


def _reviser(read: Callable[[Span], object]) -> Callable[[Span, str | None], object]:
    def revise(span: Span, earlier: str | None) -> object:
        last = span.world.dialogue.last
        if not earlier:
            is_asked = last and last.answer.asks and not span.written.endswith("?")
            return span.written if is_asked else read(span) if is_a_value(span.said) else None
        is_swap = (swap := swap_in(span.written)) and swap[0].lower() in earlier.lower()
        return amended(earlier, span.written) if is_a_value(span.said) or is_swap else None

    return revise


def _form(word: str) -> str:
    """Returns a word in lower case, or its class if it is a number, a relative, a weekday or a month."""
    said = in_digits(plain(word))
    if re.search(r"\d", said) or said in ORDINALS:
        return "<number>"
    if _RELATIVE.fullmatch(said):
        return "<relative>"
    return "<weekday>" if said in WEEKDAYS else "<month>" if said in MONTHS else said
