"""What the doctor finds."""

from dataclasses import dataclass
from typing import Literal

from voicedesk.events import Event

Area = Literal["sound", "libraries", "backends", "models", "keys", "permissions", "files"]
Status = Literal["ok", "warning", "problem"]
"""A problem stops voicedesk from hearing, speaking or starting. A warning costs something less."""


@dataclass(frozen=True)
class Check:
    """The result of one of the doctor's checks."""

    area: Area
    name: str
    status: Status
    detail: str
    fix: str = ""

    @classmethod
    def failed(cls, area: Area, name: str, message: object, status: Status = "problem") -> "Check":
        """Makes a check of one of our error messages, whose last sentence is the fix."""
        *cause, step = str(message).split(". ")
        return (
            cls(area, name, status, ". ".join(cause) + ".", step) if cause else cls(area, name, status, step)
        )


@dataclass(frozen=True)
class ChecksFinished(Event):
    """The results so far, and whether they are all."""

    checks: tuple[Check, ...]
    finished: bool


@dataclass(frozen=True)
class LevelTested(Event):
    """The result of the microphone's level test."""

    check: Check
