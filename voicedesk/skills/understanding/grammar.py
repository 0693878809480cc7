"""Matching a request against the skills' sentence templates, to find its action and fill the slots.

hassil parses the templates. Its own matcher has only lists, ranges and wildcards, and cannot tell where
"an hour and a half" ends and a name begins, so here each slot's parser takes part in the matching.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, permutations
from typing import NamedTuple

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

from voicedesk.skills.dialogue import PRONOUN
from voicedesk.skills.execution import Match
from voicedesk.skills.skill import Action, Skill, Span, World
from voicedesk.skills.understanding import asr_corrections, fillers
from voicedesk.skills.understanding.references import read_slot
from voicedesk.skills.understanding.words import Words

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
_MIN_WORDS_AFTER_CORRECTION = 3  # of the template's own, so that they confirm the corrected word
_MAX_INNER_SLOT_WORDS = 40  # only the last slot may be longer, which keeps a long text quick


class _Parse(NamedTuple):
    """One way of matching a template so far, up to a position in `Words.said`."""

    position: int
    cost: int = 0
    skipped: int = 0
    matched: int = 0
    """How many words matched the template's own text or a typed slot."""
    values: tuple[tuple[str, object], ...] = ()
    skipped_to: int = -1
    """The position that the last skip reached."""


class _Template(NamedTuple):
    action: Action
    expression: Expression
    rules: Mapping[str, Expression]
    clauses: frozenset[frozenset[str]]
    """Sets of text fragments. A request must contain one from each set, or it cannot match."""


class Grammar:
    """The sentence templates of all skills."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._templates: list[_Template] = []
        self._fragments: set[str] = set()

    def add_skill(self, skill: Skill) -> None:
        """Adds a skill's templates. Raises, and adds none, if one names an unknown slot or rule."""
        rules = {name: _parse_template(text) for name, text in {**SHARED_RULES, **skill.rules}.items()}
        expressions = {name: rule.expression for name, rule in rules.items()}
        templates = []
        owner: type = type(skill)
        for action in skill.actions:
            for text in action.usage.sentences:
                expression = (sentence := _parse_template(text, owner)).expression
                if unknown := set(_slots_in(expression, expressions)) - action.slots.keys():
                    raise ValueError(f"{action.name} has no parameter called {unknown.pop()}")
                templates.append(
                    _Template(action, expression, expressions, sentence.get_required_clauses(rules))
                )
        self._templates += templates
        self._fragments.update(*(clause for template in templates for clause in template.clauses))

    def match(self, request: str, allows: Callable[[Match], bool] = lambda match: True) -> Match | None:
        """Returns the best allowed match. Without a definite one, recognition errors are corrected."""
        match = self._best(request, allows)
        if (match and match.is_definite) or re.match(r"(?i)what(?:'s| is) an? ", request):  # a definition
            return match
        if (corrected := asr_corrections.fix_common_errors(request)) != request:
            match = self._best(corrected, allows) or match
        guesses = (
            self._best(each, lambda guess: allows(guess) and not guess.plan()[1], _MIN_WORDS_AFTER_CORRECTION)
            for each in asr_corrections.single_word_corrections(corrected)
        )
        return next((each for each in chain([match], guesses) if each and each.is_definite), match)

    def _best(self, request: str, allows: Callable[[Match], bool], min_matched: int = 0) -> Match | None:
        """Returns the match that skips least and leaves least to free text.

        Ties go to the skill that answered last, and then to the first added.
        """
        matcher, topic = _Matcher(words := Words(request), self._world), self._world.dialogue.topic
        present = {fragment for fragment in self._fragments if fragment in words.said}
        found = [
            (
                (action.usage.is_fallback, parse.cost, action.skill.name != topic),
                Match(action, dict(parse.values)),
            )
            for action, expression, rules, clauses in self._templates
            if not any(map(present.isdisjoint, clauses))
            for parse in matcher.parses(expression, action, rules)
            if parse.matched >= min_matched
        ]
        return next(filter(allows, (match for _, match in sorted(found, key=lambda each: each[0]))), None)


@cache
def _parse_template(text: str, owner: object = None) -> Sentence:
    """Parses a template, once for each owner: a sentence caches clauses that depend on its owner's rules."""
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
        self._starts = self._at_word_start([_Parse(start) for start in fillers.starts(words)])
        self._ends = fillers.ends(words)
        self._values: dict[tuple[object, ...], object] = {}
        self._action: Action
        self._rules: Mapping[str, Expression] = {}

    def parses(
        self, expression: Expression, action: Action, rules: Mapping[str, Expression]
    ) -> Iterator[_Parse]:
        self._action, self._rules = action, rules
        for parse in self._at_word_start(self._follow(expression, self._starts, is_last=True)):
            if parse.position in self._ends and parse.skipped < max(parse.matched, 1):
                yield parse._replace(cost=parse.cost + self._ends[parse.position])

    def _follow(self, expression: Expression, parses: list[_Parse], is_last: bool) -> list[_Parse]:
        """Advances the parses over an expression. `is_last` says that the template ends with it."""
        if isinstance(expression, TextChunk):
            return self._follow_text(expression.text, parses)
        if isinstance(expression, Sequence):
            return self._follow_all(expression.items, parses, is_last)
        if isinstance(expression, Alternative):
            return [after for item in expression.items for after in self._follow(item, parses, is_last)]
        if isinstance(expression, RuleReference):
            return self._follow(self._rules[expression.rule_name], parses, is_last)
        if isinstance(expression, Permutation):
            orders = permutations(expression.items)
            return [after for order in orders for after in self._follow_all(order, parses, is_last)]
        assert isinstance(expression, ListReference)
        name = expression.list_name
        return [after for parse in self._at_word_start(parses) for after in self._fill(name, parse, is_last)]

    def _follow_all(self, items: Iterable[Expression], parses: list[_Parse], is_last: bool) -> list[_Parse]:
        remaining = list(items)
        while remaining and parses:
            parses = self._follow(remaining.pop(0), parses, is_last and not remaining)
        return parses

    def _follow_text(self, text: str, parses: list[_Parse]) -> list[_Parse]:
        """Matches literal text. A space is only a word boundary, since an optional word may be missing."""
        pieces = text.split(" ")
        if not all(piece in self._said for piece in pieces):
            return []
        for index, piece in enumerate(pieces):
            if index:
                parses = self._at_word_start(parses)
            if piece:
                parses = [
                    _Parse(position + len(piece), cost, skipped, matched + self._is_start(position), values)
                    for position, cost, skipped, matched, values, _ in parses
                    if self._said.startswith(piece, position)
                ]
        return parses

    def _is_start(self, position: int) -> bool:
        return position == 0 or self._said[position - 1] == " "

    def _at_word_start(self, parses: list[_Parse]) -> list[_Parse]:
        """Returns the parses that stand between words, and each again after any small words that follow."""
        best: dict[tuple[int, int], _Parse] = {}
        for position, cost, skipped, matched, values, skipped_to in parses:
            if not self._is_start(position) and not self._is_start(position := position + 1):
                continue
            if position not in self._skips:
                self._skips[position] = fillers.skips(self._words, position)
            for count, reached in enumerate(self._skips[position][: fillers.MAX_SKIPPED - skipped + 1]):
                total_cost, key = cost + fillers.SKIP_COST * count, (reached, matched > 0)
                if key not in best or total_cost < best[key].cost:
                    best[key] = _Parse(
                        reached,
                        total_cost,
                        skipped + count,
                        matched,
                        values,
                        reached if count else skipped_to,
                    )
        return list(best.values())

    def _fill(self, name: str, parse: _Parse, is_last: bool) -> Iterator[_Parse]:
        slot, words = self._action.slots[name], self._words
        if not re.search(slot.hint, self._said) or (slot.is_verbatim and parse.skipped_to == parse.position):
            return
        first = words.index_at(parse.position)
        furthest = min(first + (slot.most_words or _MAX_INNER_SLOT_WORDS), len(words))
        ends = [last for end in self._ends if (last := words.index_at(end)) > first]
        lasts = list(range(first + 1, furthest + 1))
        if is_last and slot.is_verbatim:
            lasts = ends
        elif is_last:  # only small words may follow
            lasts = [
                last
                for last in lasts
                if not self._ends.keys().isdisjoint(fillers.skips(words, words.starts[last]))
            ]
        if slot.most_words is None:
            lasts += [last for last in ends if last not in lasts]
        for last in lasts:
            if (value := self._read(name, first, last, is_last)) is not None:
                is_free = slot.is_free and not re.fullmatch(PRONOUN, words.between(first, last)[0])
                is_parsed = not ((is_free and isinstance(value, str | list)) or slot.is_verbatim)
                free, typed = (last - first) * is_free, (last - first) * is_parsed
                values = (*parse.values, (name, value))
                yield _Parse(
                    words.starts[last], parse.cost + free, parse.skipped, parse.matched + typed, values
                )

    def _read(self, name: str, first: int, last: int, is_last: bool) -> object:
        slot, words = self._action.slots[name], self._words
        key = (id(slot), id(self._action.skill), first, last, is_last and slot.is_verbatim)
        if key not in self._values:
            said, written = words.between(first, last)
            if slot.is_verbatim:
                written = words.verbatim(first, None if is_last else last)
            self._values[key] = read_slot(self._action, name, Span(said, written, self._world))
        return self._values[key]
