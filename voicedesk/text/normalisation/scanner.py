"""Applies rules to text that is still arriving, with the result that the whole text would give.

A match is held back exactly as long as the search for it runs into the end of the text, so no rule
has to say how long to wait. In return, a rule must:

- bound every repeat, which keeps the time linear;
- look back no further than `CONTEXT_CHARS`;
- look ahead with lookarounds, since `\\b` and `$` do not report that they met the end;
- write `(?:take|takes)` for `takes?` when it looks back, and `(?<=ab).{1,9}` for `ab.{1,9}`. With a
  repeat after several literal characters there, `regex` wrongly reports meeting the end.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, groupby

import regex

Match = regex.Match[str]

CONTEXT_CHARS = 160
LINE_START = r"(?<=\n)"
LINE_END = r"(?![^\n])"
WORD_END = r"(?!\w)"


def any_of(choices: Iterable[str]) -> str:
    """Returns a pattern that matches the longest of these strings."""
    longest_first = sorted(choices, key=len, reverse=True)
    return f"(?:{'|'.join(regex.escape(choice) for choice in longest_first)})"


@dataclass(frozen=True)
class Rule:
    """A pattern, and the text that replaces a match.

    In `pattern`, `\\d` means an ASCII digit: other scripts keep their numerals. An `eager` rule goes before
    all others and never waits, so what follows must not matter to it.
    """

    pattern: str
    replacement: str | Callable[[Match], str] = lambda match: match[0]
    eager: bool = False
    first_char: str = "."

    def apply(self, match: Match) -> str:
        return self.replacement if isinstance(self.replacement, str) else self.replacement(match)


def starting_with(first_char: str, *rules: Rule) -> tuple[Rule, ...]:
    """Returns the rules with a pattern for their first character, so that they can all be skipped at once."""
    return tuple(replace(rule, first_char=first_char) for rule in rules)


class _Alternation:
    """Many rules as one pattern, which is compiled on first use."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules = {f"rule{index}": rule for index, rule in enumerate(rules)}

    @cached_property
    def _pattern(self) -> regex.Pattern[str]:
        sections = []
        for first_char, section in groupby(self._rules.items(), key=lambda item: item[1].first_char):
            choices = "|".join(f"(?P<{name}>{rule.pattern})" for name, rule in section)
            sections.append(f"(?={first_char})(?:{choices})")
        return regex.compile(f"(?>{'|'.join(sections)})".replace(r"\d", "[0-9]"), regex.V1 | regex.DOTALL)

    @cached_property
    def _groups(self) -> list[int]:
        return [self._pattern.groupindex[name] for name in self._rules]

    def match(self, text: str, position: int) -> tuple[Rule, Match] | None:
        if not (match := self._pattern.match(text, position)):
            return None
        # `lastgroup` is unreliable where rules share the names of their own groups.
        return next(compress(self._rules.values(), match.group(*self._groups))), match

    def reaches_end(self, text: str, position: int) -> bool:
        # The pattern is atomic, so it matches in full, or in part, in no other way.
        return bool(self._pattern.fullmatch(text, position, partial=True))


class Grammar:
    """Rules in order of priority, one of which matches at any position."""

    def __init__(self, *rules: Rule) -> None:
        self._eager = _Alternation(rule for rule in rules if rule.eager)
        self._deferred = _Alternation(rule for rule in rules if not rule.eager)

    def match(self, text: str, position: int, *, complete: bool) -> tuple[Rule, Match] | None:
        """Returns the rule that matches at `position`, and its match. None if more text could change that."""
        if found := self._eager.match(text, position):
            return found
        if not complete and self._deferred.reaches_end(text, position):
            return None
        return self._deferred.match(text, position)


WORD_BEGINS = regex.compile(r"""(?<=\s["“‘(]?)""")


@dataclass(frozen=True)
class Token:
    """One rule's match."""

    rule: Rule
    match: Match
    end: int  # in all the text that was fed

    @property
    def text(self) -> str:
        return self.rule.apply(self.match)

    @property
    def follows_space(self) -> bool:
        return bool(WORD_BEGINS.match(self.match.string, self.match.start()))


class Scanner:
    """Splits streamed text into tokens, each as soon as more text could no longer change it."""

    def __init__(self) -> None:
        self._text = "\n"  # so that the first line starts like any other
        self._position = 1
        self._consumed_chars = 0
        self._complete = False

    def feed(self, text: str, *, last: bool) -> None:
        dropped = max(0, self._position - CONTEXT_CHARS)
        self._text = self._text[dropped:] + text
        self._position -= dropped
        self._complete = last

    def peek(self, pattern: regex.Pattern[str]) -> Match | None:
        """Matches the pattern against all the text that is not yet consumed."""
        return pattern.fullmatch(self._text, self._position)

    def take(self, grammar: Grammar) -> Token | None:
        """Consumes and returns the next token, or returns None if that needs more text."""
        if self._position == len(self._text):
            return None
        if not (found := grammar.match(self._text, self._position, complete=self._complete)):
            return None
        rule, match = found
        self._consumed_chars += match.end() - self._position
        self._position = match.end()
        return Token(rule, match, self._consumed_chars)
