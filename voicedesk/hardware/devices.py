"""What this machine can run on, and which backend each model gets."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.hardware import crashes
from voicedesk.hardware.cpu_load import is_busy
from voicedesk.hardware.estimate import Machine
from voicedesk.hardware.results import WHILE_BUSY, BackendStatus, Placement, Trial
from voicedesk.hardware.trials import Trials
from voicedesk.models.catalogue import MODELS, SPOKEN_TOKENS_PER_S, Model, Role
from voicedesk.models.progress import format_size
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import AUTO, CPU, Backend
from voicedesk.runtime.ort import providers

_REPEAT_WITHIN_S = 7 * 24 * 3600


class Hardware:
    """Its methods may run trials, which takes seconds.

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
        self._timed = self._reviewed = False

    def study(self, wanted: Mapping[Role, str], *, with_speed: bool = False) -> Machine:
        """Learns what planning needs to know, as far as it is not on record."""
        if crash := crashes.last_crash():
            self._report_crash(crash)
        if set(wanted.values()) != {CPU.id}:
            self.trials.check_devices()
            if not self._reviewed:
                self._reviewed = True
                self.trials.measurements.forget_disturbed_trials(is_busy, on_cpu=False)
            self._working()
        if with_speed and not self._timed:
            self._timed = True
            self.trials.measurements.forget_disturbed_trials(is_busy, on_cpu=True)
            self.trials.result(None, CPU, self._cancel)
        return Machine(self.trials.measurements, wanted)

    def survey(self) -> list[BackendStatus]:
        statuses = []
        for backend in providers.backends().values():
            problem = self._problem(backend)
            trials = {
                id: trial
                for id, model in MODELS.copy().items()
                if (trial := self.trials.known(model, backend))
            }
            reason = problem or providers.describe_device(backend) + self._describe_memory(backend)
            findings = tuple(self._describe_findings(backend))
            statuses.append(BackendStatus(backend.id, not problem, reason, backend.tested, trials, findings))
        return statuses

    def place(self, model: Model, wanted: str, folder: Path | None = None) -> Placement:
        """Raises `VoicedeskError` if `wanted` names a backend that cannot run the model."""
        if model.is_remote:
            return Placement(CPU, "runs in another program")
        if wanted != AUTO:
            backend = self.require(wanted)
            trial = Trial() if backend == CPU else self._trial(model, backend, folder)
            if trial.problem:
                raise VoicedeskError(trial.problem)
            return _placement(backend, trial, "chosen by you")
        trials = {
            backend: self._trial(model, backend, folder) for backend in self._working() if backend != CPU
        }
        quicker = {b: t for b, t in trials.items() if t.beats_the_cpu}
        if not quicker:
            problems = " ".join(trial.problem for trial in trials.values() if trial.problem)
            if problems:
                return self.leave_on_cpu(model, problems)
            return Placement(CPU, "the fastest here" if trials else "the only backend here")
        backend = min(quicker, key=lambda each: quicker[each].ms)
        gain = quicker[backend].cpu_ms / quicker[backend].ms
        reason = f"{gain:.1f} times as fast as the CPU" if gain else "it could not be tried on the CPU"
        if quicker[backend].disturbed:
            reason += f", {WHILE_BUSY}"
        return _placement(backend, quicker[backend], reason)

    def leave_on_cpu(self, model: Model, reason: str) -> Placement:
        """Tells the user why, the first time."""
        if self.trials.measurements.first_time(notice := f"{model.name} runs on the CPU. {reason}"):
            self._on_notice(notice)
        return Placement(CPU, reason)

    def require(self, name: str, *, afresh: bool = False) -> Backend:
        """`afresh` tries again whatever failed on it, for someone who may just have mended it."""
        if name == CPU.id:
            return CPU
        if name not in (backends := providers.backends()):
            raise VoicedeskError(
                f"There is no backend called {name!r}. Choose from {AUTO}, {', '.join(backends)}."
            )
        if afresh:
            self.trials.measurements.forget_failures(name)
        if problem := self._problem(backends[name]):
            raise VoicedeskError(problem)
        return backends[name]

    def forecast_wait_s(self, models: Iterable[Model]) -> float:
        """With all of them on the CPU."""
        machine = self.study({"llm": CPU.id}, with_speed=True)
        return machine.wait_s((model.role, model, CPU.id) for model in models)

    def _report_crash(self, crash: crashes.Crash) -> None:
        """Turns a backend off if the crash was in its work, or was its second within a week.

        A driver's own threads leave no Python stack, so their crashes show only by coming again.
        """
        problems = {}
        for backend in (each for name, each in providers.backends().items() if name in crash.backends):
            earlier_s = self.trials.measurements.note_crash(backend.id, crash.at_s)
            if crash.on_accelerator:
                problems[backend] = (
                    f"voicedesk crashed while using the {backend.id} backend; see {crash.log}."
                )
            elif crash.at_s - earlier_s < _REPEAT_WITHIN_S:
                problems[backend] = (
                    f"voicedesk crashed twice with the {backend.id} backend on; see {crash.log}."
                )
        for backend, problem in problems.items():
            self.trials.record(None, backend, Trial(problem))
            self._on_notice(f"{problem} It stays off until the hardware is tested again.")
        if not problems:
            self._on_notice(f"voicedesk crashed the last time. To report it, send {crash.log}.")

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
                finding = self.trials.measurements.finding(model, role, backend.id)
                end = f", {WHILE_BUSY}." if finding and finding.disturbed else "."
                if finding and finding.problem:
                    yield finding.problem
                elif finding and finding.speed and role == "llm":
                    yield f"{model.name} wrote {finding.speed * SPOKEN_TOKENS_PER_S:.0f} tokens a second{end}"
                elif finding and role == "tts":
                    yield f"{model.name} spoke at {finding.speed:.2f} times real time{end}"

    def _working(self) -> list[Backend]:
        return [backend for backend in providers.backends().values() if not self._problem(backend)]

    def _problem(self, backend: Backend) -> str:
        return "" if backend == CPU else self.trials.result(None, backend, self._cancel).problem

    def _trial(self, model: Model, backend: Backend, folder: Path | None) -> Trial:
        if self.trials.is_due(model, backend):
            self._on_notice(f"Trying {model.name} on {backend.id}. This happens once.")
            self.make_room(model)
        return self.trials.result(model, backend, self._cancel, folder)


def _placement(backend: Backend, trial: Trial, reason: str) -> Placement:
    left = f"; it leaves {trial.nodes_on_cpu:,} of the model's operations to the CPU"
    return Placement(backend, reason + left if trial.nodes_on_cpu else reason)
