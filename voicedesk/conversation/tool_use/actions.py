"""A tool that a chat model may call: a skill's, or another program's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tool_calls import INVALID_ARGUMENTS
from voicedesk.engines.protocols import Tool, ToolCall


class Risk(Enum):
    """When a call needs the user's approval."""

    NONE = auto()
    IF_MISLED = auto()
    """Once the model has read another program's text, which may have told it what to do."""
    CHANGES_OUTSIDE = auto()
    """Always."""


@dataclass(frozen=True)
class ToolAction:
    """A tool, with the means to run it."""

    tool: Tool
    title: str
    """Its name as the user sees and hears it."""
    risk: Risk
    run: Callable[[Mapping[str, Any], CancelToken], str]
    """Runs a call, and may block. Raises `VoicedeskError` if it fails."""
    skill: str | None = None
    """The skill that it belongs to, whose result is the reply. Any other result is for the model."""
    server: str = ""
    """The name of the MCP server that it belongs to."""
    probability: Callable[[Mapping[str, float]], float | None] = lambda odds: None
    """Reads from the classifier's odds how likely it is to be wanted. None if the classifier lacks it."""
    is_unasked: Callable[[Mapping[str, Any]], bool] = lambda arguments: False
    """Whether a call would change something though the user gave no order, and so needs approval."""

    def problem_with(self, call: ToolCall) -> str:
        """Returns what is wrong with a call's arguments, if anything, for the model to try again."""
        from jsonschema import Draft202012Validator, exceptions, validators  # slow to import
        from referencing import Registry

        if call.arguments is INVALID_ARGUMENTS:
            return "The arguments must be one JSON object."
        schema = dict(self.tool.parameters)
        # Without a registry of its own, it would fetch whatever address a schema refers to.
        validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
        try:
            error = exceptions.best_match(validator.iter_errors(call.arguments))
        except Exception:  # the schema is at fault, and its server will judge the arguments
            return ""
        return f"Wrong arguments at {error.json_path}: {error.message}" if error else ""
