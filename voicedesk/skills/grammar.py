"""Finding the action that a request calls for.

hassil parses the templates. Its own matcher has only lists, ranges and wildcards, and cannot tell where
"an hour and a half" ends and a name begins, so here each slot's reader has a say while matching.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import permutations
from typing import Any, NamedTuple

from hassil import (
    Alternative,
    Expression,
    ListReference,
    Permutation,
    RuleReference,
    Sequence,
    TextChunk,
    parse_sentence,
)

from voicedesk.errors import VoicedeskError
from voicedesk.skills.skill import Action, Skill, Slot, Span, World
from voicedesk.skills.words import Words

SHARED_RULES = {
    "the": "(the|my|our|that|this)",
    "wish": "(i (want|need|would like) to|can i|could i|let us)",
    "give": "(give me|get me|i (want|need|would like)|(can|could|may) i (have|get))",
    "show": "(read|read out|read back|list|show|check|open|go through|give|what is|what are) [me|to me]",
    "delete": "(delete|remove|cancel|clear|erase|drop|scrap|discard|get rid of|forget [about]|wipe)",
    "yes": "(yes|yeah|yep|sure|ok|okay|i am|do it|go ahead) [i am] [sure|do it]",
    "now": "(now|right now|currently|at the moment|at present)",
}
_LEAD_IN = re.compile(
    r"(?:hey|hi|hello|ok|okay|alright|all right|right|so|um|uh|er|oh|well|yes|yeah|no|and|also|then|now"
    r"|actually|just|quick|quickly|quick question|kindly|please|sorry|excuse me|thanks|thank you|wait"
    r"|voice ?desk|computer|assistant|(?:can|could|would|will) you|go ahead and|do me a favou?r and"
    r"|i (?:want|need|would like) you to|tell me|let me know|do you (?:happen to )?know|any idea"
    r"|i (?:want|need|would like) to know|i wonder|find out|check) "
)
_COURTESY = re.compile(r"(?<= )(?:please|thanks|thank you|(?:will|would|could|can) you|voice ?desk) $")
_PADDING = re.compile(r"(?<= )(?:for me|(?:right )?now|again|exactly|ok|okay|then|too|as well|real quick) $")
_MOST_COURTESIES = 6
_MOST_INNER_WORDS = 40  # only the last slot may be longer, which keeps a long text quick


@dataclass(frozen=True)
class Match:
    action: Action
    values: dict[str, Any]


class _Reading(NamedTuple):
    position: int
    free_words: int = 0
    values: tuple[tuple[str, object], ...] = ()


class _Template(NamedTuple):
    action: Action
    expression: Expression
    rules: Mapping[str, Expression]
    clauses: frozenset[frozenset[str]]
    """A request holds a fragment from each, or it cannot fit."""


class Grammar:
    def __init__(self, world: World) -> None:
        self._world = world
        self._templates: list[_Template] = []
        self._fragments: set[str] = set()

    def learn(self, skill: Skill) -> None:
        """Raises, and learns nothing, if a template names a slot or a rule that there is not."""
        rules = {name: parse_sentence(text) for name, text in {**SHARED_RULES, **skill.rules}.items()}
        expressions = {name: rule.expression for name, rule in rules.items()}
        learnt = []
        for action in skill.actions:
            for text in action.usage.sentences:
                expression = (sentence := parse_sentence(text)).expression
                if unknown := set(_slots_in(expression, expressions)) - action.slots.keys():
                    raise ValueError(f"{action.name} has no parameter called {unknown.pop()}")
                learnt.append(
                    _Template(action, expression, expressions, sentence.get_required_clauses(rules))
                )
        self._templates += learnt
        self._fragments.update(*(clause for template in learnt for clause in template.clauses))

    def match(self, request: str) -> Match | None:
        """Of all readings, the one that leaves least to free text. Among equals, the first learnt."""
        matcher = _Matcher(words := Words(request), self._world)
        present = {fragment for fragment in self._fragments if fragment in words.said}
        found = (
            ((action.usage.is_fallback, cost), Match(action, dict(reading.values)))
            for action, expression, rules, clauses in self._templates
            if not any(map(present.isdisjoint, clauses))
            for cost, reading in matcher.readings(expression, action.slots, rules)
        )
        return min(found, key=lambda each: each[0], default=(None, None))[1]


def _slots_in(expression: Expression, rules: Mapping[str, Expression]) -> Iterator[str]:
    if isinstance(expression, ListReference):
        yield expression.list_name
    elif isinstance(expression, RuleReference):
        yield from _slots_in(rules[expression.rule_name], rules)
    for item in getattr(expression, "items", ()):
        yield from _slots_in(item, rules)


class _Matcher:
    """Follows every way in which a template can fit one request."""

    def __init__(self, words: Words, world: World) -> None:
        self._words, self._said, self._world = words, words.said, world
        self._values: dict[tuple[int, int, int], object] = {}
        self._slots: Mapping[str, Slot] = {}
        self._rules: Mapping[str, Expression] = {}
        self._starts = [_Reading(0)]
        while len(self._starts) <= _MOST_COURTESIES and (
            lead_in := _LEAD_IN.match(self._said, self._starts[-1].position)
        ):
            self._starts.append(_Reading(lead_in.end()))
        self._ends = self._find_ends()

    def readings(
        self, expression: Expression, slots: Mapping[str, Slot], rules: Mapping[str, Expression]
    ) -> Iterator[tuple[int, _Reading]]:
        self._slots, self._rules = slots, rules
        for reading in self._follow(expression, self._starts):
            if (end := self._past_space(reading.position)) in self._ends:
                yield reading.free_words + self._ends[end], reading

    def _find_ends(self) -> dict[int | None, int]:
        """Where a sentence may end, and at what cost: padding may just as well belong to a note."""
        end, cost = len(self._said), 0
        ends: dict[int | None, int] = {end: cost}
        for _ in range(_MOST_COURTESIES):
            near = max(0, end - 20)
            if not (
                tail := _COURTESY.search(self._said, near, end) or _PADDING.search(self._said, near, end)
            ):
                break
            end, cost = tail.start(), cost + 3 * (tail.re is _PADDING)
            ends[end] = cost
        return ends

    def _follow(self, expression: Expression, readings: list[_Reading]) -> list[_Reading]:
        if isinstance(expression, TextChunk):
            return self._follow_text(expression.text, readings)
        if isinstance(expression, Sequence):
            return self._follow_all(expression.items, readings)
        if isinstance(expression, Alternative):
            return [after for item in expression.items for after in self._follow(item, readings)]
        if isinstance(expression, RuleReference):
            return self._follow(self._rules[expression.rule_name], readings)
        if isinstance(expression, Permutation):
            orders = permutations(expression.items)
            return [after for order in orders for after in self._follow_all(order, readings)]
        assert isinstance(expression, ListReference)
        return [after for reading in readings for after in self._fill(expression.list_name, reading)]

    def _follow_all(self, items: Iterable[Expression], readings: list[_Reading]) -> list[_Reading]:
        for item in items:
            if not (readings := self._follow(item, readings)):
                break
        return readings

    def _follow_text(self, text: str, readings: list[_Reading]) -> list[_Reading]:
        """Spaces at either end are only word boundaries, since what stood beside them may be left out."""
        letters, after = text.strip(), []
        for reading in readings:
            position = self._past_space(reading.position) if text[:1] == " " else reading.position
            if position is not None and self._said.startswith(letters, position):
                position += len(letters)
                if (end := self._past_space(position) if text[-1:] == " " else position) is not None:
                    after.append(_Reading(end, reading.free_words, reading.values))
        return after

    def _past_space(self, position: int) -> int | None:
        """None in the middle of a word."""
        if position == 0 or self._said[position - 1] == " ":
            return position
        return position + 1 if self._said[position] == " " else None

    def _fill(self, name: str, reading: _Reading) -> Iterator[_Reading]:
        if (position := self._past_space(reading.position)) is None:
            return
        slot, words = self._slots[name], self._words
        first = words.index_at(position)
        furthest = min(first + (slot.most_words or _MOST_INNER_WORDS), len(words.starts) - 1)
        lasts = list(range(first + 1, furthest + 1))
        if slot.most_words is None:
            lasts += [last for end in self._ends if end and (last := words.index_at(end)) > furthest]
        for last in lasts:
            if (value := self._read(slot, first, last)) is not None:
                free_words = reading.free_words + slot.is_free * (last - first)
                yield _Reading(words.starts[last], free_words, (*reading.values, (name, value)))

    def _read(self, slot: Slot, first: int, last: int) -> object:
        if (key := (id(slot), first, last)) not in self._values:
            try:
                self._values[key] = slot.read(Span(*self._words.between(first, last), self._world))
            except VoicedeskError:  # a store that cannot be read must not stop other questions
                self._values[key] = None
        return self._values[key]
