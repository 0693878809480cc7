"""Messages to tokens, and tokens back to text."""

import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

from jinja2.ext import Extension, loopcontrols
from jinja2.nodes import Node
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from voicedesk.engines.protocols import Message, Tool
from voicedesk.errors import VoicedeskError
from voicedesk.runtime.convert.checkpoint import read_json
from voicedesk.storage.text import scrub

CALL_OPEN_TAG, CALL_CLOSE_TAG = "<tool_call>", "</tool_call>"
CALL_OPENING = CALL_OPEN_TAG + '\n{"name": "'
"""Ends the prompt for a request that must be answered by a call."""
_RESULT_OPEN_TAG, _RESULT_CLOSE_TAG = "<tool_response>", "</tool_response>"
_USER_TURN, _SYSTEM_TURN = "<|im_start|>user\n", "<|im_start|>system\n"
# Templates list tools at the top, where a change would void the KV cache, and may drop a later system turn.
# The wording is close to the one that the models were trained on: in a user's turn, SmolLM3 explains a call
# in place of making it.
_OFFER = """\
### Tools

You may call one or more functions to assist with the user query. If none is needed, answer it yourself.
<tools>
{}
</tools>

For each function call, return a json object with function name and arguments within <tool_call></tool_call> \
XML tags:
<tool_call>
{{"name": <function-name>, "arguments": <args-json-object>}}
</tool_call>

<|im_end|>
"""
_ZERO_WIDTH_SPACE = "\u200b"


class PromptFormat(ABC):
    """A model's tokenizer, and its way of laying out a conversation."""

    def __init__(self, folder: Path, stops: int | list[int]) -> None:
        self.tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
        self.stop_tokens = frozenset(stops if isinstance(stops, list) else [stops])
        controls = [token.content for token in self.tokenizer.added_tokens.values()]
        self._control = re.compile("|".join(map(re.escape, controls)))

    @abstractmethod
    def encode(self, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> list[int]:
        """Returns the prompt's tokens, up to where the assistant's reply begins."""

    def encode_text(self, text: str) -> list[int]:
        return self.tokenizer.encode(self.escape_controls(text), add_special_tokens=False).ids

    def detokenizer(self) -> Callable[[int], str]:
        """Returns a function that turns a reply's tokens into text, one by one.

        A character that spans several tokens comes with the last of them.
        """
        stream = self.tokenizer.decode_stream(skip_special_tokens=True)
        return lambda token: stream.step(token) or ""

    def escape_controls(self, text: str) -> str:
        """Breaks up anything that spells a control token, so that a message cannot end its own turn."""
        return self._control.sub(
            lambda match: match[0][0] + _ZERO_WIDTH_SPACE + match[0][1:],
            scrub(text),
        )


class _GenerationTag(Extension):
    """The tag with which templates mark the assistant's words for training. It changes no text."""

    tags = {"generation"}  # noqa: RUF012  (Jinja declares it so)

    def parse(self, parser: Parser) -> list[Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def _refuse(reason: object) -> NoReturn:
    raise VoicedeskError(f"The model's chat template refuses this conversation: {reason}")


class Prompter(PromptFormat):
    """The prompt format of the Jinja chat template that was published with the model."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, read_json(folder / "generation_config.json")["eos_token_id"])
        settings = read_json(folder / "tokenizer_config.json")
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=[_GenerationTag, loopcontrols]
        )
        environment.filters["tojson"] = self._as_json
        environment.globals |= {
            "strftime_now": time.strftime,
            "raise_exception": _refuse,
            "enable_thinking": False,
        }
        named_tokens = {name: settings.get(name) for name in ("bos_token", "eos_token")}
        self._template = environment.from_string(settings["chat_template"], named_tokens)
        self.calls_tools = all(each in settings["chat_template"] for each in (CALL_OPEN_TAG, "<|im_start|>"))
        """Whether the template has the model write tool calls in the one format that we parse."""
        self._shows_calls = "tool_calls" in settings["chat_template"]
        self._marks_results = _RESULT_OPEN_TAG in settings["chat_template"]

    def encode(self, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> list[int]:
        # Escaped here too, since not every template passes them through `tojson`.
        offered = [{"type": "function", "function": json.loads(self._as_json(asdict(t)))} for t in tools]
        prompt = self._template.render(
            messages=[self._template_message(message) for message in messages],
            tools=offered or None,  # Llama 3's template demands a call even for an empty list
            add_generation_prompt=True,
        )
        prompt = prompt.replace(_USER_TURN + _SYSTEM_TURN, _SYSTEM_TURN)  # an offer comes before its request
        if messages and messages[-1].must_call:
            prompt += CALL_OPENING
        return self.tokenizer.encode(prompt, add_special_tokens=False).ids

    def _template_message(self, message: Message) -> dict[str, object]:
        text = self.escape_controls(message.text)
        if message.tools:
            offer = _OFFER.format("\n".join(self._as_json(asdict(tool)) for tool in message.tools))
            text = _SYSTEM_TURN + offer + _USER_TURN + text
        if message.role == "tool" and not self._marks_results:  # or it would read as the user's own words
            text = f"{_RESULT_OPEN_TAG}\n{text}\n{_RESULT_CLOSE_TAG}"
        calls = [
            {"name": self.escape_controls(call.name), "arguments": dict(call.arguments)}
            for call in (message.calls if message.role == "assistant" else ())
        ]
        if calls and self._shows_calls:
            listed = [{"type": "function", "function": call} for call in calls]
            return {"role": message.role, "content": text, "tool_calls": listed}
        written = (f"{CALL_OPEN_TAG}\n{self._as_json(call)}\n{CALL_CLOSE_TAG}" for call in calls)
        return {"role": message.role, "content": "\n".join(filter(None, [text, *written]))}

    def _as_json(self, value: object, ensure_ascii: bool = False, **options: Any) -> str:
        """Replaces Jinja's `tojson`, which is made for HTML: it escapes "<" and sorts keys."""
        return self.escape_controls(json.dumps(value, ensure_ascii=ensure_ascii, **options))
