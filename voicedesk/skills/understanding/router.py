"""Putting a request through the layers of understanding, in order, until one names an action."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from voicedesk.skills.builtin.safety import Safety
from voicedesk.skills.execution import Match, take
from voicedesk.skills.skill import Skill, World
from voicedesk.skills.understanding.follow_ups import Fragment, Kind, follow_up, reply_to_question
from voicedesk.skills.understanding.grammar import Grammar
from voicedesk.skills.understanding.mood import is_order, is_question, opens_a_request
from voicedesk.skills.understanding.references import with_place
from voicedesk.skills.understanding.spotting import spot_values
from voicedesk.skills.understanding.words import plain

if TYPE_CHECKING:
    from voicedesk.skills.understanding.classifier import Classifier

GENERAL = "general"
"""The classifier's label for what the chat model should answer."""
_MAX_GENERAL = 0.3  # its probability, above which no skill takes a request
_SURELY_GENERAL = 0.9
_MIN_SKILL = 0.45
_MIN_TO_CHANGE = 0.8  # below it, the user is asked first
_JOIN = re.compile(
    r"[,;]? (?:and|then|oh and|also)(?= )|[.?!;](?= \w)|[,–—-] ?(?=(?:no|actually|sorry|wait|i mean)\b)",
    re.IGNORECASE,
)
_MAX_JOINED_CHARACTERS, _MAX_JOINS_TRIED = 300, 4
_FOLLOWED_FRAMES = 3
_ONE_AT_A_TIME = "Ask me the rest by itself."


class Route(NamedTuple):
    """The first action of a request, and the words that are left for another."""

    match: Match
    rest: str = ""


class Router:
    """Safety, the dialogue state, the grammar and the classifier. None of them has side effects."""

    def __init__(
        self,
        world: World,
        skills: Sequence[Skill],
        grammar: Grammar,
        classifier: "Callable[[], Classifier | None]",
    ) -> None:
        self._world, self._skills, self._grammar, self._classifier = world, skills, grammar, classifier
        self._safety = next(skill for skill in skills if isinstance(skill, Safety))
        # Reversed, so that another package's action cannot take the name of a label.
        self._by_label = {action.name: action for skill in reversed(skills) for action in skill.actions}

    def route(self, request: str) -> Route | None:
        """Returns the start of what a request calls for, or None if it is for the chat model."""
        classifier = self._classifier()
        advice = self._safety.match(request, classifier.predict(request).emergencies if classifier else None)
        if advice:
            return self._with_advice(advice, request)
        route = self._route(request)
        if route and not route.match.action.skill.leaves_to_chat(route.match.action, route.match.values):
            return route
        matches = (skill.last_resort(request) for skill in self._skills)
        return next((Route(Match(*each)) for each in matches if each), None)

    def route_rest(self, rest: str, *, may_act: bool) -> Route:
        """Returns what the rest of a request calls for. What only the chat model could answer is put off."""
        route, last = self._route(rest) if may_act else None, self._world.dialogue.recent[0]
        if route and not route.match.action.skill.leaves_to_chat(route.match.action, route.match.values):
            return route
        return Route(Match(last.action, last.values, outcome=lambda: _ONE_AT_A_TIME))

    def _with_advice(self, advice: Match, request: str) -> Route:
        """Gives the advice, but loses no note or reminder that happens to call for it."""
        stored = self._by_grammar(request)
        if not (
            stored
            and stored.is_definite
            and stored.action.skill.name in ("notes", "timers", "lists", "facts")
        ):
            return Route(advice)
        return Route(advice, request) if Safety.is_urgent(advice) else Route(stored)

    def _route(self, request: str) -> Route | None:
        whole = self._by_wording(request)
        if pair := next(self._pairs(request, whole), None):
            return pair
        match = whole if whole and whole.is_definite else self._by_meaning(request, fallback=whole)
        return Route(match) if match else None

    def _by_wording(self, request: str) -> Match | None:
        """Matches a request against the dialogue state and the grammar."""
        world, recent, fragment = self._world, self._world.dialogue.topics, Fragment.of(request)
        if not recent:
            return self._by_grammar(request)
        last = recent[0]
        if match := reply_to_question(request, last) or follow_up(fragment, last, world, typed_only=True):
            return match
        match = self._by_grammar(with_place(request, world))
        if not (match and match.is_definite) and fragment.kind is Kind.CORRECTION and fragment.written:
            match = self._by_grammar(fragment.written) or match  # "I meant add eggs"
        if match and match.is_definite:
            if fragment.rejects_the_last and last.effect and match.action == last.action:
                return replace(match, values={**last.values, **match.values}, corrects=last)
            return match
        followed = recent[: 1 if fragment.kind is Kind.BARE else _FOLLOWED_FRAMES]
        found = (follow_up(fragment, frame, world, typed_only=False) for frame in followed)
        return next(filter(None, found), None) or self._completing(request) or match

    def _completing(self, request: str) -> Match | None:
        """Matches the request that the reply to a question completes. None if the user has moved on."""
        asked = self._world.dialogue.topics[0].answer
        if not asked.leads_to or request.rstrip().endswith("?"):
            return None
        match = self._grammar.match(f"{asked.leads_to} {request}")
        return match if match and match.is_definite and match.plan()[0] != asked else None

    def _by_grammar(self, request: str) -> Match | None:
        only_asks = is_question(request)
        return self._grammar.match(request, lambda match: not (only_asks and match.would_change))

    def _by_meaning(self, request: str, fallback: Match | None = None) -> Match | None:
        """Returns the classifier's match, or the grammar's fallback where that knows better."""
        if not (classifier := self._classifier()):
            return fallback
        request = with_place(request, self._world)
        odds = classifier.predict(request).intents
        match = self._classified(request, odds) if odds[GENERAL] <= _MAX_GENERAL else None
        if match and not (fallback and match.action.skill.name == "decline"):
            return match
        is_talk = fallback and fallback.action.skill.name == "decline" and odds[GENERAL] >= _SURELY_GENERAL
        return None if is_talk else fallback

    def _classified(self, request: str, odds: dict[str, float]) -> Match | None:
        by_skill: dict[Skill, dict[str, float]] = defaultdict(dict)
        for label, probability in odds.items():
            if label != GENERAL:
                by_skill[self._by_label[label].skill][label] = probability
        labels = max(by_skill.values(), key=lambda each: sum(each.values()))
        if sum(labels.values()) < _MIN_SKILL:
            return None
        may_change = is_order(request)
        for label in sorted(labels, key=labels.__getitem__, reverse=True)[:2]:
            action = self._by_label[label]
            match = Match(action, spot_values(action, request, self._world))
            if may_change or not (match.would_change or action.usage.changes_outside):
                return replace(match, needs_yes=labels[label] < _MIN_TO_CHANGE)
            if not is_question(request):
                break
        return None

    def _pairs(self, request: str, whole: Match | None) -> Iterator[Route]:
        """Yields the ways to read a request as one action, and then more that leans on it."""
        if len(request) > _MAX_JOINED_CHARACTERS:
            return
        is_whole = bool(whole and whole.is_definite)
        for join in islice(_JOIN.finditer(request), _MAX_JOINS_TRIED):
            start, rest = (
                request[: join.start() + (join[0] in ".?!")],
                request[join.start() :].lstrip(".?!;,–—- "),
            )
            first = self._by_wording(start)
            if not (first and first.is_definite) and not is_whole and self._is_for_a_skill(request):
                first = self._by_meaning(start)
            if not first or not first.is_definite or first.action.skill.name in ("clipboard", "conversation"):
                continue
            is_dictated = any(first.action.slots[name].is_verbatim for name in first.values) and re.search(
                '[:"“]', start
            )
            if not is_dictated and copy_context().run(partial(self._leads_on, first, rest, is_whole)):
                yield Route(first, rest)

    def _is_for_a_skill(self, request: str) -> bool:
        return bool(
            (classifier := self._classifier())
            and classifier.predict(request).intents[GENERAL] <= _MAX_GENERAL
        )

    def _leads_on(self, first: Match, rest: str, is_whole: bool) -> bool:
        """Whether `rest` asks for something more, once `first` has been done. It simulates that."""
        frame, _ = take(first, "", self._world.dialogue.next_turn, simulated=True)
        if frame.answer.is_question:
            return False
        for part in dict.fromkeys(
            [rest, *(rest[: join.start()] for join in islice(_JOIN.finditer(rest, 4), 2))]
        ):
            second = self._by_grammar(part) if is_whole else self._by_wording(part)
            if is_whole and (fragment := Fragment.of(part)).kind is Kind.CORRECTION:
                second = second or follow_up(fragment, frame, self._world, typed_only=True)
            if second and second.is_definite and second.action.skill.name != "conversation":
                return True
        if is_whole:
            return False
        second = self._by_meaning(rest)
        is_new = opens_a_request(re.sub(r"^(?:(?:oh|and|then|also) )+", "", plain(rest)))
        return bool(second and second.action != first.action) or bool(frame.effect and is_new)
