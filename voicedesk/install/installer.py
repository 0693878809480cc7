"""Installing the models of a choice: plan, ask, install, check, and plan again if one falls through."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, filterfalse
from pathlib import Path

from voicedesk.errors import VoicedeskError
from voicedesk.hardware import cpu_load
from voicedesk.hardware.devices import Hardware
from voicedesk.hardware.estimate import Machine
from voicedesk.hardware.placement import DeviceMap, ModelSet, assign_backends
from voicedesk.hardware.remeasuring import remeasure
from voicedesk.hardware.results import WHILE_BUSY
from voicedesk.hardware.validation import Validator
from voicedesk.install.consent import ConsentError
from voicedesk.install.context import InstallContext
from voicedesk.install.download import HubUnreachableError
from voicedesk.install.importing import imported_from
from voicedesk.install.offers import Offer, offers
from voicedesk.install.overview import format_speed
from voicedesk.install.planning import Plan
from voicedesk.install.profiles import (
    CHOSEN_BY_SPEED,
    DEFAULT_PROFILE,
    Choice,
    first_downloads,
    is_automatic,
    missing,
    planner_for,
    shortlists,
    with_model,
)
from voicedesk.install.steps import bytes_to_download, install, require_room
from voicedesk.models.catalogue import ENCODER, MODELS, ROLES, FormName, Model, Role
from voicedesk.models.progress import Progress
from voicedesk.runtime.backends import CPU

_LARGE_DOWNLOAD_BYTES = 3_000_000_000
_SAFE_SPEED = 3.0  # no stage needs more, so a higher figure would not change the plan


def install_model(
    model: Model, choice: Choice, context: InstallContext, form: FormName | None = None
) -> None:
    """Installs one model by name, and measures its speed where it would run beside the choice's others.

    Without `form`, the planner picks one.
    """
    if model.role in ROLES:
        Installer(with_model(choice, model), context, form=form).install([model.role], measure=True)
    elif not context.store.is_installed(model):
        context.consent.require_download([model], context.store)
        install(model, context.store, context.on_progress, context.on_notice, context.cancel)


def import_models(folder: Path, name: str, choice: Choice, context: InstallContext) -> Iterator[Model]:
    """Installs the models that a folder on this machine holds, and yields each when it is done."""
    accepts_terms = context.consent.accepts_terms
    with imported_from(
        folder, name, context.store, accepts_terms, context.on_progress, context.cancel
    ) as found:
        for model in found:
            install_model(model, choice, context)
            yield model


class _InstallFailed(Exception):
    """One model could not be installed, and the next in its list may take its place."""

    def __init__(self, model: Model, error: VoicedeskError) -> None:
        self.model, self.error = model, error


class Installer:
    """Gets a working model for each role of a choice. Any method may measure the hardware, for seconds.

    `form` is the one in which to install them. Without `retime`, a disturbed timing of the processor stands,
    so that the plan is the one that the user was shown.
    """

    def __init__(
        self, choice: Choice, context: InstallContext, *, form: FormName | None = None, retime: bool = True
    ) -> None:
        self._choice, self._context, self._form, self._retime = choice, context, form, retime
        self._store, self._backends, self._cancel = context.store, context.backends, context.cancel
        self._lists = shortlists(choice, self._store)
        self._hardware = Hardware(self._store, context.on_notice, self._cancel, context.make_room)
        self._validator = Validator(
            self._store, self._hardware, self._backends, context.on_notice, self._cancel
        )
        self._obstacles: dict[Model, str] = {}  # why each of these is left out of the plan
        self._may_download: set[Model] = set()
        self._is_first_run = False
        self._has_downloads = False  # that the user has agreed to
        self._approved: set[Model] = set()  # both the download and the terms
        self._measured: set[Model] = set()
        self._remeasured: set[Role] = set()
        self._announced_steps: set[Model] = set()
        self._announced_speeds: set[Model] = set()

    def install(
        self, roles: Sequence[Role], *, measure: bool = False, stand_ins: bool = False
    ) -> dict[Role, Model]:
        """Returns for each role the first model that fits, is agreed to, downloads, passes and keeps up.

        With `measure`, a model whose speed here is unknown is measured even if there is no other to choose.
        With `stand_ins`, much smaller models come first, for `before_install` to put to use meanwhile.
        That is a first run, on which a lost connection is an error, and no reason to step down.
        """
        self._is_first_run = stand_ins
        self._announce_plan(roles)
        self._explain_default(roles)
        self._ask_to_download(roles)
        try:
            if stand_ins:
                self._install_stand_ins()
            return self._step_down_until_installed(roles, measure)
        except KeyboardInterrupt:  # or every later command would ask for the abandoned download again
            for model in filterfalse(self._store.holds, self._may_download):
                self._store.forget_default(model)
            raise

    def _step_down_until_installed(self, roles: Sequence[Role], measure: bool) -> dict[Role, Model]:
        while True:
            planned = self._announce_plan(roles)
            models = {role: planned.models[role] for role in roles}
            try:
                if not self._advance(planned, models, measure):
                    self._report_shortfalls(planned, roles)
                    self._add_encoder(models.values())
                    return models
            except _InstallFailed as failed:
                self._pass_over(failed.model, failed.error)

    def plan(self, roles: Collection[Role] = ROLES) -> Plan:
        """Picks the models for all roles together. Only those for `roles` are worth a new timing."""
        planner = planner_for(self._choice, self._lists, self._store, self._probe(roles))
        if form := self._form:
            planner = replace(planner, forms={model: [model.in_form(form)] for model in planner.forms})
        return replace(planner, obstacles={**planner.obstacles, **self._obstacles}).plan()

    def _probe(self, roles: Collection[Role]) -> Machine:
        """Probes the backends, and times the CPU if that could change the plan, unless they are on record."""
        has_choice = any(
            len(self._lists[role]) > 1 or len(self._store.possible_forms(self._lists[role][0])) > 1
            for role in CHOSEN_BY_SPEED
            if role in roles
        )
        matters = has_choice or any(self._is_large(self._lists[role][0]) for role in roles)
        may_time = self._retime or not self._hardware.measurements.trial(None, CPU.id)
        return self._hardware.probe(self._backends, with_speed=matters and may_time)

    def _announce_plan(self, roles: Sequence[Role]) -> Plan:
        """Plans, and reports each step down that is new or needs a download, and any large or slow model."""
        self._remeasure_slow(roles)
        planned, measurements = self.plan(roles), self._hardware.measurements
        for step in planned.steps:
            if step.role in roles and not step.is_routine and step.passed not in self._announced_steps:
                self._announced_steps.add(step.passed)
                is_new = (
                    measurements.first_time(f"{step.passed.id}: {step.reason}")
                    or step.passed in self._obstacles
                )
                if is_new or not self._store.is_installed(step.taken):
                    self._context.on_notice(str(step))
        for role in roles:
            if (model := planned.models[role]) not in self._announced_speeds and not self._store.is_installed(
                model
            ):
                self._announced_speeds.add(model)
                if role == "llm" and planned.why_compact:
                    self._context.on_notice(
                        f"{model.name} comes in four bits, since eight would not suit. {planned.why_compact}"
                    )
                if role in planned.device_map.lags:
                    self._context.on_notice(planned.device_map.explain_lag(role))
                elif self._is_large(model) and not self._is_first_run:  # whose offer has told the wait
                    self._context.on_notice(_forecast(model, planned.device_map))
        return planned

    def _explain_default(self, roles: Sequence[Role]) -> None:
        """Says why models that nobody chose are larger than the light profile's."""
        planned = self.plan(roles)
        larger = [
            model.name
            for role in CHOSEN_BY_SPEED
            if role in roles
            and (model := planned.models[role]) != self._lists[role][-1]
            and not self._store.is_installed(model)
        ]
        if larger and not self._choice.profile:
            self._context.on_notice(
                f"No profile is chosen, and this computer keeps up with {' and '.join(larger)}. Expect a "
                f"wait of about {planned.device_map.wait_s:.1f} s. The light profile is a smaller download."
            )

    def offers(self) -> list[Offer]:
        """Returns the profiles to choose from on first run."""
        return offers(self._store, self._hardware.probe(self._backends, with_speed=True))

    def missing(self, roles: Collection[Role]) -> list[Model]:
        """Returns the models that `install` would download now."""
        self._remeasure_slow(roles)
        self._probe(roles)
        absent = missing(self._choice, roles, self._store, self._backends)
        return [*self._recognizer_to_check(absent), *absent]

    def _ask_to_download(self, roles: Sequence[Role]) -> None:
        """Asks once for all that is missing. Without consent, keeps to installed models if they will do."""
        absent, consent = self.missing(roles), self._context.consent
        if absent and self._store.unreachable:
            raise VoicedeskError(self._store.unreachable)
        try:
            consent.require_download(absent, self._store)
        except ConsentError:
            lists = [self._lists[role] for role in roles]
            if not all(any(map(self._store.is_installed, models)) for models in lists):
                raise
            left_out = filterfalse(self._store.is_installed, chain(*lists))
            self._obstacles |= dict.fromkeys(left_out, f"It is not installed. {consent.download_advice}")
        else:
            self._may_download.update(absent)
            self._settle_on(absent)
            self._has_downloads |= any(bytes_to_download(each, self._store) for each in absent)

    def _settle_on(self, agreed: Sequence[Model]) -> None:
        """Keeps the default profile to these new models, so that no later timing brings larger ones."""
        if agreed and self._choice.profile == DEFAULT_PROFILE:  # nothing else caps a role that is filled
            for role, model in self.plan().models.items():
                if len(self._lists[role]) > 1 and role in CHOSEN_BY_SPEED and self._store.is_installed(model):
                    self._store.make_default(model)
        for model in agreed if is_automatic(self._choice) else ():
            models = self._lists[model.role]
            is_picked = model.role in CHOSEN_BY_SPEED and len(models) > 1
            if is_picked and not self._store.holds(model):
                self._store.make_default(model)
                del models[: models.index(model)]

    def _install_stand_ins(self) -> None:
        """Installs just enough for a first turn, where small models make that much sooner."""
        planned = self.plan().models
        first = first_downloads(self._choice, planned, self._store)
        if all(model == planned[role] for role, model in first.items()):
            return
        self._may_download.update(first.values())  # the window has listed them with the rest
        for role, model in first.items():
            try:
                self._approve(model)
                self._install(model, {**planned, **first})
            except _InstallFailed as failed:
                if model == planned[role]:
                    self._pass_over(model, failed.error)
                else:
                    self._context.on_notice(f"Going on without {model.name}. {failed.error}")

    def _advance(self, planned: Plan, models: ModelSet, measure: bool) -> bool:
        """Measures or installs one model, which may change the plan. Returns False if none needs it."""
        absent = [model for model in dict.fromkeys(models.values()) if not self._store.is_installed(model)]
        for role, model in models.items():
            if model not in absent and self._needs_measuring(role, planned, measure):
                self._measure(model, planned.models, measure)
                return True
        _require_memory(models, absent, planned.device_map.machine)
        for model in absent:  # every question comes before the first long wait
            self._approve(model)
        if absent:
            self._install(absent[0], planned.models)
        return bool(absent)

    def _measure(self, model: Model, model_set: ModelSet, asked_for: bool) -> None:
        """Measures an installed model. Unless the user asked for that, only its start is reported."""
        self._measured.add(model)
        if asked_for:
            self._validator.measure(model, model_set, self._context.on_progress)
        else:
            self._context.on_progress(Progress(model.id, "check", 0, 0))
            self._validator.measure(model, model_set, lambda progress: None)

    def _remeasure_slow(self, roles: Iterable[Role]) -> None:
        """Measures again, if the machine is quiet, each model that a disturbed speed may be keeping out."""
        measurements = self._hardware.measurements
        for role in set(roles) - self._remeasured:
            self._remeasured.add(role)
            for model in filter(self._store.is_installed, self._lists[role][:-1]):
                findings = (
                    measurements.finding(model, role, each) for each in measurements.disturbed_backends(model)
                )
                if any(each and each.speed < _SAFE_SPEED for each in findings) and not cpu_load.is_busy():
                    self._context.on_progress(Progress(model.id, "check", 0, 0))
                    remeasure(
                        model,
                        self._store,
                        measurements,
                        lambda progress: None,
                        self._cancel,
                        self._context.make_room,
                    )

    def _approve(self, model: Model) -> None:
        """Makes sure of room on the disk, and of the user's consent to the download and the terms."""
        try:
            require_room(model, self._store)
            if model not in self._approved:
                if model not in self._may_download:
                    self._context.consent.require_download([model], self._store)
                if not self._context.consent.accepts_terms(model):
                    raise ConsentError(f"You declined {model.name}.")
        except VoicedeskError as error:
            raise _InstallFailed(model, error) from error
        self._approved.add(model)

    def _install(self, model: Model, model_set: ModelSet) -> None:
        context = self._context

        def check(folder: Path) -> None:
            for recognizer in self._recognizer_to_check([model]):
                try:
                    self._approve(recognizer)
                    self._install(recognizer, {recognizer.role: recognizer})
                except _InstallFailed as failed:
                    context.on_notice(f"No recogniser will listen to {model.name}. {failed.error}")
            self._validator.check_new(model, model_set, folder, context.on_progress)
            self._measured.add(model)

        context.before_install()
        try:
            install(model, self._store, context.on_progress, context.on_notice, self._cancel, check)
        except VoicedeskError as error:
            if self._is_first_run and isinstance(error, HubUnreachableError):
                raise
            raise _InstallFailed(model, error) from error

    def _add_encoder(self, models: Iterable[Model]) -> None:
        """Installs the sentence encoder that comes with a chat model, if downloads have been agreed to."""
        context, is_wanted = self._context, any(ENCODER in model.helpers for model in models)
        if (
            is_wanted
            and not self._store.is_installed(ENCODER)
            and (context.consent.adds_helpers or self._has_downloads)
        ):
            context.before_install()
            try:
                install(ENCODER, self._store, context.on_progress, context.on_notice, self._cancel)
            except VoicedeskError as error:
                context.on_notice(f"Going on without {ENCODER.name}. {error}")

    def _pass_over(self, model: Model, error: VoicedeskError) -> None:
        """Leaves a model out of this plan and later ones. Raises if it is the last of its list."""
        if model == self._lists[model.role][-1]:
            raise error
        self._obstacles[model] = f"{error} `voicedesk models install {model.id}` tries again."
        self._store.pass_over(model, self._obstacles[model])

    def _is_large(self, model: Model) -> bool:
        return model.download_bytes > _LARGE_DOWNLOAD_BYTES and not self._store.is_installed(model)

    def _needs_measuring(self, role: Role, planned: Plan, measure: bool) -> bool:
        """Whether to measure the role's model: if asked to, or if the result could lead to another."""
        model, device_map = planned.models[role], planned.device_map
        is_settled = role == "asr" or model == self._lists[role][-1]
        if (is_settled and not measure) or model.is_remote or model in self._measured:
            return False
        finding = device_map.machine.measurements.finding(model, role, device_map.backends[model])
        return not finding or (measure and finding.disturbed)

    def _recognizer_to_check(self, models: list[Model]) -> list[Model]:
        """Returns a small recogniser, if none is here to check a voice that never ran on real weights."""
        recognizers = [model for model in list(MODELS.values()) if model.role == "asr"]
        voices = [model for model in models if "tts" in model.roles and "en" in model.languages]
        unproven = any(model.tested != "real-weights" for model in voices)
        if not unproven or any(each in models or self._store.is_installed(each) for each in recognizers):
            return []
        return [min(recognizers, key=lambda model: model.download_bytes)]

    def _report_shortfalls(self, planned: Plan, roles: Sequence[Role]) -> None:
        """Says once that a slow model is kept, for want of another. Raises if one fails in its role."""
        device_map, measurements = planned.device_map, self._hardware.measurements
        for role in roles:
            model = planned.models[role]
            finding = measurements.finding(model, role, device_map.backends[model])
            if finding and finding.problem and role != model.role:
                raise VoicedeskError(f"{finding.problem} Choose another voice.")
            if finding and finding.speed and role in device_map.lags:
                outlook = "" if finding.disturbed else ", so expect pauses"
                if measurements.first_time(notice := f"{device_map.explain_lag(role)} It is kept{outlook}."):
                    self._context.on_notice(notice)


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
    """Raises if the models do not fit: together if any must be downloaded, and otherwise each alone."""
    for model_set in [models] if absent else [{role: model} for role, model in models.items()]:
        if (device_map := assign_backends(model_set, machine)).excess_bytes:
            raise VoicedeskError(
                f"{device_map.explain_excess()} Choose a smaller model or a lighter profile."
            )
