"""Which model fills each role, given what the user asked for and what the machine has."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

from voicedesk.config.settings import Settings, SettingsStore
from voicedesk.errors import UsageError
from voicedesk.hardware.estimate import ALL_AUTO, Machine
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.placement import ModelSet, assign_backends, by_role, preferred_backend
from voicedesk.install.planning import Plan, Planner
from voicedesk.install.steps import bytes_to_download
from voicedesk.models.catalogue import (
    MODELS,
    PROFILES,
    ROLE_NAMES,
    ROLES,
    STAND_INS,
    Model,
    Role,
    UnknownNameError,
    find_model,
    find_profile,
)
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import AUTO, CPU

DEFAULT_PROFILE = "auto"
LIGHT_PROFILE = "light"
"""What an install without a profile has run on, if it has these models."""
CHOSEN_BY_SPEED: tuple[Role, ...] = ("llm", "tts")
_WORTH_A_STAND_IN = 2  # times its download


@dataclass(frozen=True)
class Choice:
    """A profile, and models that override it. Empty means not chosen."""

    profile: str = ""
    asr: str = ""
    llm: str = ""
    tts: str = ""
    keep_models: bool = field(default=False, compare=False)
    """Whether an installed chat model or voice of the profile is kept, although it lists better ones."""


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
    named = {role: getattr(options, role) or getattr(settings, role) for role in ROLES}
    choice = Choice(settings.profile, named["asr"], named["llm"], named["tts"], settings.keep_models)
    if _clash(choice) and not (options.llm and options.tts):
        return replace(choice, llm="") if options.tts else replace(choice, tts="")
    return choice


def with_model(choice: Choice, model: Model) -> Choice:
    """Returns the choice with `model` in its own role. A voice that clashes is left to the profile."""
    changes: dict[str, Any] = {model.role: model.id}
    changed = replace(choice, **changes)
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


def shortlists(choice: Choice, store: ModelStore) -> dict[Role, list[Model]]:
    """Returns `preferences`, without the better models that this install has not asked for."""
    lists = preferences(choice)
    for role in CHOSEN_BY_SPEED:
        models, light = lists[role], find_model(getattr(PROFILES[LIGHT_PROFILE], role)[0])
        here = [model for model in models if store.is_installed(model) or store.holds(model)]
        if is_automatic(choice) and any(map(store.is_default, models)):
            best = next(model for model in models if model in here or store.is_default(model))
            lists[role] = models[models.index(best) :]
        elif not choice.profile and light in here:
            lists[role] = [light]
        elif not choice.profile and (installed := [*filter(store.is_installed, here)]):
            lists[role] = installed  # or the limit on the wait would trade them for a download
        elif here and (choice.keep_models or not choice.profile):
            lists[role] = list(dict.fromkeys([*here, models[-1]]))
    return lists


def is_automatic(choice: Choice) -> bool:
    return choice.profile in ("", DEFAULT_PROFILE)


def plan_for(choice: Choice, store: ModelStore, machine: Machine) -> Plan:
    return planner_for(choice, shortlists(choice, store), store, machine).plan()


def planner_for(
    choice: Choice, lists: Mapping[Role, list[Model]], store: ModelStore, machine: Machine
) -> Planner:
    """Returns the planner of these lists. A model that failed to install stays out while another is here.

    Without a profile, no more than the light one's models are expected of a machine that is not yet timed.
    """

    def earlier_failure(model: Model, alternatives: list[Model]) -> str:
        if model not in installed:
            return store.passed_over(model) if installed.intersection(alternatives) else ""
        finding_on = partial(machine.measurements.finding, model, model.role)
        finding = finding_on(preferred_backend(model, machine)) or finding_on(CPU.id)
        return finding.problem if finding else ""

    if not (choice.profile or machine.is_timed):
        lists = dict(lists)
        for role in CHOSEN_BY_SPEED:
            lists[role] = [*filter(store.is_installed, lists[role][:-1]), lists[role][-1]]
    forms = {model: store.possible_forms(model) for models in lists.values() for model in models}
    installed = set(filter(store.is_installed, forms))
    failures = {model: earlier_failure(model, models) for models in lists.values() for model in models[:-1]}
    obstacles = {model: reason for model, reason in failures.items() if reason}
    limits_wait = find_profile(choice.profile or DEFAULT_PROFILE).limits_wait
    return Planner(machine, lists, forms, obstacles, installed, limits_wait)


def recall_plan(choice: Choice, store: ModelStore, backends: Mapping[Role, str] = ALL_AUTO) -> Plan:
    """Plans from the recorded measurements alone, which is quick."""
    return plan_for(choice, store, Machine(Measurements(store), backends))


def candidates(choice: Choice, role: Role, store: ModelStore) -> list[Model]:
    """Returns the models that may come to fill the role, the likeliest first."""
    return list(dict.fromkeys([recall_plan(choice, store).models[role], *shortlists(choice, store)[role]]))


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
