"""Checking a model on the backend that it will use, and keeping what was found."""

from collections.abc import Callable, Mapping
from pathlib import Path

from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.models import builder
from voicedesk.models.catalogue import Model, Role
from voicedesk.models.hardware import Hardware
from voicedesk.models.machine import Machine, fits_in_memory
from voicedesk.models.progress import Progress
from voicedesk.models.seating import Stages, seat
from voicedesk.models.status import Finding, Trial
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import AUTO, CPU, Backend

_Watcher = Callable[[Progress], None]


class Examiner:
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
        self._records = hardware.trials.records

    def admit(self, model: Model, stages: Stages, folder: Path, on_progress: _Watcher) -> None:
        """For a model that has just been built, to run among `stages`. Raises if it is no good."""
        self._records.forget_model(model)
        try:
            self._examine(model, stages, folder, on_progress)
        except VoicedeskError:
            self._records.forget_model(model)
            raise

    def measure(self, model: Model, stages: Stages, on_progress: _Watcher) -> None:
        """For one that was installed on other hardware, or for another backend. A failure is a finding."""
        try:
            self._examine(model, stages, self._store.folder(model), on_progress)
        except VoicedeskError as error:
            backend = seat(stages, Machine(self._records, self._wanted)).backends[model]
            finding = Finding(f"{error} `voicedesk backends --retest` has it checked again.")
            self._records.add_findings(model, backend, {model.role: finding})

    def _examine(self, model: Model, stages: Stages, folder: Path, on_progress: _Watcher) -> None:
        def check(on: Backend) -> dict[Role, Finding]:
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
        self._records.add_findings(model, backend.id, findings)

    def _backend_for(self, model: Model, stages: Stages, folder: Path) -> Backend:
        machine = Machine(self._records, self._wanted)
        if model.role not in self._wanted or seat(stages, machine).is_crowded_out(model):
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
