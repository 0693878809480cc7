"""Tool-call helpers that the chat engines share."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from voicedesk.engines.protocols import Message

INVALID_ARGUMENTS: Mapping[str, Any] = MappingProxyType({})
"""A sentinel for arguments that are not a JSON object. Such a call must not run as if it had none."""


def parse_arguments(written: object) -> Mapping[str, Any]:
    """Returns a call's arguments, given as JSON text or already parsed, or else `INVALID_ARGUMENTS`."""
    try:
        arguments = json.loads(written or "{}") if isinstance(written, str) else written
        json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        return INVALID_ARGUMENTS
    return arguments if isinstance(arguments, dict) else INVALID_ARGUMENTS


def new_call_id() -> str:
    return secrets.token_hex(5)[:9]  # Mistral's templates take no other length


def truncate_result(result: Message, characters: int) -> Message:
    """Returns a tool's result truncated to `characters`, with a note that says so."""
    if len(result.text) <= characters:
        return result
    return replace(result, text=f"{result.text[:characters]}\n[The rest was cut.]")
