"""Messages to tokens, and tokens back to text."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from voicedesk.engines.protocols import Message, Tool
from voicedesk.runtime.convert.checkpoint import read_json
from voicedesk.storage.text import scrub

CALL_OPEN_TAG, CALL_CLOSE_TAG = "<tool_call>", "</tool_call>"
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


class Prompter(PromptFormat):
    """The prompt format of the Jinja chat template that was published with the model."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, read_json(folder / "generation_config.json")["eos_token_id"])
        settings = read_json(folder / "tokenizer_config.json")
        environment = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        environment.filters["tojson"] = self._as_json
        named_tokens = {name: settings.get(name) for name in ("bos_token", "eos_token")}
        self._template = environment.from_string(settings["chat_template"], named_tokens)
        self.calls_tools = CALL_OPEN_TAG in settings["chat_template"]
        """Whether the template has the model write tool calls in the one format that we parse."""

    def encode(self, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> list[int]:
        prompt = self._template.render(
            messages=[self._template_message(message) for message in messages],
            tools=[{"type": "function", "function": asdict(tool)} for tool in tools],
            add_generation_prompt=True,
        )
        return self.tokenizer.encode(prompt, add_special_tokens=False).ids

    def _template_message(self, message: Message) -> dict[str, object]:
        described: dict[str, object] = {"role": message.role, "content": self.escape_controls(message.text)}
        if message.role == "assistant" and message.calls:
            described["tool_calls"] = [
                {
                    "type": "function",
                    "function": {"name": self.escape_controls(call.name), "arguments": dict(call.arguments)},
                }
                for call in message.calls
            ]
        return described

    def _as_json(self, value: object, ensure_ascii: bool = False, **options: Any) -> str:
        """Replaces Jinja's `tojson`, which is made for HTML: it escapes "<" and sorts keys."""
        return self.escape_controls(json.dumps(value, ensure_ascii=ensure_ascii, **options))
