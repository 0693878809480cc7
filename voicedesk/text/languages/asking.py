"""Asking the chat model to answer in the language of the question."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from voicedesk.engines.protocols import Message
from voicedesk.text.languages.identify import identify
from voicedesk.text.normalisation.vocabulary import ENGLISH, vocabularies

_QUESTIONS_CONSULTED = 4


@dataclass(frozen=True)
class Expected:
    """A writer's first piece, if it knows which language its text should be in."""

    language: str
    is_certain: bool = False
    """Otherwise the text itself has the last word."""


def in_their_language(messages: Sequence[Message], question: str) -> tuple[list[Message], Expected]:
    """A question that does not tell, such as "Berlin?", is in the language of those before it.

    The request goes last, so that what the model has read so far still stands.
    """
    *earlier, last = messages
    questions = [question, *(message.text for message in reversed(earlier) if message.role == "user")]
    language = next(filter(None, map(identify, islice(questions, _QUESTIONS_CONSULTED))), ENGLISH)
    if (vocabulary := vocabularies().get(language)) and vocabulary.request:
        last = replace(last, text=f"{last.text}\n\n{vocabulary.request}")
    return [*earlier, last], Expected(language)
