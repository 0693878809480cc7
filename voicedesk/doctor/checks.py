"""What the doctor finds."""

from dataclasses import dataclass
from typing import Literal

from voicedesk.events import Event

Area = Literal["sound", "libraries", "backends", "models", "keys", "permissions", "files"]
Status = Literal["ok", "warning", "problem"]
"""A problem stops it from hearing, speaking or starting. A warning costs something less."""


@dataclass(frozen=True)
class Check:
    area: Area
    name: str
    status: Status
    detail: str
    fix: str = ""

    @classmethod
    def failed(cls, area: Area, name: str, message: object, status: Status = "problem") -> "Check":
        """From one of our error messages, which give the cause and then the next step."""
        *cause, step = str(message).split(". ")
        return (
            cls(area, name, status, ". ".join(cause) + ".", step) if cause else cls(area, name, status, step)
        )


@dataclass(frozen=True)
class ChecksFinished(Event):
    """All that has been found so far."""

    checks: tuple[Check, ...]
    finished: bool


@dataclass(frozen=True)
class LevelTested(Event):
    check: Check
