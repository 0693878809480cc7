"""Finding the backends that work on this machine, and running the trials that placement needs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.hardware import crashes
from voicedesk.hardware.cpu_load import is_busy
from voicedesk.hardware.estimate import Machine
from voicedesk.hardware.placement import DeviceMap, ModelSet, assign_backends, fits_on_gpu
from voicedesk.hardware.results import WHILE_BUSY, BackendStatus
from voicedesk.hardware.trials import Trials
from voicedesk.models.catalogue import MODELS, SPOKEN_TOKENS_PER_S, Model, Role
from voicedesk.models.progress import format_size
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import AUTO, CPU, Backend
from voicedesk.runtime.executor import executor_of
from voicedesk.runtime.ort import providers


class Hardware:
    """The backends of this machine. Its methods may run trials, which takes seconds.

    `make_room` is called before another process loads a model onto the GPU.
    """

    def __init__(
        self,
        store: ModelStore,
        on_notice: Callable[[str], None],
        cancel: CancelToken,
        make_room: Callable[[Model], None] = lambda model: None,
    ) -> None:
        self.make_room = make_room
        self.trials, self._on_notice, self._cancel = Trials(store), on_notice, cancel
        self.measurements = self.trials.measurements
        self._timed = self._reviewed = False

    def probe(self, wanted: Mapping[Role, str], *, with_speed: bool = False) -> Machine:
        """Reports earlier crashes, and probes the backends, and `with_speed` the CPU, unless on record."""
        self.measurements.reload()
        for crash in crashes.collect(self.measurements):
            for notice in crash.notices or [
                f"voicedesk crashed the last time. To report it, send {crash.log}."
            ]:
                self._on_notice(notice)
        if set(wanted.values()) != {CPU.id}:
            self.trials.check_devices()
            if not self._reviewed:
                self._reviewed = True
                self.measurements.forget_disturbed_trials(is_busy, of_reference=False)
            for backend in providers.backends().values():
                self._problem(backend)
        if with_speed and not self._timed:
            self._timed = True
            self.measurements.forget_disturbed_trials(is_busy, of_reference=True)
            self.trials.result(None, CPU, self._cancel)
        return Machine(self.measurements, wanted)

    def survey(self) -> list[BackendStatus]:
        """Returns the status of every backend, available or not."""
        statuses = []
        for backend in providers.backends().values():
            problem = self._problem(backend)
            trials = {
                id: trial
                for id, model in MODELS.copy().items()
                if (trial := self.trials.known(model, backend))
            }
            reason = problem or executor_of(backend).describe_device(backend) + self._describe_memory(backend)
            findings = tuple(self._describe_findings(backend))
            statuses.append(BackendStatus(backend.id, not problem, reason, backend.tested, trials, findings))
        return statuses

    def place(
        self,
        model_set: ModelSet,
        wanted: Mapping[Role, str],
        failed: Mapping[str, str] | None = None,
        *,
        only: Model | None = None,
        folder: Path | None = None,
    ) -> DeviceMap:
        """Returns `assign_backends`' answer, once every trial that bears on it has run.

        `failed` gives the cause for each backend that has failed in use. With `only`, the other models are
        not tried. `folder` is where that one is, if it is not yet in the store.
        """
        machine, failed = self.probe(wanted), dict(failed or {})
        models = [only] if only else list(dict.fromkeys(model_set.values()))
        untried = []
        for model in models:
            for name in (each for each in machine.candidates(model) if each not in failed):
                try:
                    untried.append((model, self.require(name)))
                except VoicedeskError as error:
                    failed[name] = str(error)
        while True:  # a model that fails its trial leaves its room on the GPU to another
            device_map = assign_backends(model_set, Machine(self.measurements, wanted, failed))
            due = [each for each in untried if self._is_worth_trying(*each, device_map)]
            if not due:
                break
            untried.remove(due[0])
            self._run_trial(*due[0], folder)
        for model in models:
            if device_map.machine.wanted(model) == AUTO and (failure := device_map.failure(model)):
                self.announce_cpu(model, failure)
        return device_map

    def backend_for(self, model: Model, device_map: DeviceMap) -> Backend:
        """Returns the backend on which the map puts the model, set up to share the machine with the rest."""
        if not (backend := self.require(device_map.backends[model])).has_kernels:
            return backend
        beside = providers.backends().get(device_map.beside(model))
        return replace(backend, beside=beside, spare_bytes=device_map.spare_bytes(model))

    def announce_cpu(self, model: Model, reason: str) -> None:
        """Tells the user why the model runs on the CPU, the first time only."""
        if self.measurements.first_time(notice := f"{model.name} runs on the CPU. {reason}"):
            self._on_notice(notice)

    def require(self, name: str, *, afresh: bool = False) -> Backend:
        """Returns the backend, or raises why it cannot run. `afresh` first forgets its failures."""
        if name == CPU.id:
            return CPU
        if name not in (backends := providers.backends()):
            raise VoicedeskError(
                f"There is no backend called {name!r}. Choose from {AUTO}, {', '.join(backends)}."
            )
        if afresh:
            self.measurements.forget_failures(name)
        if problem := self._problem(backends[name]):
            raise VoicedeskError(problem)
        return backends[name]

    def _is_worth_trying(self, model: Model, backend: Backend, device_map: DeviceMap) -> bool:
        may_go_there = device_map.backends[model] == backend.id or fits_on_gpu(
            model, backend.id, device_map.machine
        )
        return self.trials.is_due(model, backend) and may_go_there and not device_map.is_offloaded(model)

    def _describe_memory(self, backend: Backend) -> str:
        if backend.memory == CPU.memory:
            return ""
        if not (gpu := self.trials.result(None, backend, self._cancel).gpu):
            return " Its memory is unknown, so profiles choose models that the processor could run."
        kind = "of the machine's memory" if gpu.shared else "of memory of its own"
        return f" {gpu.name} has {format_size(gpu.memory_bytes)} {kind}."

    def _describe_findings(self, backend: Backend) -> Iterable[str]:
        for model in list(MODELS.values()):
            for role in model.roles:
                finding = self.measurements.finding(model, role, backend.id)
                end = f", {WHILE_BUSY}." if finding and finding.disturbed else "."
                yield from finding.failed_parts.values() if finding else ()
                if finding and finding.problem:
                    yield finding.problem
                elif finding and finding.speed and role == "llm":
                    yield f"{model.name} wrote {finding.speed * SPOKEN_TOKENS_PER_S:.0f} tokens a second{end}"
                elif finding and role == "tts":
                    yield f"{model.name} spoke at {finding.speed:.2f} times real time{end}"

    def _problem(self, backend: Backend) -> str:
        """Returns why the backend cannot run, or nothing. It runs the probe if that is due."""
        return "" if backend.is_reference else self.trials.result(None, backend, self._cancel).problem

    def _run_trial(self, model: Model, backend: Backend, folder: Path | None) -> None:
        self._on_notice(f"Trying {model.name} on {backend.id}. This happens once.")
        if backend.is_accelerator:
            self.make_room(model)
        self.trials.result(model, backend, self._cancel, folder)
