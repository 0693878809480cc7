"""Signs that stand for words, in every language that has a file. Many do so only beside a number."""

from collections.abc import Callable

from voicedesk.text.normalisation.scanner import Rule, any_of, starting_with
from voicedesk.text.normalisation.signs import dashes, marks, operators, scripts
from voicedesk.text.normalisation.signs.names import ANY_SIGN, LONG_SIGNS, sign_names
from voicedesk.text.normalisation.words import SUBSCRIPTS, SUPERSCRIPTS

__all__ = ["rules"]


def rules(language: str, cardinal: Callable[[int], str]) -> tuple[Rule, ...]:
    """Returns the rules for signs, which go after the language's own. `cardinal` spells a number in it."""
    names = sign_names(language)
    return starting_with(
        rf"[^\pL\d]|[{SUPERSCRIPTS}{SUBSCRIPTS}]",
        *marks.quoted_rules(names),
        Rule(any_of(LONG_SIGNS), lambda match: names[match[0]]),
        *operators.arrow_rules(names),
        *dashes.rules(names),
        *scripts.rules(names, cardinal),
        *operators.rules(names),
        *marks.rules(names, cardinal),
        Rule(ANY_SIGN, lambda match: names[match[0]]),
    )
