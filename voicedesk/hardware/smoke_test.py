"""Loading a model in a child process first, wherever it might take the program down with it."""

import importlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from voicedesk import paths
from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.results import CheckResult
from voicedesk.hardware.subprocess_job import ChildFailure, Report, call_in_child
from voicedesk.models.catalogue import Model
from voicedesk.models.loading import load
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import CPU


@contextmanager
def crash_guard(models: Iterable[Model], store: ModelStore, cancel: CancelToken) -> Iterator[None]:
    """For the block that loads `models` on the CPU. Raises, naming the cause, if one of them would crash.

    Those are tried that have never run on this processor, and all of them if the last such block never ended.
    """
    marker, measurements = paths.logs() / "loading", Measurements(store)
    died = marker.exists()
    for model in models:
        if store.holds(model) and (died or not measurements.has_run(model)):
            _rehearse(model, store, measurements, cancel)
    with suppress(OSError):
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
    try:
        yield
    finally:
        with suppress(OSError):
            marker.unlink()


def _rehearse(model: Model, store: ModelStore, measurements: Measurements, cancel: CancelToken) -> None:
    log = paths.logs() / f"load-{model.id}.log"
    try:
        call_in_child(partial(_load_and_run, model, store), lambda report: None, log, cancel)
    except ChildFailure as failure:
        if failure.crashed:
            problem = (
                f"Loading {model.name} {failure}. The processor may lack instructions that it needs, memory "
                f"may be short, or a file may be damaged. Verify it, or choose another. The log is {log}."
            )
            measurements.add_findings(model, CPU.id, {model.role: CheckResult(problem)})
            raise VoicedeskError(problem) from None
    except (VoicedeskError, OSError):
        pass  # what is no crash is told by the real load
    else:
        if (finding := measurements.finding(model, model.role, CPU.id)) and finding.problem.startswith(
            "Loading"
        ):
            measurements.forget_model(model)
        measurements.note_run(model)


def _load_and_run(model: Model, store: ModelStore, report: Report) -> None:
    load(model, store)
    importlib.import_module(model.engine).trial_workload(store.folder(model), model.options, CPU)()
