"""The voice service's events. They arrive on background threads."""

from dataclasses import dataclass, field

from voicedesk.audio import Samples
from voicedesk.events import Event, JobEvent
from voicedesk.voices.saved import SavedVoice


@dataclass(frozen=True)
class VoicesListed(Event):
    voices: list[SavedVoice]


@dataclass(frozen=True)
class Sounding(JobEvent):
    """The job's sound has started to play."""


@dataclass(frozen=True)
class Recorded(JobEvent):
    """The length of the recording so far."""

    seconds: float


@dataclass(frozen=True)
class Transcribing(JobEvent):
    pass


@dataclass(frozen=True)
class ClipMade(JobEvent):
    """A clip is ready to be saved as a voice."""

    clip: Samples = field(compare=False, repr=False)
    transcript: str | None
    """Its words, or None if no recogniser is loaded."""
