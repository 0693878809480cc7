"""Asking the chat model to answer in the language of the question."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from voicedesk.engines.protocols import Message
from voicedesk.text.languages.identify import identify
from voicedesk.text.normalisation.vocabulary import ENGLISH, vocabularies

_MAX_QUESTIONS_CONSULTED = 4


@dataclass(frozen=True)
class ExpectedLanguage:
    """The language that a text should be in. A source of text that knows it yields this before the text."""

    language: str
    is_certain: bool = False
    """Whether to use the language as it is. Otherwise the text's own language is identified, and wins."""


def with_language_request(
    messages: Sequence[Message], question: str
) -> tuple[list[Message], ExpectedLanguage]:
    """Returns the messages with a request to answer in the question's language, and that language.

    An ambiguous question, such as "Berlin?", is taken to be in the language of those before it. The request
    goes last, so that the model's KV cache stays valid.
    """
    *earlier, last = messages
    questions = [question, *(message.text for message in reversed(earlier) if message.role == "user")]
    language = next(filter(None, map(identify, islice(questions, _MAX_QUESTIONS_CONSULTED))), ENGLISH)
    if (vocabulary := vocabularies().get(language)) and vocabulary.request:
        last = replace(last, text=f"{last.text}\n\n{vocabulary.request}")
    return [*earlier, last], ExpectedLanguage(language)
