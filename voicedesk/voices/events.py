"""What the studio tells the window. Events arrive on background threads."""

from dataclasses import dataclass, field

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.events import Event
from voicedesk.voices.saved import SavedVoice


@dataclass(frozen=True)
class VoicesListed(Event):
    voices: list[SavedVoice]


@dataclass(frozen=True)
class JobEvent(Event):
    job: CancelToken
    """As the call that began the job returned it."""


@dataclass(frozen=True)
class Sounding(JobEvent):
    pass


@dataclass(frozen=True)
class Recorded(JobEvent):
    seconds: float


@dataclass(frozen=True)
class Transcribing(JobEvent):
    pass


@dataclass(frozen=True)
class ClipMade(JobEvent):
    clip: Samples = field(compare=False, repr=False)
    transcript: str | None
    """None if no recogniser is loaded."""


@dataclass(frozen=True)
class JobEnded(JobEvent):
    """A job's last event, which always arrives."""

    problem: str = ""
