"""What the file service tells the window."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from voicedesk.documents.document import Document, Passage
from voicedesk.events import Event
from voicedesk.skills.open_file import FileAction


class Work(Enum):
    OPENING = auto()
    WAITING_FOR_MODELS = auto()
    TRANSCRIBING = auto()
    SAVING = auto()


@dataclass(frozen=True)
class FileChanged(Event):
    """Another file is open, or none."""

    document: Document | None


@dataclass(frozen=True)
class FileProgress(Event):
    work: Work
    path: Path
    fraction: float | None = None
    """None while it is not known."""
    remaining_s: float | None = None


@dataclass(frozen=True)
class FileWorkEnded(Event):
    """Opening or saving has ended, with a `problem`, a `saved` file, or neither. It always arrives."""

    problem: str = ""
    saved: Path | None = None


@dataclass(frozen=True)
class ReadingMoved(Event):
    """Reading aloud has begun, paused or reached another sentence."""

    is_reading: bool
    sentence: Passage | None
    """The one that is being read, or at which reading would go on. None at the start."""


@dataclass(frozen=True)
class Cited(Event):
    """The current turn is about the file, and its reply rests on these passages."""

    document: Document
    passages: Sequence[Passage]
    is_quotation: bool
    """Whether the reply is made of the passages, and not written by the chat model."""

    @property
    def is_of_the_whole(self) -> bool:
        """Whether the chat model was given all the text, so that no part stands out."""
        return not self.is_quotation and list(self.passages) == [(0, len(self.document.text))]


@dataclass(frozen=True)
class FileActionWanted(Event):
    """The user has asked in words for something that takes a dialog."""

    action: FileAction
