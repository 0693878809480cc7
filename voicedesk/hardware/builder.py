"""Building a model and checking it, each in a child process."""

import importlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from voicedesk import paths
from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.hardware.cpu_load import LoadMeter, disturbs
from voicedesk.hardware.results import CheckResult
from voicedesk.hardware.subprocess_job import ChildFailure, Report, call_in_child
from voicedesk.models.catalogue import Model, Role
from voicedesk.models.manifest import seal
from voicedesk.models.progress import Meter, Progress, format_size
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import Backend
from voicedesk.runtime.convert.resume import RESUME_FILE

CHECK_MODULE = "voicedesk.hardware.checks"
STEPS = 1000

_T = TypeVar("_T")


class BuildError(VoicedeskError):
    pass


def build(
    model: Model,
    store: ModelStore,
    target: Path,
    on_progress: Callable[[Progress], None],
    cancel: CancelToken,
) -> list[str]:
    """Turns the model's downloads into a sealed `target`. Returns what its engine wants the user told."""
    return _in_child("Preparing", model, partial(_build, model, store, target), on_progress, cancel)


def check(
    model: Model,
    store: ModelStore,
    folder: Path,
    backend: Backend,
    on_progress: Callable[[Progress], None],
    cancel: CancelToken,
) -> dict[Role, CheckResult]:
    """Raises `VoicedeskError` if the model fails in its own role. It can do without its others."""
    job = partial(_check, model, store, folder, backend, CHECK_MODULE)
    meter = Meter(on_progress, model.id, "check", STEPS)
    meter.reach(0)
    findings, load = _in_child("Testing", model, job, lambda done: meter.reach(int(done * STEPS)), cancel)
    if problem := findings[model.role].problem:
        raise BuildError(problem)
    meter.reach(STEPS)
    return {
        role: replace(each, disturbed=bool(each.speed) and disturbs(load)) for role, each in findings.items()
    }


def _in_child(
    doing: str, model: Model, job: Callable[[Report], _T], on_report: Report, cancel: CancelToken
) -> _T:
    log = paths.logs() / f"install-{model.id}.log"
    try:
        return call_in_child(job, on_report, log, cancel)
    except ChildFailure as failure:
        advice = (
            f"Free {format_size(model.memory_bytes)} of memory and try again, "
            "or choose another model. The log is"
            if failure.crashed
            else "Choose another model, or report it with"
        )
        raise BuildError(f"{doing} {model.name} {failure}. {advice} {log}.") from None


def _build(model: Model, store: ModelStore, target: Path, report: Report) -> list[str]:
    meter = Meter(report, model.id, "build", STEPS)
    meter.reach(0)
    with store.locked(model, lambda: None, "builder"):
        if model.shards:
            (target / RESUME_FILE).touch()  # which lets the engine delete each one that it has read
        remarks = importlib.import_module(model.engine).build(
            store.downloads(model), target, model.options, lambda done: meter.reach(int(done * STEPS))
        )
        seal(model, target)
    meter.reach(STEPS)
    return list(remarks or ())


def _check(
    model: Model, store: ModelStore, folder: Path, backend: Backend, module: str, report: Report
) -> tuple[dict[Role, CheckResult], float]:
    """The findings, and other programs' peak load meanwhile."""
    check_model, load = importlib.import_module(module).check_model, LoadMeter()

    def on_done(share: float) -> None:
        load.mark()
        report(share)

    return check_model(model, folder, store, backend, on_done), load.peak()
