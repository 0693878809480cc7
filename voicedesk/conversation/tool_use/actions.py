"""What a chat model may have done: a skill's tool, or another program's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tool_calls import UNREADABLE
from voicedesk.engines.protocols import Tool, ToolCall


class Risk(Enum):
    NONE = auto()
    IF_MISLED = auto()
    """It is asked about once the model has read another program's text, which may have told it what to do."""
    CHANGES_OUTSIDE = auto()
    """It is always asked about."""


@dataclass(frozen=True)
class ToolAction:
    tool: Tool
    title: str
    """As the user is told of it."""
    risk: Risk
    run: Callable[[Mapping[str, Any], CancelToken], str]
    """It may block. Raises `VoicedeskError` if it fails."""
    skill: str | None = None
    """A skill's result is the reply, word for word. Any other is for the model to read."""

    def problem_with(self, call: ToolCall) -> str:
        """For the model, which may then try again."""
        from jsonschema import Draft202012Validator, exceptions, validators  # slow to import
        from referencing import Registry

        if call.arguments is UNREADABLE:
            return "The arguments must be one JSON object."
        schema = dict(self.tool.parameters)
        # Without a registry of its own, it would fetch whatever address a schema refers to.
        validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
        try:
            error = exceptions.best_match(validator.iter_errors(call.arguments))
        except Exception:  # the schema is at fault, and its server will judge the arguments
            return ""
        return f"Wrong arguments at {error.json_path}: {error.message}" if error else ""
