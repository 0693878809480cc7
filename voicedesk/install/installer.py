"""Getting the models of a choice installed: plan, ask, install, and plan again when one falls through."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.hardware import cpu_load
from voicedesk.hardware.devices import Hardware
from voicedesk.hardware.estimate import Machine
from voicedesk.hardware.placement import DeviceMap, ModelSet, assign_backends
from voicedesk.hardware.remeasuring import remeasure
from voicedesk.hardware.results import WHILE_BUSY
from voicedesk.hardware.validation import Validator
from voicedesk.install.overview import format_speed
from voicedesk.install.planning import Plan
from voicedesk.install.profiles import Choice, Offer, first_downloads, missing, offers, plan_for, preferences
from voicedesk.install.steps import install, require_room
from voicedesk.models.catalogue import MODELS, Model, Role
from voicedesk.models.progress import Progress
from voicedesk.models.store import ModelStore

_LARGE_DOWNLOAD_BYTES = 3_000_000_000
_SAFE_SPEED = 3.0  # no stage needs more, so a higher figure would not change the plan


@dataclass(frozen=True)
class InstallCallbacks:
    """Whoever the models are for: the window, or a terminal."""

    agrees: Callable[[Model, bool], bool]
    """Asked before each download, and told whether `missing` had listed the model."""
    on_progress: Callable[[Progress], None]
    on_notice: Callable[[str], None]
    make_room: Callable[[Model], None] = lambda model: None
    before_install: Callable[[], None] = lambda: None
    """A moment to take up the models that have arrived so far."""


class _Setback(Exception):
    def __init__(self, model: Model, error: VoicedeskError) -> None:
        self.model, self.error = model, error


class Installer:
    """Its methods may measure the hardware, which takes seconds."""

    def __init__(
        self,
        choice: Choice,
        backends: Mapping[Role, str],
        store: ModelStore,
        callbacks: InstallCallbacks,
        cancel: CancelToken,
    ) -> None:
        self._choice, self._backends, self._store = choice, backends, store
        self._callbacks, self._cancel = callbacks, cancel
        self._lists = preferences(choice)
        self._hardware = Hardware(store, callbacks.on_notice, cancel, callbacks.make_room)
        self._validator = Validator(store, self._hardware, backends, callbacks.on_notice, cancel)
        self._obstacles: dict[Model, str] = {}
        self._foreseen: list[Model] = []
        self._agreed: set[Model] = set()
        self._measured: set[Model] = set()
        self._reviewed: set[Role] = set()
        self._told: set[Model] = set()
        self._forecast: set[Model] = set()

    def plan(self) -> Plan:
        has_choice = any(len(self._lists[role]) > 1 for role in ("llm", "tts"))
        with_speed = has_choice or any(self._is_large(models[0]) for models in self._lists.values())
        machine = self._hardware.study(self._backends, with_speed=with_speed)
        return plan_for(self._choice, self._store, machine, self._obstacles)

    def announce_plan(self, roles: Sequence[Role]) -> Plan:
        """Tells of each step down that is new or leads to a download, and a large or slow model's speed."""
        self._remeasure_slow(roles)
        planned, measurements = self.plan(), self._hardware.trials.measurements
        for step in planned.steps:
            if step.role in roles and step.passed not in self._told:
                self._told.add(step.passed)
                is_new = (
                    measurements.first_time(f"{step.passed.id}: {step.reason}")
                    or step.passed in self._obstacles
                )
                if is_new or not self._store.is_installed(step.taken):
                    self._callbacks.on_notice(str(step))
        for role in roles:
            if (model := planned.models[role]) not in self._forecast and not self._store.is_installed(model):
                self._forecast.add(model)
                if role in planned.device_map.lags:
                    self._callbacks.on_notice(planned.device_map.explain_lag(role))
                elif self._is_large(model):
                    self._callbacks.on_notice(_forecast(model, planned.device_map))
        return planned

    def offers(self) -> list[Offer]:
        return offers(self._store, self._hardware.study(self._backends, with_speed=True))

    def missing(self, roles: Collection[Role]) -> list[Model]:
        self._remeasure_slow(roles)
        self.plan()
        absent = missing(self._choice, roles, self._store, self._backends)
        return [*self._listener_for(absent), *absent]

    def keep_to_installed(self, roles: Iterable[Role], reason: str) -> bool:
        """Keeps to what is installed from now on, if that can fill the roles."""
        absent = {
            model for role in roles for model in self._lists[role] if not self._store.is_installed(model)
        }
        if any(absent.issuperset(self._lists[role]) for role in roles):
            return False
        self._obstacles |= dict.fromkeys(absent, reason)
        return True

    def get_started(self) -> None:
        """Installs just enough for a first turn, where small models make that much sooner."""
        planned = self.plan().models
        first = first_downloads(self._choice, planned, self._store)
        if all(model == planned[role] for role, model in first.items()):
            return
        self._foreseen = [*self.missing(planned), *first.values()]
        for role, model in first.items():
            try:
                self._prepare(model)
                self._install(model, {**planned, **first})
            except _Setback as setback:
                if model == planned[role]:
                    self._pass_over(model, setback.error)
                else:
                    self._callbacks.on_notice(f"Going on without {model.name}. {setback.error}")

    def provide(self, roles: Sequence[Role], *, timed: bool = False) -> dict[Role, Model]:
        """For each role, the first model that fits, is agreed to, downloads, passes and keeps up.

        With `timed`, one whose speed here is not on record is measured, even if there is no other.
        """
        self._foreseen = self.missing(roles)
        while True:
            planned = self.announce_plan(roles)
            models = {role: planned.models[role] for role in roles}
            try:
                if not self._advance(planned, models, timed):
                    self._judge(planned, roles)
                    return models
            except _Setback as setback:
                self._pass_over(setback.model, setback.error)

    def _advance(self, planned: Plan, models: ModelSet, timed: bool) -> bool:
        """Measures or installs one model, if any needs it. That may change the plan."""
        absent = [model for model in dict.fromkeys(models.values()) if not self._store.is_installed(model)]
        for role, model in models.items():
            if model not in absent and self._needs_measuring(role, planned, timed):
                self._measure(model, planned.models, timed)
                return True
        _require_memory(models, absent, planned.device_map.machine)
        for model in absent:  # every question comes before the first long wait
            self._prepare(model)
        if absent:
            self._install(absent[0], planned.models)
        return bool(absent)

    def _measure(self, model: Model, stages: ModelSet, asked_for: bool) -> None:
        """Unasked, it is part of loading, and only its start is told."""
        self._measured.add(model)
        if asked_for:
            self._validator.measure(model, stages, self._callbacks.on_progress)
        else:
            self._callbacks.on_progress(Progress(model.id, "check", 0, 0))
            self._validator.measure(model, stages, lambda progress: None)

    def _remeasure_slow(self, roles: Iterable[Role]) -> None:
        """Measures again, if the machine is quiet, each model that a disturbed speed may be keeping out."""
        measurements = self._hardware.trials.measurements
        for role in set(roles) - self._reviewed:
            self._reviewed.add(role)
            for model in filter(self._store.is_installed, self._lists[role][:-1]):
                findings = (
                    measurements.finding(model, role, each) for each in measurements.disturbed_backends(model)
                )
                if any(each and each.speed < _SAFE_SPEED for each in findings) and not cpu_load.is_busy():
                    self._callbacks.on_progress(Progress(model.id, "check", 0, 0))
                    remeasure(
                        model,
                        self._store,
                        measurements,
                        lambda progress: None,
                        self._cancel,
                        self._callbacks.make_room,
                    )

    def _prepare(self, model: Model) -> None:
        try:
            require_room(model, self._store)
            if model not in self._agreed and not self._callbacks.agrees(model, model in self._foreseen):
                raise VoicedeskError(f"You declined {model.name}.")
        except VoicedeskError as error:
            raise _Setback(model, error) from error
        self._agreed.add(model)

    def _install(self, model: Model, stages: ModelSet) -> None:
        callbacks = self._callbacks

        def check(folder: Path) -> None:
            for listener in self._listener_for([model]):
                try:
                    self._prepare(listener)
                    self._install(listener, {listener.role: listener})
                except _Setback as setback:
                    callbacks.on_notice(f"No recogniser will listen to {model.name}. {setback.error}")
            self._validator.admit(model, stages, folder, callbacks.on_progress)
            self._measured.add(model)

        callbacks.before_install()
        try:
            install(model, self._store, callbacks.on_progress, callbacks.on_notice, self._cancel, check)
        except VoicedeskError as error:
            raise _Setback(model, error) from error

    def _pass_over(self, model: Model, error: VoicedeskError) -> None:
        if model == self._lists[model.role][-1]:
            raise error
        self._obstacles[model] = f"{error} `voicedesk models install {model.id}` tries again."
        self._store.pass_over(model, self._obstacles[model])

    def _is_large(self, model: Model) -> bool:
        return model.download_bytes > _LARGE_DOWNLOAD_BYTES and not self._store.is_installed(model)

    def _needs_measuring(self, role: Role, planned: Plan, timed: bool) -> bool:
        """Unless asked for, only where the result could lead to another model."""
        model, device_map = planned.models[role], planned.device_map
        is_settled = role == "asr" or model == self._lists[role][-1]
        if (is_settled and not timed) or model.is_remote or model in self._measured:
            return False
        finding = device_map.machine.measurements.finding(model, role, device_map.backends[model])
        return not finding or (timed and finding.disturbed)

    def _listener_for(self, models: list[Model]) -> list[Model]:
        """A voice that has never run on real weights must be heard, so it is worth a small recogniser."""
        recognizers = [model for model in list(MODELS.values()) if model.role == "asr"]
        voices = [model for model in models if "tts" in model.roles and "en" in model.languages]
        unproven = any(model.tested != "real-weights" for model in voices)
        if not unproven or any(each in models or self._store.is_installed(each) for each in recognizers):
            return []
        return [min(recognizers, key=lambda model: model.download_bytes)]

    def _judge(self, planned: Plan, roles: Sequence[Role]) -> None:
        """There is nothing left to step down to, so a slow model is kept. That is said once."""
        device_map, measurements = planned.device_map, self._hardware.trials.measurements
        for role in roles:
            model = planned.models[role]
            finding = measurements.finding(model, role, device_map.backends[model])
            if finding and finding.problem and role != model.role:
                raise VoicedeskError(f"{finding.problem} Choose another voice.")
            if finding and finding.speed and role in device_map.lags:
                outlook = "" if finding.disturbed else ", so expect pauses"
                if measurements.first_time(notice := f"{device_map.explain_lag(role)} It is kept{outlook}."):
                    self._callbacks.on_notice(notice)


def _forecast(model: Model, device_map: DeviceMap) -> str:
    backend = device_map.backends[model]
    if math.isinf(speed := device_map.machine.speed(model, model.role, backend)):
        return f"{model.name} has room on {backend}. Its speed there will be measured once it has arrived."
    doubt = (
        f" That was timed {WHILE_BUSY}."
        if device_map.machine.is_disturbed(model, model.role, backend)
        else ""
    )
    return f"On {backend}, {model.name} should reach about {format_speed(model.role, speed)}.{doubt}"


def _require_memory(models: ModelSet, absent: list[Model], machine: Machine) -> None:
    """Models that are here already may be tried together, but none is downloaded in such a hope."""
    for stages in [models] if absent else [{role: model} for role, model in models.items()]:
        if (device_map := assign_backends(stages, machine)).excess_bytes:
            raise VoicedeskError(
                f"{device_map.explain_excess()} Choose a smaller model or a lighter profile."
            )
