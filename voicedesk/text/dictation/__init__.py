"""Turns a transcript into what the user meant to type, by rules. All but their replacements are English."""

import re
from collections.abc import Collection, Sequence
from functools import cache
from itertools import pairwise

from voicedesk.config.settings import Settings, replacements_in, terms_in
from voicedesk.engines.protocols import DictationHints, DictationRecognizer, Recognizer, Transcript, text_of
from voicedesk.text.dictation.commands import BIASED_PHRASES, apply_commands
from voicedesk.text.dictation.corrections import apply_corrections
from voicedesk.text.dictation.fillers import remove_fillers
from voicedesk.text.dictation.language import by_language
from voicedesk.text.dictation.numbers import write_numbers
from voicedesk.text.dictation.replacements import Replacements
from voicedesk.text.dictation.sentences import capitalise, end_lines, join_pieces
from voicedesk.text.dictation.spelling import respell
from voicedesk.text.dictation.tokens import render, tokenize
from voicedesk.text.languages.identify import warm_identifier

__all__ = ["clean_up", "for_dictation", "hints_for", "pieces_of", "warm_rules"]

_LONG_PAUSE_S = 1.0


def for_dictation(recognizer: Recognizer, settings: Settings) -> Recognizer:
    """Returns the recogniser, set to listen for commands if it can be."""
    if not isinstance(recognizer, DictationRecognizer):
        return recognizer
    return recognizer.for_dictation(hints_for(settings))


def hints_for(settings: Settings) -> DictationHints:
    return DictationHints() if settings.dictation_verbatim else DictationHints(BIASED_PHRASES, _times_in)


def pieces_of(transcript: Transcript) -> list[str]:
    """Splits a transcript at long pauses, where the recogniser ends a sentence whether or not it is over."""
    words = transcript.words
    cuts = [
        index
        for index, (last, word) in enumerate(pairwise(words), 1)
        if word.start_s - last.end_s >= _LONG_PAUSE_S and not word.attached
    ]
    return [text_of(words[start:end]) for start, end in pairwise([0, *cuts, len(words)]) if start < end]


def clean_up(pieces: Sequence[str], settings: Settings) -> str:
    """Returns the text to type for pieces of speech that were recognised one after another."""
    if settings.dictation_verbatim:
        return " ".join(pieces)
    replacements = Replacements(replacements_in(settings.dictation_replacements))
    terms = terms_in(settings.vocabulary)
    text = ""
    for is_english, run in by_language(pieces):
        hidden = [*map(replacements.hide, run)]
        text += " " * (text[-1:] not in ("", "\n")) + (
            _apply_rules(hidden, terms) if is_english else " ".join(hidden)
        )
    return replacements.restore(text.strip(" "))


@cache
def warm_rules() -> None:
    """Loads the lexicon and the language identifier ahead of their first use."""
    warm_identifier()
    clean_up(["Um, send twenty dollars, comma, please."], Settings())


def _times_in(text: str) -> list[str]:
    return re.findall(r"\d+:\d\d", write_numbers(respell(text)))


def _apply_rules(pieces: Sequence[str], terms: Collection[str]) -> str:
    tokens = tokenize(map(respell, pieces))
    for rule in (remove_fillers, apply_commands, apply_corrections, join_pieces, end_lines):
        tokens = rule(tokens)
    return write_numbers(render(capitalise(tokens, terms)))
