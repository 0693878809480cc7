"""The wire format of the chat completions API: request bodies and streamed replies."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from voicedesk.engines.common.tool_calls import new_call_id, parse_arguments
from voicedesk.engines.common.truncation import TruncationReason
from voicedesk.engines.protocols import Message, Tool, ToolCall
from voicedesk.storage.text import scrub

# OpenAI has the first two. The others are what compatible servers give.
_CUT_REASONS: Mapping[str, TruncationReason] = {
    "length": "length",
    "content_filter": "content_filter",
    "max_tokens": "length",
    "model_length": "length",
    "abort": "error",
    "error": "error",
}
_STREAMED_REASONING = {"reasoning.text": "text", "reasoning.summary": "summary"}


def request_body(messages: Sequence[Message], tools: Sequence[Tool], effort: str = "") -> dict[str, Any]:
    """Returns the JSON of a request. No empty option is sent, since servers differ in what they reject."""
    written: list[dict[str, Any]] = []
    for position, message in enumerate(messages):
        if written and message.role == written[-1]["role"] == "user":  # many templates insist on taking turns
            written[-1]["content"] += f"\n{scrub(message.text)}"
        else:
            is_last_turn = all(later.role != "user" for later in messages[position:])
            written.append(_message_json(message, with_reasoning=is_last_turn))
    offered = [{"type": "function", "function": asdict(tool)} for tool in tools]
    options = {"tools": offered, "reasoning_effort": effort}
    return {"messages": written, "stream": True} | {key: value for key, value in options.items() if value}


def _message_json(message: Message, *, with_reasoning: bool) -> dict[str, Any]:
    written: dict[str, Any] = {"role": message.role, "content": scrub(message.text)}
    if message.role == "tool":
        written["tool_call_id"] = message.calls[0].id
    elif message.calls:
        written["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(dict(call.arguments))},
            }
            for call in message.calls
        ]
        if with_reasoning and message.calls[0].reasoning:
            written["reasoning_details"] = message.calls[0].reasoning
    return written


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: str = ""


@dataclass
class StreamedReply:
    """Puts a reply together from its chunks."""

    finished: bool = False
    cut: TruncationReason | None = None
    characters: int = 0
    """The length of everything that the model wrote, including its reasoning and tool calls."""
    _calls: list[_Call] = field(default_factory=list)
    _latest_by_index: dict[object, _Call] = field(default_factory=dict)
    _reasoning: list[dict[str, Any]] = field(default_factory=list)

    def add_chunk(self, chunk: Mapping[str, Any]) -> str:
        """Adds a parsed chunk, and returns its text.

        Raises `LookupError`, `TypeError` or `AttributeError` if it is malformed.
        """
        if not chunk["choices"]:  # it only counts tokens
            return ""
        choice = chunk["choices"][0]
        delta = choice.get("delta") or choice.get("message") or {}
        self.finished = self.finished or bool(choice.get("finish_reason"))
        self.cut = self.cut or _CUT_REASONS.get(choice.get("finish_reason"))
        for position, part in enumerate(delta.get("tool_calls") or ()):
            self._add_call_delta(part, position)
        for detail in delta.get("reasoning_details") or ():
            self._add_reasoning_delta(detail)
        text: str = "" + (delta.get("content") or delta.get("refusal") or "")
        self.characters += len(text + (delta.get("reasoning_content") or delta.get("reasoning") or ""))
        return text

    @property
    def calls(self) -> list[ToolCall]:
        reasoning = tuple(self._reasoning)
        return [
            ToolCall(call.id or new_call_id(), call.name, parse_arguments(call.arguments), reasoning)
            for call in self._calls
        ]

    def _add_call_delta(self, part: Mapping[str, Any], position: int) -> None:
        index, function = part.get("index", part.get("id", position)), part.get("function") or {}
        call = self._latest_by_index.get(index)
        # Older versions of Ollama give every call the same index.
        if not call or (call.name and function.get("name") and str(part.get("id") or call.id) != call.id):
            call = self._latest_by_index[index] = _Call()
            self._calls.append(call)
        arguments = function.get("arguments") or ""
        written = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call.id, call.name = str(part.get("id") or call.id), str(function.get("name") or call.name)
        call.arguments += written
        self.characters += 1 + len(written)

    def _add_reasoning_delta(self, detail: Mapping[str, Any]) -> None:
        """Joins the fragments of one of OpenRouter's `reasoning_details`, whose signature covers them all."""
        last = self._reasoning[-1] if self._reasoning else {}
        streamed = _STREAMED_REASONING.get(detail.get("type", ""))
        if streamed and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            joined = (last.get(streamed) or "") + (detail.get(streamed) or "")
            last |= {key: value for key, value in detail.items() if value} | {streamed: joined}
        else:
            self._reasoning.append(dict(detail))
