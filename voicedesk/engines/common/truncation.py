"""The marker for a truncated chat reply, and the notices that the user is shown."""

from typing import Literal, Self

TruncationReason = Literal["length", "content_filter", "error", "repetition"]

NO_ANSWER = "The chat model gave no answer. Ask in other words."

_CAUSES: dict[TruncationReason, str] = {
    "length": "the chat model reached its length limit. Ask for less at a time.",
    "content_filter": "the content filter of the chat model's server stopped it. Ask in other words.",
    "error": "the chat model failed before it had finished. Ask again.",
    "repetition": "the chat model began to repeat itself. Ask in other words.",
}


class Truncated(str):
    """The last piece of a truncated reply. It is empty text, so joining the pieces still gives the reply."""

    reason: TruncationReason

    def __new__(cls, reason: TruncationReason) -> Self:
        cut = super().__new__(cls)
        cut.reason = reason
        return cut


def truncation_notice(reason: TruncationReason) -> str:
    return f"The reply was cut short: {_CAUSES[reason]}"
