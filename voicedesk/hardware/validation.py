"""Validating a model where it will run: its check after an install, and a smoke test before it is loaded."""

from collections.abc import Callable, Mapping
from pathlib import Path

from voicedesk import paths
from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.hardware.devices import Hardware
from voicedesk.hardware.estimate import Machine, fits_in_memory
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.placement import ModelSet, assign_backends
from voicedesk.hardware.results import CheckResult, Trial
from voicedesk.hardware.subprocess_job import ChildFailure
from voicedesk.hardware.validation_job import PROGRESS_STEPS, JobSteps, ValidationJob, check
from voicedesk.models.catalogue import Model, Role
from voicedesk.models.progress import Progress
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import AUTO, CPU

_OnProgress = Callable[[Progress], None]


class Validator:
    """Checks a model on the backend that placement gives it among `model_set`, and records the findings."""

    def __init__(
        self,
        store: ModelStore,
        hardware: Hardware,
        wanted: Mapping[Role, str],
        on_notice: Callable[[str], None],
        cancel: CancelToken,
    ) -> None:
        self._store, self._hardware, self._wanted = store, hardware, wanted
        self._on_notice, self._cancel = on_notice, cancel
        self._measurements = hardware.measurements

    def check_new(self, model: Model, model_set: ModelSet, folder: Path, on_progress: _OnProgress) -> None:
        """Checks a model that has just been built in `folder`. Raises `VoicedeskError` if it fails."""
        self._measurements.forget_model(model)
        try:
            self._check(model, model_set, folder, on_progress)
        except VoicedeskError:
            self._measurements.forget_model(model)
            raise

    def measure(self, model: Model, model_set: ModelSet, on_progress: _OnProgress) -> None:
        """Checks an installed model on hardware that is new to it. A failure is recorded, not raised."""
        try:
            self._check(model, model_set, self._store.folder(model), on_progress)
        except VoicedeskError as error:
            backend = assign_backends(model_set, Machine(self._measurements, self._wanted)).backends[model]
            finding = CheckResult(f"{error} `voicedesk backends --retest` has it checked again.")
            self._measurements.add_findings(model, backend, {model.role: finding})

    def _check(self, model: Model, model_set: ModelSet, folder: Path, on_progress: _OnProgress) -> None:
        on_progress(Progress(model.id, "check", 0, PROGRESS_STEPS))  # trials of backends come first
        model_set = model_set if model in model_set.values() else {model.role: model}
        device_map = self._hardware.place(model_set, self._wanted, only=model, folder=folder)
        backend = self._hardware.backend_for(model, device_map)
        if backend.is_accelerator:
            self._hardware.make_room(model)
        elif not fits_in_memory(model):
            raise VoicedeskError(
                f"{model.name} is too large for the CPU's memory. {device_map.reason(model)}"
            )
        try:
            findings = check(model, self._store, folder, backend, on_progress, self._cancel)
        except VoicedeskError as error:
            if backend.is_reference or device_map.machine.wanted(model) != AUTO or not fits_in_memory(model):
                raise
            self._on_notice(f"{error} Trying it on the CPU.")
            # If it fails there too, the backend was not at fault.
            findings = check(model, self._store, folder, CPU, on_progress, self._cancel)
            self._hardware.trials.record(model, backend, Trial(str(error)))
            backend = CPU
        self._measurements.add_findings(model, backend.id, findings)
        for finding in findings.values():
            for problem in filter(None, (finding.problem, *finding.failed_parts.values())):
                self._on_notice(f"{problem} The model can be used without it.")


def smoke_test(model: Model, store: ModelStore, measurements: Measurements, cancel: CancelToken) -> None:
    """Loads and runs the model on the CPU in a child process. Raises `VoicedeskError` if that crashes."""
    log = paths.logs() / f"load-{model.id}.log"
    try:
        ValidationJob(model, store, CPU, JobSteps.LOAD | JobSteps.RUN).run(log, cancel)
    except ChildFailure as failure:
        if failure.crashed:
            problem = (
                f"Loading {model.name} {failure}. The processor may lack instructions that it needs, memory "
                f"may be short, or a file may be damaged. Verify it, or choose another. The log is {log}."
            )
            measurements.add_smoke_test(model, crash=problem)
            raise VoicedeskError(problem) from None
    except (VoicedeskError, OSError):
        pass  # the real load reports any failure that is no crash
    else:
        measurements.add_smoke_test(model)
