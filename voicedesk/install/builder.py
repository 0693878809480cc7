"""Building a model from its downloads, in a child process."""

import importlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from voicedesk.cancel import CancelToken
from voicedesk.hardware.subprocess_job import ChildFailure, Report, call_in_child
from voicedesk.hardware.validation_job import PROGRESS_STEPS, install_error, install_log
from voicedesk.models.catalogue import Model
from voicedesk.models.manifest import write_manifest
from voicedesk.models.progress import Meter, Progress
from voicedesk.models.store import ModelStore
from voicedesk.runtime.convert.resume import RESUME_FILE


def build(
    model: Model,
    store: ModelStore,
    target: Path,
    on_progress: Callable[[Progress], None],
    cancel: CancelToken,
) -> list[str]:
    """Turns the model's downloads into a sealed `target`. Returns its engine's notices for the user."""
    try:
        return call_in_child(partial(_build, model, store, target), on_progress, install_log(model), cancel)
    except ChildFailure as failure:
        raise install_error("Preparing", model, failure) from None


def _build(model: Model, store: ModelStore, target: Path, report: Report) -> list[str]:
    meter = Meter(report, model.id, "calibrate" if model.form == "compact" else "build", PROGRESS_STEPS)
    meter.reach(0)
    with store.locked(model, lambda: None, "builder"):
        if model.shards:
            (target / RESUME_FILE).touch()  # which lets the engine delete each one that it has read
        notices = importlib.import_module(model.engine).build(
            store.downloads(model),
            target,
            model.options,
            lambda done: meter.reach(int(done * PROGRESS_STEPS)),
        )
        write_manifest(model, target)
    meter.reach(PROGRESS_STEPS)
    return list(notices or ())
