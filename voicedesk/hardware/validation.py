"""Checking a model on the backend that it will use, and keeping what was found."""

from collections.abc import Callable, Mapping
from pathlib import Path

from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.hardware import builder
from voicedesk.hardware.devices import Hardware
from voicedesk.hardware.estimate import Machine, fits_in_memory
from voicedesk.hardware.placement import ModelSet, assign_backends
from voicedesk.hardware.results import CheckResult, Trial
from voicedesk.models.catalogue import Model, Role
from voicedesk.models.progress import Progress
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import AUTO, CPU, Backend

_Watcher = Callable[[Progress], None]


class Validator:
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
        self._measurements = hardware.trials.measurements

    def admit(self, model: Model, stages: ModelSet, folder: Path, on_progress: _Watcher) -> None:
        """For a model that has just been built, to run among `stages`. Raises if it is no good."""
        self._measurements.forget_model(model)
        try:
            self._examine(model, stages, folder, on_progress)
        except VoicedeskError:
            self._measurements.forget_model(model)
            raise

    def measure(self, model: Model, stages: ModelSet, on_progress: _Watcher) -> None:
        """For one that was installed on other hardware, or for another backend. A failure is a finding."""
        try:
            self._examine(model, stages, self._store.folder(model), on_progress)
        except VoicedeskError as error:
            backend = assign_backends(stages, Machine(self._measurements, self._wanted)).backends[model]
            finding = CheckResult(f"{error} `voicedesk backends --retest` has it checked again.")
            self._measurements.add_findings(model, backend, {model.role: finding})

    def _examine(self, model: Model, stages: ModelSet, folder: Path, on_progress: _Watcher) -> None:
        def check(on: Backend) -> dict[Role, CheckResult]:
            return builder.check(model, self._store, folder, on, on_progress, self._cancel)

        on_progress(Progress(model.id, "check", 0, builder.STEPS))  # trials of backends come first
        backend = self._backend_for(model, stages, folder)
        if backend != CPU:
            self._hardware.make_room(model)
        try:
            findings = check(backend)
        except VoicedeskError as error:
            if backend == CPU or self._wanted.get(model.role) != AUTO or not fits_in_memory(model):
                raise
            self._on_notice(f"{error} Trying it on the CPU.")
            findings = check(CPU)  # if it fails there too, the backend was not at fault
            self._hardware.trials.record(model, backend, Trial(str(error)))
            backend = CPU
        self._measurements.add_findings(model, backend.id, findings)

    def _backend_for(self, model: Model, stages: ModelSet, folder: Path) -> Backend:
        machine = Machine(self._measurements, self._wanted)
        if model.role not in self._wanted or assign_backends(stages, machine).is_offloaded(model):
            return CPU
        try:
            placement = self._hardware.place(model, machine.wanted(model), folder)
        except VoicedeskError:  # that is reported when the model is loaded; the CPU can still judge it
            if fits_in_memory(model):
                return CPU
            raise
        if placement.backend == CPU and not fits_in_memory(model):
            raise VoicedeskError(f"{model.name} is too large for the CPU's memory. {placement.reason}")
        return placement.backend
