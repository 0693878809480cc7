"""The base of all events, by which the core tells a user interface what happens. They come on any thread."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Event:
    pass


@dataclass(frozen=True)
class Notice(Event):
    """Something the user should know, with the next step where there is one."""

    text: str
    is_error: bool = False
    cause: Exception | None = field(default=None, compare=False)
    """The failure behind an error, for a handler that can recover from it."""
