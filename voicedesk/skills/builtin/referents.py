"""Finding the stored entries that "it", "both" or "the second" refers to."""

import re
from collections.abc import Sequence

from voicedesk.skills.dialogue import PRONOUN, position_in
from voicedesk.skills.skill import World
from voicedesk.skills.store import Entry
from voicedesk.skills.wording import keywords

SEVERAL = r"them(?: all| both)?|those|these|(?:all|both)(?: of (?:them|those))?|the lot"
_OTHERS = r"the (?:other|others|rest|other ones?)"
EXCEPTION = r"\b(?:except|apart from|other than|but (?:keep|leave|not)|all but|everything but)\b"
REFERENCE = rf"{PRONOUN}|{SEVERAL}|{_OTHERS}"
_HAS_DEALT_WITH = re.compile(
    r"^(?:\w+ ){0,4}?(?:got|bought|found|paid|done|did|finished|sent|written|called|packed|picked up"
    r"|not need) (.+?)"
    r"(?: (?:so|you|can|could|please|now|just|already))* (?:tick|cross|take|check|remove|delete|cancel|mark"
    r"|scratch)$"
)


def referents(world: World, candidates: Sequence[Entry], said: str) -> list[Entry] | None:
    """Returns the candidates that the words refer to, or None if they are no reference."""
    by_id, dialogue = {entry.id: entry for entry in candidates}, world.dialogue

    def still_stored(mentions: Sequence[object]) -> list[Entry]:
        return [by_id[each.id] for each in mentions if isinstance(each, Entry) and each.id in by_id]

    if re.fullmatch(PRONOUN, said):
        named = _named_earlier(world, candidates, said)
        return still_stored(dialogue.focus) if named is None else named
    if re.fullmatch(SEVERAL, said):
        several = still_stored(dialogue.focus if dialogue.focus[1:] else dialogue.listing)
        found = several or (list(candidates) if still_stored(dialogue.focus) else [])
        return [] if "both" in said and len(found) != 2 else found
    if re.fullmatch(_OTHERS, said):
        return [entry for entry in candidates if entry not in still_stored(dialogue.focus)]
    if (position := position_in(said)) is None:
        return None
    # As they were read out, even if one has been deleted since.
    in_order = dialogue.listing if still_stored(dialogue.listing) else candidates
    return still_stored(in_order[position:][:1])


def _named_earlier(world: World, candidates: Sequence[Entry], pronoun: str) -> list[Entry] | None:
    """Returns what the same request has named, as in "I've got the oats, so cross them off", or None."""
    before = f"{world.said} ".rpartition(f" {pronoun} ")[0]
    dealt_with = _HAS_DEALT_WITH.search(before)
    named = keywords(dealt_with[1] if dealt_with else " ".join(before.split()[:-1]))
    shared = {entry: len(keywords(entry.text) & named) for entry in candidates}
    best = 1 if pronoun in ("them", "those", "these") else max([1, *shared.values()])
    found = [entry for entry in candidates if shared[entry] >= best]
    if dealt_with and named:
        return found
    in_focus = {each.id for each in world.dialogue.focus if isinstance(each, Entry)}
    return found if found and in_focus.isdisjoint(entry.id for entry in found) else None


def described_in(said: str) -> str | None:
    """Returns the description in "the egg one" or "the one about Ann", or None for other words."""
    found = re.fullmatch(
        r"(?:the|my|that) (?:(.+) ones?|ones? (?:for|about|at|on|called|with|to|that says) (.+))", said
    )
    return found and (found[1] or found[2])
