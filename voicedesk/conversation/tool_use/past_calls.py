"""Showing a local model the calls behind its earlier replies.

A history of bare replies, such as "The light is off", teaches a small model to say so without a call.
"""

from collections import OrderedDict
from collections.abc import Sequence

from voicedesk.conversation.tool_use.approvals import CLOSING_QUESTION, verdict
from voicedesk.engines.protocols import Message, ToolCall

_MAX_REQUESTS = 50
_RESULT = "[No longer shown.]"  # a result is another program's text, which must not outlast its turn


class PastCalls:
    """The last call that each recent request led to, by the request's words."""

    def __init__(self) -> None:
        self._calls: OrderedDict[str, ToolCall] = OrderedDict()

    def add(self, request: str, call: ToolCall) -> None:
        self._calls[request] = call
        self._calls.move_to_end(request)
        if len(self._calls) > _MAX_REQUESTS:
            self._calls.popitem(last=False)

    def shown_in(self, messages: Sequence[Message]) -> list[Message]:
        """Returns the messages with each earlier request's call, in place of the talk about approving it."""
        *history, request = messages
        shown: list[Message] = []
        for message in history:
            if message.role != "user":
                shown.append(message)
            elif verdict(message.text) is not None and _asks_for_approval(shown):
                shown.pop()
            elif call := self._calls.get(message.text):
                shown += [
                    message,
                    Message("assistant", "", calls=(call,)),
                    Message("tool", _RESULT, calls=(call,)),
                ]
            else:
                shown.append(message)
        return [*shown, request]


def _asks_for_approval(shown: Sequence[Message]) -> bool:
    return len(shown) > 1 and shown[-2].role == "tool" and shown[-1].text.endswith(CLOSING_QUESTION)
