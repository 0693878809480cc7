"""Finding the action that a request calls for.

hassil parses the templates. Its own matcher has only lists, ranges and wildcards, and cannot tell where
"an hour and a half" ends and a name begins, so here each slot's reader has a say while matching.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import chain, permutations
from typing import Any, NamedTuple

from hassil import (
    Alternative,
    Expression,
    ListReference,
    Permutation,
    RuleReference,
    Sentence,
    Sequence,
    TextChunk,
    parse_sentence,
)

from voicedesk.errors import VoicedeskError
from voicedesk.skills import asr_corrections, fillers
from voicedesk.skills.skill import Action, Skill, Slot, Span, World
from voicedesk.skills.words import Words

SHARED_RULES = {
    "the": "(the|my|our|that|this)",
    "wish": "((i|we) (want|need|would like|would love) to|(can|could|may) (i|we)|let (us|me)|time to)",
    "give": "((give|get) (me|us)|(i|we) (want|need|would like|could use|could do with)|let us have"
    "|(can|could|may) (i|we) (have|get))",
    "show": "[<wish>] (read|read out|read back|list|show|check|open|go through|go over|give|tell|display|run"
    " through|recite|review|rattle off|remind me of|pull up|bring up|look at|see|hear|what is"
    "|what are) [me|to me]",
    "delete": "(delete|remove|cancel|clear|erase|drop|scrap|discard|get rid of|forget [about]|wipe|ditch"
    "|throw (away|out)|trash|bin|toss|lose|do away with)",
    "so": "[so|and] [please] [(can|could|would|will) you] [please]",
    "yes": "(yes|yeah|yep|sure|ok|okay|i am|do it|go ahead) [i am] [sure|do it]",
    "now": "(now|right now|currently|at the moment|at present)",
}
_LEAST_IN_A_GUESS = 3  # words of the template, so that the rest bears out the one that was changed
_MOST_INNER_WORDS = 40  # only the last slot may be longer, which keeps a long text quick


@dataclass(frozen=True)
class Match:
    action: Action
    values: dict[str, Any]

    @property
    def is_sure(self) -> bool:
        return not self.action.usage.is_fallback


class _Reading(NamedTuple):
    position: int
    cost: int = 0
    skipped: int = 0
    taken: int = 0
    """How many words the template itself has accounted for."""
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
        rules = {name: _parse(text) for name, text in {**SHARED_RULES, **skill.rules}.items()}
        expressions = {name: rule.expression for name, rule in rules.items()}
        learnt = []
        owner: type = type(skill)
        for action in skill.actions:
            for text in action.usage.sentences:
                expression = (sentence := _parse(text, owner)).expression
                if unknown := set(_slots_in(expression, expressions)) - action.slots.keys():
                    raise ValueError(f"{action.name} has no parameter called {unknown.pop()}")
                learnt.append(
                    _Template(action, expression, expressions, sentence.get_required_clauses(rules))
                )
        self._templates += learnt
        self._fragments.update(*(clause for template in learnt for clause in template.clauses))

    def match(self, request: str) -> Match | None:
        match = self._best(request)
        if match and match.is_sure:
            return match
        if (meant := asr_corrections.as_meant(request)) != request:
            match = self._best(meant) or match
        guesses = (
            self._best(each, _LEAST_IN_A_GUESS) for each in asr_corrections.with_one_word_changed(meant)
        )
        return next((each for each in chain([match], guesses) if each and each.is_sure), match)

    def _best(self, request: str, least_taken: int = 0) -> Match | None:
        """The reading that strays least and leaves least to free text. Ties go to the first learnt."""
        matcher = _Matcher(words := Words(request), self._world)
        present = {fragment for fragment in self._fragments if fragment in words.said}
        found = (
            ((action.usage.is_fallback, reading.cost), Match(action, dict(reading.values)))
            for action, expression, rules, clauses in self._templates
            if not any(map(present.isdisjoint, clauses))
            for reading in matcher.readings(expression, action.slots, rules)
            if reading.taken >= least_taken
        )
        return min(found, key=lambda each: each[0], default=(None, None))[1]


@cache
def _parse(text: str, owner: object = None) -> Sentence:
    """A sentence remembers its clauses, which depend on its owner's rules."""
    return parse_sentence(text)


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
        self._skips: dict[int, list[int]] = {}
        self._starts = self._at_word_start([_Reading(*start) for start in fillers.starts(words).items()])
        self._ends = fillers.ends(words)
        self._values: dict[tuple[int, int, int], object] = {}
        self._slots: Mapping[str, Slot] = {}
        self._rules: Mapping[str, Expression] = {}

    def readings(
        self, expression: Expression, slots: Mapping[str, Slot], rules: Mapping[str, Expression]
    ) -> Iterator[_Reading]:
        self._slots, self._rules = slots, rules
        for reading in self._at_word_start(self._follow(expression, self._starts)):
            if reading.position in self._ends and reading.skipped < reading.taken:
                yield reading._replace(cost=reading.cost + self._ends[reading.position])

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
        name = expression.list_name
        return [after for reading in self._at_word_start(readings) for after in self._fill(name, reading)]

    def _follow_all(self, items: Iterable[Expression], readings: list[_Reading]) -> list[_Reading]:
        for item in items:
            if not (readings := self._follow(item, readings)):
                break
        return readings

    def _follow_text(self, text: str, readings: list[_Reading]) -> list[_Reading]:
        """A space is only a word boundary, since what stood beside it may have been left out."""
        pieces = text.split(" ")
        if not all(piece in self._said for piece in pieces):
            return []
        for index, piece in enumerate(pieces):
            if index:
                readings = self._at_word_start(readings)
            if piece:
                readings = [
                    _Reading(position + len(piece), cost, skipped, taken + self._is_start(position), values)
                    for position, cost, skipped, taken, values in readings
                    if self._said.startswith(piece, position)
                ]
        return readings

    def _is_start(self, position: int) -> bool:
        return position == 0 or self._said[position - 1] == " "

    def _at_word_start(self, readings: list[_Reading]) -> list[_Reading]:
        """Those that stand between words, and each of them again after any small words that follow."""
        best: dict[tuple[int, int], _Reading] = {}
        for position, cost, skipped, taken, values in readings:
            if not self._is_start(position) and not self._is_start(position := position + 1):
                continue
            if position not in self._skips:
                self._skips[position] = fillers.skips(self._words, position)
            for count, reached in enumerate(self._skips[position][: fillers.MOST_SKIPPED - skipped + 1]):
                price, key = cost + fillers.SKIP_COST * count, (reached, taken > 0)
                if key not in best or price < best[key].cost:
                    best[key] = _Reading(reached, price, skipped + count, taken, values)
        return list(best.values())

    def _fill(self, name: str, reading: _Reading) -> Iterator[_Reading]:
        slot, words = self._slots[name], self._words
        if not re.search(slot.hint, self._said):
            return
        first = words.index_at(reading.position)
        furthest = min(first + (slot.most_words or _MOST_INNER_WORDS), len(words.starts) - 1)
        lasts = list(range(first + 1, furthest + 1))
        if slot.most_words is None:
            lasts += [last for end in self._ends if (last := words.index_at(end)) > furthest]
        for last in lasts:
            if (value := self._read(slot, first, last)) is not None:
                free, typed = (last - first, 0) if slot.is_free else (0, last - first)
                values = (*reading.values, (name, value))
                yield _Reading(
                    words.starts[last], reading.cost + free, reading.skipped, reading.taken + typed, values
                )

    def _read(self, slot: Slot, first: int, last: int) -> object:
        if (key := (id(slot), first, last)) not in self._values:
            try:
                self._values[key] = slot.read(Span(*self._words.between(first, last), self._world))
            except VoicedeskError:  # a store that cannot be read must not stop other questions
                self._values[key] = None
        return self._values[key]
