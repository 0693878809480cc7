"""What the model manager tells the window."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from voicedesk.app.task_queue import Task
from voicedesk.events import Event
from voicedesk.hardware.results import BackendStatus, Placement
from voicedesk.install.overview import ModelStatus
from voicedesk.install.profiles import Offer
from voicedesk.models.catalogue import Model, Role
from voicedesk.models.progress import Progress

CHOSEN = ".chosen"
"""The key of the task that gets the models which the user has chosen to talk with."""


@dataclass(frozen=True)
class SetupNeeded(Event):
    """Nothing is downloaded unasked. `offers` is empty if the models have been chosen already."""

    offers: list[Offer]
    missing: list[Model]


@dataclass(frozen=True)
class ModelsLoaded(Event):
    models: dict[Role, Model]
    placements: dict[Role, Placement] = field(default_factory=dict)
    voice: str = ""
    """The speaker or saved voice in use. Empty for the model's default."""
    hears_directly: bool = False


@dataclass(frozen=True)
class ModelsUnloaded(Event):
    """Their memory is free until `Loader.reload`, which ends in `ModelsLoaded`."""


@dataclass(frozen=True)
class HardwareListed(Event):
    backends: list[BackendStatus]


@dataclass(frozen=True)
class ConsentNeeded(Event):
    """The model's download waits for `answer` to be called."""

    model: Model
    answer: Callable[[bool], None]


@dataclass(frozen=True)
class Installing(Event):
    """Of the task that is running."""

    progress: Progress


@dataclass(frozen=True)
class QueueChanged(Event):
    tasks: tuple[Task, ...]


@dataclass(frozen=True)
class TaskEnded(Event):
    """It failed, came to its end, or else was paused or cancelled."""

    task: Task
    problem: str
    finished: bool


@dataclass(frozen=True)
class ModelsListed(Event):
    statuses: list[ModelStatus]
    folder: Path
    free_bytes: int
