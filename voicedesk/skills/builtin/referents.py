"""Finding the stored entries that "it", "both" or "the second" refers to."""

import re
from collections.abc import Sequence

from voicedesk.skills.dialogue import PRONOUN, position_in
from voicedesk.skills.skill import World
from voicedesk.skills.store import Entry

SEVERAL = r"them(?: all| both)?|those|these|(?:all|both)(?: of (?:them|those))?|the lot"
_OTHERS = r"the (?:other|others|rest|other ones?)"
REFERENCE = rf"{PRONOUN}|{SEVERAL}|{_OTHERS}"


def referents(world: World, candidates: Sequence[Entry], said: str) -> list[Entry] | None:
    """Returns the candidates that the words refer to, or None if they are no reference."""
    by_id, dialogue = {entry.id: entry for entry in candidates}, world.dialogue

    def still_stored(mentions: Sequence[object]) -> list[Entry]:
        return [by_id[each.id] for each in mentions if isinstance(each, Entry) and each.id in by_id]

    if re.fullmatch(SEVERAL, said):
        several = still_stored(dialogue.focus if dialogue.focus[1:] else dialogue.listing)
        found = several or (list(candidates) if still_stored(dialogue.focus) else [])
        return [] if "both" in said and len(found) != 2 else found
    if re.fullmatch(PRONOUN, said):
        return still_stored(dialogue.focus)
    if re.fullmatch(_OTHERS, said):
        return [entry for entry in candidates if entry not in still_stored(dialogue.focus)]
    if (position := position_in(said)) is None:
        return None
    # As they were read out, even if one has been deleted since.
    in_order = dialogue.listing if still_stored(dialogue.listing) else candidates
    return still_stored(in_order[position:][:1])


def described_in(said: str) -> str | None:
    """Returns the description in "the egg one" or "the one about Ann", or None for other words."""
    found = re.fullmatch(
        r"(?:the|my|that) (?:(.+) ones?|ones? (?:for|about|at|on|called|with|to|that says) (.+))", said
    )
    return found and (found[1] or found[2])


def has_just_answered(world: World, skill: str) -> bool:
    return bool((last := world.dialogue.last) and last.action.skill.name == skill)
