"""The one job that runs a model in a child process: load, run, time, compare with the CPU, check the output.

A smoke test, a trial and a check are each some of its steps. Only the child imports the runtime.
"""

import importlib
import math
import tempfile
import timeit
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from functools import partial
from pathlib import Path
from typing import Any

from voicedesk import paths
from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.hardware import cpu_load
from voicedesk.hardware.results import CheckResult, Trial
from voicedesk.hardware.subprocess_job import ChildFailure, Report, call_in_child
from voicedesk.models.catalogue import Model, Role
from voicedesk.models.loading import load
from voicedesk.models.progress import Meter, Progress, format_size
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import CPU, Backend, BackendError
from voicedesk.runtime.gpu import find_gpu

PROGRESS_STEPS = 1000
_MAX_DIFFERENCE = 0.3  # backends round activations to 8 bits differently; a broken kernel gives about 1


class JobSteps(Flag):
    LOAD = auto()
    """Load the whole engine."""
    RUN = auto()
    """Run the engine's trial workload."""
    TIME = auto()
    """Time that workload."""
    COMPARE = auto()
    """Run and time it on the reference backend too, and require much the same output."""
    CHECK = auto()
    """Give the model a real task in each role, check the answer, and measure its speed."""


@dataclass(frozen=True)
class Outcome:
    trial: Trial = field(default_factory=Trial)
    findings: dict[Role, CheckResult] = field(default_factory=dict)
    peak_load: float = 0.0
    """Other programs' highest share of the processor meanwhile."""


@dataclass(frozen=True)
class ValidationJob:
    model: Model | None
    """None is the probe: a small graph that tests the backend alone."""
    store: ModelStore
    backend: Backend
    steps: JobSteps
    folder: Path | None = None
    """Where the model is, if it is not yet in its place in the store."""

    def run(
        self, log: Path, cancel: CancelToken, on_progress: Callable[[float], None] = lambda share: None
    ) -> Outcome:
        """Raises the child's `VoicedeskError`, or `ChildFailure`. Marks the timings that were disturbed."""
        before_comparing: list[Trial] = []

        def on_report(report: Trial | float) -> None:
            if isinstance(report, Trial):
                before_comparing.append(report)
            else:
                on_progress(report)

        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            try:
                outcome = call_in_child(partial(execute, self, Path(scratch)), on_report, log, cancel)
            except ChildFailure:
                if self.model and before_comparing:  # the backend passed, and only the CPU failed
                    return Outcome(replace(before_comparing[0], failed_on_cpu=True))
                raise
        if not cpu_load.disturbs(outcome.peak_load):
            return outcome
        timing_matters = bool(outcome.trial.cpu_ms) if self.model else self.backend.is_reference
        findings = {
            role: replace(each, disturbed=bool(each.speed)) for role, each in outcome.findings.items()
        }
        return replace(outcome, trial=replace(outcome.trial, disturbed=timing_matters), findings=findings)


def check(
    model: Model,
    store: ModelStore,
    folder: Path,
    backend: Backend,
    on_progress: Callable[[Progress], None],
    cancel: CancelToken,
) -> dict[Role, CheckResult]:
    """Runs the check. Raises `VoicedeskError` if the model fails in its own role, not its others."""
    job = ValidationJob(model, store, backend, JobSteps.CHECK, folder)
    meter = Meter(on_progress, model.id, "check", PROGRESS_STEPS)
    meter.reach(0)
    try:
        outcome = job.run(install_log(model), cancel, lambda share: meter.reach(int(share * PROGRESS_STEPS)))
    except ChildFailure as failure:
        raise install_error("Testing", model, failure) from None
    if problem := outcome.findings[model.role].problem:
        raise VoicedeskError(problem)
    meter.reach(PROGRESS_STEPS)
    return outcome.findings


def install_log(model: Model) -> Path:
    return paths.logs() / f"install-{model.id}.log"


def install_error(doing: str, model: Model, failure: ChildFailure) -> VoicedeskError:
    """Returns the error for a child process that failed while `doing` a step of an install."""
    advice = (
        f"Free {format_size(model.memory_bytes)} of memory and try again, or choose another model. The log is"
        if failure.crashed
        else "Choose another model, or report it with"
    )
    return VoicedeskError(f"{doing} {model.name} {failure}. {advice} {install_log(model)}.")


def execute(job: ValidationJob, scratch: Path, report: Report) -> Outcome:
    """The child's side. It reports the share of a check that is done, and a trial before it is compared."""
    model, meter, trial, findings = job.model, cpu_load.LoadMeter(), Trial(), {}

    def on_progress(share: float) -> None:
        meter.mark()
        report(share)

    if model and JobSteps.LOAD in job.steps:
        load(model, job.store, job.backend, job.folder)
    if JobSteps.RUN in job.steps:
        trial = _run_trial(job, scratch, report)
    if model and JobSteps.CHECK in job.steps:
        from voicedesk.hardware import checks  # brings the audio libraries, which a trial does without

        folder = job.folder or job.store.folder(model)
        findings = checks.check_model(model, folder, job.store, job.backend, on_progress)
    return Outcome(trial, findings, meter.peak())


def _run_trial(job: ValidationJob, scratch: Path, report: Report) -> Trial:
    import numpy as np

    from voicedesk.runtime import probe
    from voicedesk.runtime.ort.session import nodes_left_to_cpu

    def run_on(backend: Backend) -> tuple[Any, Trial]:
        if model := job.model:
            folder = job.folder or job.store.folder(model)
            run = importlib.import_module(model.engine).trial_workload(folder, model.options, backend)
        else:
            run = probe.Probe(scratch / backend.id, backend)
        output = run()
        best_s = min(timeit.repeat(run, number=1, repeat=3)) if JobSteps.TIME in job.steps else 0
        trial = Trial(ms=math.ceil(10_000 * best_s) / 10, nodes_on_cpu=nodes_left_to_cpu())
        if isinstance(run, probe.Probe):
            trial = replace(trial, bytes_per_s=run.bytes_per_s(), prompt_bytes_per_s=run.prompt_bytes_per_s())
        return output, trial

    output, trial = run_on(job.backend)
    if JobSteps.COMPARE in job.steps:
        report(trial)
        expected, on_cpu = run_on(CPU)
        if not np.linalg.norm(output - expected) <= _MAX_DIFFERENCE * np.linalg.norm(expected):
            raise BackendError(job.backend, "its results differ from the CPU's")
        trial = replace(trial, cpu_ms=on_cpu.ms)
    if job.model:
        return trial
    gpu = None if job.backend.memory == CPU.memory else find_gpu()
    return replace(trial, gpu=gpu)
