"""Measuring again the speeds that other programs may have disturbed."""

from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.hardware import cpu_load
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.validation_job import check
from voicedesk.models.catalogue import Model
from voicedesk.models.progress import Progress
from voicedesk.models.store import ModelStore

_MAX_UNASKED_BYTES = 3_000_000_000  # a larger model takes minutes, and memory that others may need


def due_for_remeasuring(models: Iterable[Model], store: ModelStore) -> list[Model]:
    """Returns the models with a disturbed speed that are small enough to time unasked. Empty if busy."""
    measurements, free_bytes = Measurements(store), psutil.virtual_memory().available
    due = [
        model
        for model in models
        if measurements.disturbed_backends(model)
        and store.possible_forms(model)[0].memory_bytes <= min(_MAX_UNASKED_BYTES, free_bytes)
        and store.is_installed(model)
    ]
    return due if due and not cpu_load.is_busy() else []


def remeasure(
    model: Model,
    store: ModelStore,
    measurements: Measurements,
    on_progress: Callable[[Progress], None],
    cancel: CancelToken,
    make_room: Callable[[Model], None] = lambda model: None,
) -> None:
    """Replaces the model's disturbed speeds. A failed check drops them, and leaves the model usable."""
    from voicedesk.runtime.ort import providers  # loads the runtime, which listing models can do without

    for name in measurements.disturbed_backends(model):
        findings = {}
        if backend := providers.backends().get(name):
            if backend.is_accelerator:
                make_room(model)
            with suppress(VoicedeskError):
                findings = check(model, store, store.folder(model), backend, on_progress, cancel)
        measurements.replace_disturbed(model, name, findings)
