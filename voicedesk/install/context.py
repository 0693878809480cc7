"""What an install needs from whoever asked for it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from voicedesk.cancel import CancelToken
from voicedesk.install.consent import Consent
from voicedesk.models.catalogue import Model, Role
from voicedesk.models.progress import Progress
from voicedesk.models.store import ModelStore


@dataclass(frozen=True)
class InstallContext:
    """Where models are installed, for which backends, and how the user is asked and kept informed."""

    store: ModelStore
    backends: Mapping[Role, str]
    consent: Consent
    cancel: CancelToken
    on_progress: Callable[[Progress], None]
    on_notice: Callable[[str], None]
    make_room: Callable[[Model], None] = lambda model: None
    """Frees the GPU's memory, if need be, before another process loads this model there."""
    before_install: Callable[[], None] = lambda: None
    """Called before each model's download, so that those which have arrived can be put to use."""
