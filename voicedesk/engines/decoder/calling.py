"""Chat models that call tools by writing JSON between <tool_call> tags, as Qwen's do."""

import json
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import Self

from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tool_calls import UNREADABLE, arguments_in, new_call_id, shortened_result
from voicedesk.engines.common.truncation import Cut
from voicedesk.engines.decoder.chat import DecoderChat
from voicedesk.engines.decoder.prompt import CALL_CLOSES, CALL_OPENS
from voicedesk.engines.protocols import Message, Tool, ToolCall

_SHORTEST_CUT_RESULT = 100


class CallingChat(DecoderChat):
    _last_offer: tuple[Sequence[Tool], Sequence[Tool]] = ((), ())

    @property
    def reads_slowly(self) -> bool:
        return self._decoder.is_on_cpu

    def with_tools(self, tools: Sequence[Tool]) -> Self:
        """With the first of the tools, as many as leave a third of the prompt to the conversation."""

        def tokens(count: int) -> int:
            return len(self._prompter.encode([Message("user", "")], tools[:count]))

        if tools != self._last_offer[0]:
            count = bisect_right(range(1, len(tools) + 1), self._prompt_room * 2 // 3, key=tokens)
            self._last_offer = tools, tools[:count]
        twin = copy(self)
        twin._tools = self._last_offer[1]
        return twin

    def reply(
        self, messages: Sequence[Message], tools: Sequence[Tool] = (), *, seed: int, cancel: CancelToken
    ) -> Iterator[str | ToolCall]:
        tools = tools or self._tools
        prompt = self._fitted_prompt(self._with_results_cut_to_fit(messages, tools), tools)
        yield from split_calls(step.text for step in self._write(prompt, seed, cancel, messages[-1].text))

    def _with_results_cut_to_fit(self, messages: Sequence[Message], tools: Sequence[Tool]) -> list[Message]:
        """The user can shorten their own message, but not a tool's."""
        kept = list(messages)
        longest = max((len(each.text) for each in kept if each.role == "tool"), default=0)
        while longest > _SHORTEST_CUT_RESULT and self._overflows(kept, tools):
            longest = longest * 2 // 3
            kept = [shortened_result(each, longest) if each.role == "tool" else each for each in messages]
        return kept

    def _overflows(self, messages: Sequence[Message], tools: Sequence[Tool]) -> bool:
        return len(self._prompter.encode(self._newest(messages, tools, 0), tools)) > self._prompt_room


def split_calls(pieces: Iterable[str]) -> Iterator[str | ToolCall]:
    """Gives something for every piece, so that the steps stay short. No part of a call comes as text."""
    held, in_call = "", False
    for piece in pieces:
        if isinstance(piece, Cut):
            yield from [piece] if in_call else [held, piece]
            return
        held += piece
        while (mark := CALL_CLOSES if in_call else CALL_OPENS) in held:
            before, held = held.split(mark, 1)
            yield from _calls(before) if in_call else [before]
            in_call = not in_call
        text, held = ("", held) if in_call else _before_possible_mark(held)
        yield text
    yield from _calls(held) if in_call else [held]


def _before_possible_mark(text: str) -> tuple[str, str]:
    start = text.rfind(CALL_OPENS[0])
    return (text[:start], text[start:]) if start >= 0 and CALL_OPENS.startswith(text[start:]) else (text, "")


def _calls(written: str) -> list[ToolCall]:
    try:
        found = json.loads(written)
        return [
            ToolCall(new_call_id(), str(call["name"]), arguments_in(call.get("arguments", {})))
            for call in (found if isinstance(found, list) else [found])
        ]
    except (ValueError, LookupError, TypeError):
        return [ToolCall(new_call_id(), "", UNREADABLE)]
