"""A chat model behind `/chat/completions`."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Iterator, Sequence
from copy import copy
from http import HTTPStatus
from typing import Self

import httpx2

from voicedesk.cancel import CancelToken
from voicedesk.engines.common.truncation import Truncated
from voicedesk.engines.protocols import Message, Tool, ToolCall
from voicedesk.engines.remote.server import Server, ServerError
from voicedesk.engines.remote.wire import StreamedReply, request_body
from voicedesk.runtime.event_loop import streamed

MAX_HISTORY_CHARACTERS = 5_000
"""The history limit.

With the skills' tools it fits Ollama's default context, past which text is silently dropped.
"""
MAX_REPLY_CHARACTERS = 6_000
MAX_WRITTEN_CHARACTERS = 60_000

_TOO_LONG = re.compile(r"context[ _](size|length|window)|(prompt|input) is too long", re.IGNORECASE)
_NO_TOOLS = re.compile(r"(support|require|enable).*tool|tool.*(support|require|enable)", re.IGNORECASE)
_INVALID_REQUEST = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)


class RemoteChat:
    """A `ChatModel` and `ToolCaller` that streams its replies from a server."""

    def __init__(self, server: Server) -> None:
        self.address, self._server = server.address, server
        self._tools: Sequence[Tool] = ()
        # These are shared with the copies from `with_tools`.
        self._refuses_tools, self._refuses_effort = asyncio.Event(), asyncio.Event()

    def with_tools(self, tools: Sequence[Tool]) -> Self:
        bound = copy(self)
        bound._tools = tools
        return bound

    def trim(self, messages: Sequence[Message]) -> list[Message]:
        kept = list(messages)
        if _characters(kept) > MAX_HISTORY_CHARACTERS:  # drop many at once, to spare the server's cache
            while _characters(kept) > MAX_HISTORY_CHARACTERS // 2 and (fewer := _newer_half(kept)) != kept:
                kept = fewer
        return kept

    def prefill(self, messages: Sequence[Message], cancel: CancelToken) -> Iterator[None]:
        """Sends nothing, since the user may still change or cancel these words."""
        return iter(())

    def reply(
        self, messages: Sequence[Message], tools: Sequence[Tool] = (), *, seed: int, cancel: CancelToken
    ) -> Iterator[str | ToolCall]:
        last_question = max(
            (index for index, message in enumerate(messages) if message.role == "user"), default=0
        )
        kept = [
            *self.trim(messages[:last_question]),
            *messages[last_question:],
        ]  # a reopened conversation comes whole
        has_begun = False
        try:
            for piece in streamed(self._negotiate(kept, tools or self._tools), cancel):
                has_begun = has_begun or bool(piece)
                yield "" if piece is None else piece
        except ServerError:
            if has_begun:
                yield Truncated("error")
            raise

    async def _negotiate(
        self, messages: list[Message], tools: Sequence[Tool]
    ) -> AsyncIterator[str | ToolCall]:
        """Streams a reply. A request that the server rejects is retried with fewer turns, tools or options.

        The API reveals a model's context size, and what it supports, in no other way.
        """
        effort, has_begun = self._effort(), False
        while True:
            tools, fewer = () if self._refuses_tools.is_set() else tools, _newer_half(messages)
            try:
                async for piece in self._request_reply(messages, tools, effort):
                    has_begun = True
                    yield piece
            except ServerError as error:
                if has_begun:
                    raise
                if effort and not self.address.reasoning and _may_refuse_effort(error):
                    effort = ""
                elif tools and _NO_TOOLS.search(error.reason):
                    self._refuses_tools.set()
                elif not _TOO_LONG.search(error.reason):
                    raise
                elif len(fewer) < len(messages):
                    messages = fewer
                elif tools:
                    tools = ()
                else:
                    raise self._server.failure("cannot take so long a message. Shorten it.") from None
            else:
                if not effort:
                    self._refuses_effort.set()
                if has_begun or len(fewer) == len(messages):
                    return
                messages = fewer  # an empty reply may be all that LM Studio says of an overflow

    def _effort(self) -> str:
        """Returns the reasoning effort to ask for, or "" to leave that to the server.

        Ollama and llama.cpp let a model think unless told not to, and the user would wait in silence.
        """
        if self.address.reasoning:
            return "" if self.address.reasoning == "default" else self.address.reasoning
        return "none" if self.address.is_private_network and not self._refuses_effort.is_set() else ""

    async def _request_reply(
        self, messages: Sequence[Message], tools: Sequence[Tool], effort: str
    ) -> AsyncIterator[str | ToolCall]:
        server, reply, sent = self._server, StreamedReply(), 0
        body = await server.model_field() | request_body(messages, tools, effort)
        async with server.request("POST", "/chat/completions", json=body) as (response, timeout):
            async for chunk in self._chunks(response):
                if chunk == "[DONE]":
                    reply.finished = True
                    break
                before = reply.characters
                if text := self._parse_chunk(chunk, reply):
                    yield text[: MAX_REPLY_CHARACTERS - sent]
                    if (sent := sent + len(text)) > MAX_REPLY_CHARACTERS:
                        yield Truncated("length")
                        return
                if reply.characters > MAX_WRITTEN_CHARACTERS:
                    raise server.failure("wrote on without coming to an answer. Ask in other words.")
                if reply.characters > before:  # a server's keep-alive chunks are no sign of life in its model
                    timeout.reschedule(asyncio.get_running_loop().time() + self.address.timeout_s)
        if not reply.finished:
            raise server.connection_closed()
        if reply.cut == "error":
            raise server.failure("gave up before it had finished. Try again.")
        if reply.cut:  # its calls may lack arguments
            yield Truncated(reply.cut)
            return
        for call in reply.calls:
            yield call

    async def _chunks(self, response: httpx2.Response) -> AsyncIterator[str | bytes]:
        if "text/event-stream" not in response.headers.get("content-type", ""):  # it cannot stream
            yield await self._server.read(response)
            return
        async for event in httpx2.EventSource(response):
            if event.data:
                yield event.data

    def _parse_chunk(self, chunk: str | bytes, reply: StreamedReply) -> str:
        try:
            if (parsed := json.loads(chunk)).get("error"):
                reason = self._server.error_message(chunk)
                raise self._server.failure(f"failed ({reason}). Try again.", reason=reason)
            return reply.add_chunk(parsed)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._server.malformed_response() from None


def _may_refuse_effort(error: ServerError) -> bool:
    """Whether `reasoning_effort` may be what the server rejected. Not every server names the field."""
    is_explained = _TOO_LONG.search(error.reason) or _NO_TOOLS.search(error.reason)
    return "reasoning" in error.reason.lower() or (error.status in _INVALID_REQUEST and not is_explained)


def _characters(messages: Sequence[Message]) -> int:
    return sum(len(message.text) for message in messages if message.role != "system")


def _newer_half(messages: list[Message]) -> list[Message]:
    """Returns the system prompt and the later half of the turns. The last turn always stays."""
    starts = [index for index, message in enumerate(messages) if message.role == "user"]
    return [*messages[: starts[0]], *messages[starts[len(starts) // 2] :]] if starts else messages
