"""Putting a request through the layers of understanding, in order, until one names an action."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextvars import copy_context
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from voicedesk.skills.builtin.files import Files
from voicedesk.skills.builtin.safety import Safety
from voicedesk.skills.execution import Match, take
from voicedesk.skills.skill import Answer, Skill, World
from voicedesk.skills.understanding.clauses import joins, without_remarks
from voicedesk.skills.understanding.follow_ups import (
    NOTHING_CHANGED,
    Fragment,
    Kind,
    follow_up,
    reply_to_question,
    unclear_follow_up,
    with_carried_values,
)
from voicedesk.skills.understanding.grammar import Grammar
from voicedesk.skills.understanding.meaning import GENERAL, MAX_GENERAL, match_by_meaning
from voicedesk.skills.understanding.mood import (
    asks_by_tone,
    is_own_request,
    is_retracted,
    only_tells_or_asks,
    opens_a_request,
)
from voicedesk.skills.understanding.references import with_place_and_time, with_shared_words
from voicedesk.skills.understanding.spotting import spot_values
from voicedesk.skills.understanding.words import plain

if TYPE_CHECKING:
    from voicedesk.skills.understanding.classifier import Classifier

_SURELY_GENERAL = 0.8
_FOLLOWED_FRAMES = 3
_CONJUNCTION = re.compile(r"^(?:(?:oh|and|then|also),? )+", re.IGNORECASE)
_DISMISSAL = re.compile(r"(?:(?:oh|ah|no|ok|well|just|actually) )*forget (?:about )?it(?: then)?")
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
        self._files = next(skill for skill in skills if isinstance(skill, Files))
        # Reversed, so that another package's action cannot take the name of a label.
        self._by_label = {action.name: action for skill in reversed(skills) for action in skill.actions}

    def route(self, request: str) -> Route | None:
        """Returns the start of what a request calls for, or None if it is for the chat model."""
        request = with_shared_words(request)
        classifier, worded = self._classifier(), self._route(request, by_meaning=False)
        is_command = bool(worded and worded.match.is_definite)
        if advice := self._safety.match(request, classifier, is_command=is_command):
            if not (worded and is_command and worded.match.action.skill.stores):
                return Route(advice)
            # A note or a reminder that happens to call for advice is not lost.
            return Route(advice, request) if Safety.is_urgent(advice) else worded
        if about_the_file := self._files.match(request, worded and worded.match):
            return Route(about_the_file)
        route = (
            worded
            if is_command or not classifier
            else self._route_by_meaning(request, worded and worded.match)
        )
        if route and is_retracted(request) and route.match.would_change:
            return Route(Match(route.match.action, {}, outcome=lambda: NOTHING_CHANGED, is_closed=True))
        if route and _is_for_a_skill(route.match):
            return Route(with_carried_values(route.match, request, self._world), route.rest)
        resorts = (skill.last_resort(request) for skill in self._skills)
        match = next((Match(*each) for each in resorts if each), None) or unclear_follow_up(
            request, self._world
        )
        return Route(match) if match else None

    def route_rest(self, rest: str, *, may_act: bool) -> Route:
        """Returns what the rest of a request calls for. What only the chat model could answer is put off."""
        route, last = self._route(rest, by_meaning=True) if may_act else None, self._world.dialogue.recent[0]
        if route and _is_for_a_skill(route.match):
            return route
        return Route(Match(last.action, last.values, outcome=lambda: _ONE_AT_A_TIME))

    def _route(self, request: str, *, by_meaning: bool) -> Route | None:
        match = self._by_clause(request)
        if pair := next(
            self._pairs(request, self._by_clause, is_whole=bool(match and match.is_definite)), None
        ):
            return pair
        if by_meaning and not (match and match.is_definite):
            return self._route_by_meaning(request, match)
        return Route(match) if match else None

    def _route_by_meaning(self, request: str, fallback: Match | None) -> Route | None:
        classifier = self._classifier()
        if classifier and classifier.predict(request).intents[GENERAL] <= MAX_GENERAL:
            pair = next(self._pairs(request, self._by_meaning, is_whole=False), None)
            if pair:
                return pair
        match = self._by_meaning(request, fallback)
        return Route(match) if match else None

    def _by_clause(self, request: str) -> Match | None:
        match = self._by_wording(request)
        return match if match and match.is_definite else self._amid_remarks(request) or match

    def _amid_remarks(self, request: str) -> Match | None:
        """Matches what is left without a remark, unless that lacks a value, which the remark may hold."""
        for core in without_remarks(request, self._world.now().date()):
            if not ((match := self._by_wording(core)) and match.is_definite):
                continue
            if isinstance(plan := match.plan()[0], Answer) and plan.asks:
                continue
            if re.search(r"\b(?:there|then)\W*$", core) and not match.would_change:  # it leans on the remark
                return replace(
                    match, values={**spot_values(match.action, request, self._world), **match.values}
                )
            return match
        return None

    def _by_wording(self, request: str) -> Match | None:
        """Matches a request against the dialogue state and the grammar."""
        world, fragment = self._world, Fragment.of(request)
        match = self._by_grammar(with_place_and_time(request, world))
        if not (last := next(iter(world.dialogue.followable), None)):
            return match
        if reply := reply_to_question(request, last):
            return reply
        if fragment.kind is Kind.BARE and is_own_request(request):
            typed = None if match and match.is_definite else follow_up(fragment, last, world, typed_only=True)
            return typed if typed and not typed.would_change else match
        stands_alone = (
            match and match.is_definite and fragment.kind is Kind.BARE and not last.answer.is_question
        )
        if not stands_alone and (typed := follow_up(fragment, last, world, typed_only=True)):
            return typed
        if not (match and match.is_definite) and fragment.kind is Kind.CORRECTION and fragment.written:
            match = self._by_grammar(fragment.written) or match  # "I meant add eggs"
        if match and match.is_definite and not (fragment.kind is Kind.ANOTHER and match.lacks_a_value):
            if fragment.rejects_the_last and last.effect and match.action == last.action:
                return replace(match, values={**last.values, **match.values}, corrects=last)
            return match
        return self._following_up(fragment) or self._completing(request, last.answer) or match

    def _following_up(self, fragment: Fragment) -> Match | None:
        """Reads a fragment against the recent frames, but against none from before a declined request."""
        frames = self._world.dialogue.followable[: 1 if fragment.kind is Kind.BARE else _FOLLOWED_FRAMES]
        for frame in frames:
            typed_only = frame is not frames[0] and fragment.kind is not Kind.ANOTHER
            if match := follow_up(fragment, frame, self._world, typed_only=typed_only):
                return match
            if frame.action.skill.only_refuses and fragment.kind is Kind.CORRECTION:
                break
        return None

    def _completing(self, request: str, asked: Answer) -> Match | None:
        """Matches the request that the reply to a question completes. None if the user has moved on."""
        if not asked.leads_to or request.rstrip().endswith("?"):
            return None
        match = self._grammar.match(f"{asked.leads_to} {request}")
        return match if match and match.is_definite and match.plan()[0] != asked else None

    def _by_grammar(self, request: str) -> Match | None:
        may_change = not (only_tells_or_asks(request) or asks_by_tone(self._world.request))
        is_dismissal = _DISMISSAL.fullmatch(plain(request[:40]))  # and no order to delete what was last named

        def allows(match: Match) -> bool:
            if is_dismissal:
                return match.action.name == "never_mind"
            return may_change or not match.would_change

        return self._grammar.match(request, allows)

    def _by_meaning(self, request: str, fallback: Match | None = None) -> Match | None:
        """Returns the classifier's match, or the grammar's fallback where that knows better."""
        if not (classifier := self._classifier()):
            return fallback
        request = with_place_and_time(request, self._world)
        odds = classifier.predict(request).intents
        match = match_by_meaning(request, odds, self._by_label, self._world)
        if fallback and match and match.lacks_a_value and match.action.skill is fallback.action.skill:
            return fallback
        if not fallback or (match and not match.action.skill.only_refuses):
            return match
        if not fallback.action.skill.only_refuses:
            return fallback
        return match or (None if odds[GENERAL] >= _SURELY_GENERAL else fallback)

    def _pairs(
        self, request: str, match_start: Callable[[str], Match | None], *, is_whole: bool
    ) -> Iterator[Route]:
        """Yields the ways to read a request as one action, and then more that leans on it.

        If the whole is a request by itself, its free text ends at the first other request. Otherwise the
        first action takes as much as it can.
        """
        for start, rest in list(joins(request))[:: 1 if is_whole else -1]:
            is_joined, last = _CONJUNCTION.match(rest), self._world.dialogue.last
            is_marked = Fragment.of(start).kind is not Kind.BARE or (last and last.answer.is_question)
            # A bare value starts no pair, and a comma alone joins only what are requests by themselves.
            may_be_loose = (is_joined or rest[0].isupper()) and (is_marked or match_start == self._by_meaning)
            if not (may_be_loose or self._is_whole_request(start)):
                continue
            first = match_start(start)
            if not (first and first.is_definite):
                continue
            if first.action.skill.is_about_text or first.action.skill.only_refuses:
                continue
            is_dictated = re.search('[:"“]', re.sub(r"\d:\d", "", start)) and any(
                first.action.slots[name].is_verbatim for name in first.values
            )
            if not is_dictated and copy_context().run(self._leads_on, first, start, rest, is_whole):
                yield Route(first, rest)

    def _is_whole_request(self, words: str) -> bool:
        forms = [words, *without_remarks(words, self._world.now().date())]
        return any(match and match.is_definite for match in map(self._by_grammar, forms))

    def _leads_on(self, first: Match, start: str, rest: str, is_whole: bool) -> bool:
        """Whether `rest` asks for something more, once `first` has been done. It simulates that."""
        frame, _ = take(first, start, self._world.dialogue.next_turn, simulated=True)
        if frame.answer.is_question:
            return False
        for part in dict.fromkeys([rest, *(each for each, _ in islice(joins(rest), 3))]):
            fragment = Fragment.of(part)
            if is_whole or fragment.kind is Kind.BARE:
                second = self._by_grammar(with_place_and_time(_CONJUNCTION.sub("", part), self._world))
            else:
                second = self._by_clause(part)
            if not second and fragment.kind is Kind.CORRECTION:
                second = follow_up(fragment, frame, self._world, typed_only=True)
            if second and second.is_definite and second.action.skill.name != "conversation":
                return not (is_whole and second.action.skill is first.action.skill and second.plan()[1])
        if is_whole or (Fragment.of(rest).kind is Kind.BARE and not opens_a_request(plain(rest))):
            return False
        second = self._by_meaning(rest)
        is_new = opens_a_request(plain(_CONJUNCTION.sub("", rest)))
        return bool(second and second.action != first.action and frame.effect) or bool(
            frame.effect and is_new and not re.match(r"(?:can|could|would|will) you\W*$", rest)
        )


def _is_for_a_skill(match: Match) -> bool:
    return not match.action.skill.leaves_to_chat(match.action, match.values)
