"""What the model manager tells the window."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from voicedesk.app.task_queue import Task
from voicedesk.events import Event, Notice
from voicedesk.hardware.results import BackendStatus, Placement
from voicedesk.install.offers import Offer
from voicedesk.install.overview import ModelStatus
from voicedesk.models.catalogue import Model, Role
from voicedesk.models.progress import Progress

CHOSEN = ".chosen"
"""The key of the task that gets the models which the user has chosen to talk with."""


@dataclass(frozen=True)
class SetupNeeded(Event):
    """Models must be chosen or agreed to. `offers` is empty if they have been chosen already."""

    offers: list[Offer]
    missing: list[Model]


@dataclass(frozen=True)
class InstallRemark(Notice):
    """A note on how the first models' download is going, such as a step down."""


@dataclass(frozen=True)
class ModelsFailed(Notice):
    """There are no models to talk with, for this reason. It takes the place of every `InstallRemark`."""

    in_download: bool = False


@dataclass(frozen=True)
class BetterModelsFound(Event):
    """This machine keeps up with better models than those in use. The offer holds just the new ones."""

    offer: Offer


@dataclass(frozen=True)
class ModelsLoaded(Event):
    """These models are ready for a turn."""

    models: dict[Role, Model]
    placements: dict[Role, Placement] = field(default_factory=dict)
    voice: str = ""
    """The speaker or saved voice in use. Empty for the model's default."""
    hears_directly: bool = False


@dataclass(frozen=True)
class ModelsSuspended(Event):
    """The loaded models are about to be freed, so whatever still uses them must stop."""


@dataclass(frozen=True)
class ModelsUnloaded(Event):
    """The user has freed the models' memory. `ModelsLoaded` follows once a turn has asked for them."""


@dataclass(frozen=True)
class HardwareListed(Event):
    backends: list[BackendStatus]


@dataclass(frozen=True)
class ConsentNeeded(Event):
    """A model's download waits until `answer` is told whether the user agrees to it and its terms."""

    model: Model
    answer: Callable[[bool], None]


@dataclass(frozen=True)
class Installing(Event):
    """The progress of the task that is running."""

    progress: Progress


@dataclass(frozen=True)
class QueueChanged(Event):
    tasks: tuple[Task, ...]


@dataclass(frozen=True)
class TaskEnded(Event):
    """A task has stopped: with a `problem`, `finished`, or else paused or cancelled."""

    task: Task
    problem: str
    finished: bool


@dataclass(frozen=True)
class ModelsListed(Event):
    statuses: list[ModelStatus]
    folder: Path
    free_bytes: int
