"""The events of a conversation. They arrive on background threads."""

from dataclasses import dataclass
from enum import StrEnum

from voicedesk.events import Event


class Phase(StrEnum):
    """What the assistant is doing, as the window and `ctl status` show it."""

    LOADING = "loading"
    IDLE = "idle"
    LISTENING = "listening"
    THINKING = "thinking"
    SPEAKING = "speaking"
    ERROR = "error"


class HandsFreeMode(StrEnum):
    """What hands-free is doing with the microphone."""

    CLOSED = "closed"
    ASLEEP = "asleep"
    """The microphone is open, and a request needs the wake phrase."""
    AWAKE = "awake"


@dataclass(frozen=True)
class PhaseChanged(Event):
    phase: Phase


@dataclass(frozen=True)
class Heard(Event):
    """All of the user's words so far, spoken or typed. Each replaces the last until one is final."""

    turn: int
    text: str
    final: bool


@dataclass(frozen=True)
class Replied(Event):
    """More of the reply, to append. It may hold Markdown, and never holds the model's thoughts."""

    turn: int
    text: str


@dataclass(frozen=True)
class Timings:
    """Milliseconds from the end of the input to the first audio, as `wait`, and each stage's share."""

    asr: int
    llm: int
    tts: int
    wait: int


@dataclass(frozen=True)
class Answering(Event):
    """The first sound of the reply has been played."""

    turn: int
    timings: Timings


@dataclass(frozen=True)
class TurnEnded(Event):
    """A turn's last event, which always arrives. `heard` is empty if the turn came to nothing.

    `remembered` is the start of the reply that the model keeps: all of it, unless it was interrupted.
    """

    turn: int
    heard: str
    remembered: str
    interrupted: bool
    skill: str | None = None
    """The skill that answered, or None if the chat model did."""
    unspoken: str = ""
    """The rest of an interrupted reply, which was shown and not played."""


@dataclass(frozen=True)
class Confirmed(Event):
    """A turn has changed something, and its reply is a skill's or a tool's confirmation of that."""

    turn: int
    can_undo: bool


@dataclass(frozen=True)
class Returned(Event):
    """A typed request needs models that are not there, so its text goes back to where it was typed."""

    text: str


@dataclass(frozen=True)
class ModelsWanted(Event):
    """A turn is waiting for models that were unloaded."""


@dataclass(frozen=True)
class HandsFreeChanged(Event):
    mode: HandsFreeMode
    is_on: bool = False
    """Whether the setting is on. The mode is still closed while it waits for models or a microphone."""


@dataclass(frozen=True)
class ConversationReset(Event):
    """The conversation has been cleared. This follows the end of its last turn."""

    resumed: bool = False
    """Whether a stored conversation has taken its place."""
