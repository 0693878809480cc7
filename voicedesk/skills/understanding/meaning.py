"""Choosing an action by the classifier's probabilities."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import NoReturn

from voicedesk.skills.execution import Match
from voicedesk.skills.skill import Action, Refusal, Skill, World
from voicedesk.skills.slots.numbers import in_digits
from voicedesk.skills.understanding.mood import is_order, is_question
from voicedesk.skills.understanding.spotting import spot_values
from voicedesk.skills.understanding.words import plain

GENERAL = "general"
"""The classifier's label for what the chat model should answer."""
MAX_GENERAL = 0.1
"""Its probability, above which no skill takes a request."""
_FUNCTION_WORD = re.compile(r"\b(?:i|you|we|it|them|that|this|is|are|be|not|if|and|so|can|will|please)\b")
_MIN_SKILL = 0.45
_MIN_TO_CHANGE = 0.8  # below it, the user is asked first


def match_by_meaning(
    request: str, odds: Mapping[str, float], actions: Mapping[str, Action], world: World
) -> Match | None:
    """Returns the likeliest action of the likeliest skill, or None. `actions` are keyed by label."""
    by_skill: dict[Skill, dict[str, float]] = defaultdict(dict)
    for label, probability in odds.items():
        if label != GENERAL:
            by_skill[actions[label].skill][label] = probability
    skill, labels = max(by_skill.items(), key=lambda each: sum(each[1].values()))
    if odds[GENERAL] > MAX_GENERAL or sum(labels.values()) < _MIN_SKILL:
        return None
    said = in_digits(plain(request[:300]))
    for label in sorted(labels, key=labels.__getitem__, reverse=True)[:2]:
        match = Match(actions[label], spot_values(actions[label], request, world))
        if skill.unsupported and re.search(skill.unsupported, said):
            return replace(match, outcome=_refuse, is_closed=True)
        if not match.would_change:
            return replace(match, needs_yes=labels[label] < _MIN_TO_CHANGE)
        if is_order(request):
            is_unsure = (
                labels[label] < _MIN_TO_CHANGE
                or not re.search(skill.subject, said)
                or _is_ragged(match, request)
            )
            return None if is_unsure and skill.is_about_text else replace(match, needs_yes=is_unsure)
        if not is_question(request):
            break
    return None


def _is_ragged(match: Match, request: str) -> bool:
    """Whether words to be stored may hold part of the request itself, since no template bounded them."""
    for name, value in match.values.items():
        slot, texts = match.action.slots[name], value if isinstance(value, list) else [value]
        if slot.is_verbatim and isinstance(value, str):
            if not re.search(r"(?i)(?:[:,.]|\bthat|\bsaying) \W?$", request.partition(value)[0]):
                return True
        elif slot.is_free and any(
            isinstance(each, str) and _FUNCTION_WORD.search(plain(each)) for each in texts
        ):
            return True
    return False


def _refuse() -> NoReturn:
    raise Refusal("I can't manage all of that, so I won't guess. Try a simpler request.")
