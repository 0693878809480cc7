"""Chat models that call tools by writing JSON between <tool_call> tags, as Qwen3 and SmolLM3 do."""

import json
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import chain
from typing import Self

from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tool_calls import (
    INVALID_ARGUMENTS,
    new_call_id,
    parse_arguments,
    truncate_result,
)
from voicedesk.engines.common.truncation import Truncated
from voicedesk.engines.decoder.chat import DecoderChat
from voicedesk.engines.decoder.prompt import CALL_CLOSE_TAG, CALL_OPEN_TAG, CALL_OPENING
from voicedesk.engines.protocols import Message, Tool, ToolCall

_MIN_CUT_RESULT = 100
_Layout = Callable[[Sequence[Tool]], tuple[Sequence[Message], Sequence[Tool]]]
"""Returns the arguments of `encode` for a prompt that holds only these tools."""


class ToolCallingChat(DecoderChat):
    """A `DecoderChat` that is also a `ToolCaller`."""

    _last_offer: tuple[Sequence[Tool], Sequence[Tool]] = ((), ())  # the tools given, and those that fit

    def with_tools(self, tools: Sequence[Tool]) -> Self:
        """Returns a copy that offers as many of the first tools as leave a third of the prompt free."""
        if tools != self._last_offer[0]:
            self._last_offer = tools, self._fitting(tools, lambda some: ([Message("user", "")], some))
        bound = copy(self)
        bound._tools = self._last_offer[1]
        return bound

    def trim(self, messages: Sequence[Message]) -> list[Message]:
        """Keeps room for a request's own tools and their results, which would else push out cached turns."""
        narrowed = copy(self)
        if not self._tools:
            narrowed._prompt_budget = self._prompt_budget * 3 // 4
        return DecoderChat.trim(narrowed, messages)

    def reply(
        self, messages: Sequence[Message], tools: Sequence[Tool] = (), *, seed: int, cancel: CancelToken
    ) -> Iterator[str | ToolCall]:
        tools = tools or self._tools
        messages = [self._with_fitting_tools(each) if each.tools else each for each in messages]
        prompt = self._fitted_prompt(self._truncate_results(messages, tools), tools)
        steps = self._generate(prompt, seed, cancel, messages[-1].text)
        pieces = chain([CALL_OPENING] if messages[-1].must_call else [], (step.text for step in steps))
        has_tools = tools or any(message.tools or message.calls for message in messages)
        yield from split_calls(tag_bare_call(pieces) if has_tools else pieces)

    def _with_fitting_tools(self, request: Message) -> Message:
        fitting = self._fitting(request.tools, lambda some: ([Message("user", "", tools=tuple(some))], ()))
        return replace(request, tools=tuple(fitting), must_call=request.must_call and bool(fitting))

    def _fitting(self, tools: Sequence[Tool], layout: _Layout) -> Sequence[Tool]:
        def tokens(count: int) -> int:
            return len(self._prompter.encode(*layout(tools[:count])))

        return tools[: bisect_right(range(1, len(tools) + 1), self._prompt_budget * 2 // 3, key=tokens)]

    def _truncate_results(self, messages: Sequence[Message], tools: Sequence[Tool]) -> list[Message]:
        """Truncates tool results until the prompt fits, since the user cannot shorten those."""
        kept = list(messages)
        longest = max((len(each.text) for each in kept if each.role == "tool"), default=0)
        while longest > _MIN_CUT_RESULT and self._overflows(kept, tools):
            longest = longest * 2 // 3
            kept = [truncate_result(each, longest) if each.role == "tool" else each for each in messages]
        return kept

    def _overflows(self, messages: Sequence[Message], tools: Sequence[Tool]) -> bool:
        return len(self._prompter.encode(self._newest(messages, tools, 0), tools)) > self._prompt_budget


def tag_bare_call(pieces: Iterable[str]) -> Iterator[str]:
    """Adds the opening tag to a reply that starts as a JSON object. SmolLM3 often leaves its tags out."""
    has_begun = False
    for piece in pieces:
        if not has_begun and piece.lstrip().startswith("{"):
            yield CALL_OPEN_TAG
        has_begun = has_begun or bool(piece.strip())
        yield piece


def split_calls(pieces: Iterable[str]) -> Iterator[str | ToolCall]:
    """Separates streamed text into plain text and tool calls.

    It yields at least once for every piece, so that the steps stay short. No part of a call comes as text.
    """
    held, in_call = "", False
    for piece in pieces:
        if isinstance(piece, Truncated):
            yield from [piece] if in_call else [held, piece]
            return
        held += piece
        while (tag := CALL_CLOSE_TAG if in_call else CALL_OPEN_TAG) in held:
            before, held = held.split(tag, 1)
            yield from _parse_calls(before) if in_call else [before]
            in_call = not in_call
        text, held = ("", held) if in_call else _split_partial_tag(held)
        yield text
    yield from _parse_calls(held) if in_call else [held]


def _split_partial_tag(text: str) -> tuple[str, str]:
    """Splits off an ending that may be the start of an opening tag."""
    start = text.rfind(CALL_OPEN_TAG[0])
    return (
        (text[:start], text[start:]) if start >= 0 and CALL_OPEN_TAG.startswith(text[start:]) else (text, "")
    )


def _parse_calls(written: str) -> list[ToolCall]:
    try:
        found = json.loads(written)
        return [
            ToolCall(new_call_id(), str(call["name"]), parse_arguments(call.get("arguments", {})))
            for call in (found if isinstance(found, list) else [found])
        ]
    except (ValueError, LookupError, TypeError):
        return [ToolCall(new_call_id(), "", INVALID_ARGUMENTS)]
