"""The base of all events, by which the core tells a user interface what happens. They come on any thread."""

from dataclasses import dataclass, field

from voicedesk.cancel import CancelToken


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


@dataclass(frozen=True)
class JobEvent(Event):
    """News of work that a service does in the background."""

    job: CancelToken
    """The token that the call which began the job returned."""


@dataclass(frozen=True)
class JobEnded(JobEvent):
    """A job's last event, which always arrives."""

    problem: str = ""
