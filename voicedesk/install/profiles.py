"""Which model fills each role, given what the user asked for and what the machine has."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial

from voicedesk.config.settings import Settings, SettingsStore
from voicedesk.errors import UsageError
from voicedesk.hardware.estimate import ALL_AUTO, Machine
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.placement import ModelSet, assign_backends, by_role, preferred_backend
from voicedesk.install.planning import Plan, StepDown, plan
from voicedesk.install.steps import bytes_to_download
from voicedesk.models.catalogue import (
    MODELS,
    PROFILES,
    ROLE_NAMES,
    ROLES,
    STAND_INS,
    Model,
    Profile,
    Role,
    UnknownNameError,
    find_model,
    find_profile,
)
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import AUTO, CPU

DEFAULT_PROFILE = "light"
_WORTH_BETTER_ANSWERS = 1.5  # times the smallest profile's wait
MAX_RECOMMENDED_WAIT_S = 1.5
_WORTH_A_STAND_IN = 2  # times its download


@dataclass(frozen=True)
class Choice:
    """A profile, and models that override it. Empty means not chosen."""

    profile: str = ""
    asr: str = ""
    llm: str = ""
    tts: str = ""


@dataclass(frozen=True)
class Offer:
    """A profile as the first run offers it: what it comes to on this machine."""

    profile: Profile
    models: tuple[Model, ...]
    download_bytes: int
    """What is still to be downloaded."""
    recommended: bool
    wait_s: float
    """The forecast time from key release to first sound, on this machine."""
    steps: tuple[StepDown, ...] = ()
    stand_ins: tuple[Model, ...] = ()
    """Smaller models that come first, to talk with meanwhile. They are part of `download_bytes`."""
    first_bytes: int = 0
    """What must arrive before the first turn."""
    preselected: bool = False
    disturbed: bool = False
    """Whether other programs may have slowed the probe behind `wait_s`."""


def usable_settings(store: SettingsStore) -> tuple[Settings, list[str]]:
    """Returns the settings and their problems. A name that the catalogue lacks counts as a bad value."""
    values, problems = asdict(store.current), list(store.problems)
    finders: dict[str, Callable[[str], object]] = {role: partial(find_model, role=role) for role in ROLES}
    for key, find in {"profile": find_profile, **finders}.items():
        try:
            if values[key]:
                find(values[key])
        except UnknownNameError as error:
            values[key] = ""
            problems.append(f"{store.path.name}: {key} is ignored. {error}")
    if clash := _clash(Choice(**{role: values[role] for role in ROLES})):
        values["tts"] = ""
        problems.append(f"{store.path.name}: tts is ignored. {clash}")
    return Settings(**values), problems


def chosen_backends(option: str, settings: Settings) -> dict[Role, str]:
    """Returns each role's backend: the command line's `option`, or else the saved one, or `AUTO`."""
    return {role: option or getattr(settings, f"{role}_backend") or AUTO for role in ROLES}


def chosen(options: Choice, settings: Settings) -> Choice:
    """Merges options and settings. Options win, and a profile among them wins over every saved model."""
    if options.profile:
        return options
    choice = Choice(settings.profile, *(getattr(options, role) or getattr(settings, role) for role in ROLES))
    if _clash(choice) and not (options.llm and options.tts):
        return replace(choice, llm="") if options.tts else replace(choice, tts="")
    return choice


def with_model(choice: Choice, model: Model) -> Choice:
    """Returns the choice with `model` in its own role. A voice that clashes is left to the profile."""
    changed = replace(choice, **{model.role: model.id})
    return replace(changed, tts="") if _clash(changed) else changed


def preferences(choice: Choice) -> dict[Role, list[Model]]:
    """Returns each role's models, best first. Raises if a name is unknown, or the named ones clash."""
    if clash := _clash(choice):
        raise UsageError(clash)
    profile = find_profile(choice.profile or DEFAULT_PROFILE)
    lists = {role: [find_model(id) for id in getattr(profile, role)] for role in ROLES}
    for role in ROLES:
        if named := getattr(choice, role):
            model = find_model(named, role)
            lists[role] = lists[model.role] = [model]
    return lists


def plan_for(
    choice: Choice, store: ModelStore, machine: Machine, obstacles: Mapping[Model, str] | None = None
) -> Plan:
    """Plans the choice. A model that failed to install stays out while an installed one can stand in."""

    def earlier_failure(model: Model, alternatives: list[Model]) -> str:
        if not store.is_installed(model):
            return store.passed_over(model) if any(map(store.is_installed, alternatives)) else ""
        finding_on = partial(machine.measurements.finding, model, model.role)
        finding = finding_on(preferred_backend(model, machine)) or finding_on(CPU.id)
        return finding.problem if finding else ""

    lists = preferences(choice)
    failures = {model: earlier_failure(model, models) for models in lists.values() for model in models[:-1]}
    known = {model: reason for model, reason in failures.items() if reason}
    return plan(lists, {**known, **(obstacles or {})}, machine)


def recall_plan(choice: Choice, store: ModelStore, backends: Mapping[Role, str] = ALL_AUTO) -> Plan:
    """Plans from the recorded measurements alone, which is quick."""
    return plan_for(choice, store, Machine(Measurements(store), backends))


def candidates(choice: Choice, role: Role, store: ModelStore) -> list[Model]:
    """Returns the models that may come to fill the role, the likeliest first."""
    return list(dict.fromkeys([recall_plan(choice, store).models[role], *preferences(choice)[role]]))


def why_no_room(models: Iterable[Model]) -> str | None:
    """Returns why the last of the models has no room on the CPU beside the others, or None if it has."""
    *loaded, extra = models
    machine = Machine(Measurements(ModelStore()))
    placed = assign_backends(by_role(loaded), machine)
    together = replace(placed, backends={**placed.backends, extra: CPU.id})
    return together.explain_excess() if together.excess_bytes else None


def missing(
    choice: Choice, roles: Iterable[Role], store: ModelStore, backends: Mapping[Role, str] = ALL_AUTO
) -> list[Model]:
    """Returns the planned models that are not installed, except any that could never run here."""
    planned = recall_plan(choice, store, backends)
    wanted = dict.fromkeys(planned.models[role] for role in roles)
    return [
        model
        for model in wanted
        if not store.is_installed(model)
        and not assign_backends({model.role: model}, planned.device_map.machine).excess_bytes
    ]


def best_installed(
    choice: Choice, planned: ModelSet, store: ModelStore, in_use: ModelSet | None = None
) -> dict[Role, Model]:
    """Returns the best installed model for each role. A role that none can fill is left out.

    Only a model that is in use already may stand in for one that was asked for by name.
    """
    lists, found = preferences(choice), dict[Role, Model]()
    for role in ROLES:
        lesser = [*lists[role][lists[role].index(planned[role]) + 1 :], *_stand_ins(role)]
        current = [in_use[role]] if in_use and role in in_use else []
        usable = [
            *filter(store.is_installed, [planned[role]]),
            *current,
            *filter(store.is_installed, [] if _is_named(choice, lists[role][0]) else lesser),
        ]
        if model := next((each for each in usable if role == each.role or each in found.values()), None):
            found[role] = model
    return found


def first_downloads(choice: Choice, planned: ModelSet, store: ModelStore) -> dict[Role, Model]:
    """Returns what to download first: for each role that nothing fills, its model or a much smaller one."""

    def quickest(role: Role) -> Model:
        model, (stand_in, *_) = planned[role], _stand_ins(role) or [planned[role]]
        is_slow = bytes_to_download(model, store) > _WORTH_A_STAND_IN * stand_in.download_bytes
        return stand_in if is_slow and not _is_named(choice, model) else model

    here = best_installed(choice, planned, store)
    return {role: quickest(role) for role in ROLES if role not in here}


def with_stand_ins(
    absent: Iterable[Model], choice: Choice, store: ModelStore, backends: Mapping[Role, str]
) -> list[Model]:
    """Returns the missing models, and after them the small ones that the window would download first."""
    first = first_downloads(choice, recall_plan(choice, store, backends).models, store)
    return list(dict.fromkeys([*absent, *first.values()]))


def offers(store: ModelStore, machine: Machine) -> list[Offer]:
    """Returns the profiles to offer on first run, without those that come to the same models here.

    The largest that fits and answers soon enough is recommended, if any does, but never one with
    restrictive terms. If none does, the default is preselected, unless the smallest is much quicker.
    """
    distinct: dict[tuple[Model, ...], tuple[Profile, Plan]] = {}
    for profile in PROFILES.values():
        planned = plan_for(Choice(profile.id), store, machine)
        distinct.setdefault(tuple(planned.models.values()), (profile, planned))
    good = [
        models
        for models, (_, planned) in distinct.items()
        if planned.device_map.wait_s <= MAX_RECOMMENDED_WAIT_S
        and not planned.device_map.excess_bytes
        and not any(model.restrictive for model in models)
    ]
    smallest, usual = (plan_for(Choice(id), store, machine) for id in (next(iter(PROFILES)), DEFAULT_PROFILE))
    is_near = usual.device_map.wait_s <= _WORTH_BETTER_ANSWERS * smallest.device_map.wait_s
    fallback = usual if is_near and not usual.device_map.excess_bytes else smallest
    preselected = good[-1] if good else tuple(fallback.models.values())

    def offer(profile: Profile, planned: Plan) -> Offer:
        models = tuple(planned.models.values())
        first = first_downloads(Choice(profile.id), planned.models, store).values()
        stand_ins = tuple(model for model in first if model not in models)
        return Offer(
            profile,
            models,
            sum(bytes_to_download(each, store) for each in {*models, *stand_ins}),
            models in good[-1:],
            planned.device_map.wait_s,
            planned.steps,
            stand_ins,
            sum(bytes_to_download(each, store) for each in first),
            models == preselected,
            machine.probe_is_disturbed,
        )

    return [offer(*each) for each in distinct.values()]


def _stand_ins(role: Role) -> list[Model]:
    return [MODELS[id] for id in STAND_INS[role] if id in MODELS]


def _is_named(choice: Choice, model: Model) -> bool:
    return model.id in (choice.asr, choice.llm, choice.tts)


def _clash(choice: Choice) -> str:
    """Returns why the named models cannot be used together, or nothing."""
    for role in ROLES:
        model = MODELS.get(getattr(choice, role))
        if (
            model
            and role in model.also_roles
            and (other := getattr(choice, model.role)) not in ("", model.id)
        ):
            wanted, own = ROLE_NAMES[role], ROLE_NAMES[model.role]
            return (
                f"{model.name} speaks from its own hidden states, so it can be the {wanted} only while it "
                f"is the {own} too, and that is {other}. Choose {model.id} for both, or another {wanted}."
            )
    return ""
