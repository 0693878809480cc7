"""What to offer: the profiles on first run, and better models to an install that is older than they are."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from voicedesk.config.settings import Settings
from voicedesk.hardware.estimate import Machine
from voicedesk.hardware.placement import ModelSet
from voicedesk.install.planning import Plan, StepDown
from voicedesk.install.profiles import (
    CHOSEN_BY_SPEED,
    DEFAULT_PROFILE,
    LIGHT_PROFILE,
    Choice,
    first_downloads,
    plan_for,
    preferences,
)
from voicedesk.install.steps import bytes_to_download
from voicedesk.models.catalogue import PROFILES, Model, Profile
from voicedesk.models.store import ModelStore

_WORTH_BETTER_ANSWERS = 1.5  # times the smallest profile's wait


@dataclass(frozen=True)
class Offer:
    """A profile as it is offered: what it comes to on this machine."""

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


def offers(store: ModelStore, machine: Machine) -> list[Offer]:
    """Returns the profiles to offer on first run, without those that come to the same models here.

    The default's models are recommended if they fit and answer soon enough, or else the smallest profile's.
    If neither do, the default's are preselected, unless the smallest are much quicker.
    """
    plans = {id: plan_for(Choice(id), store, machine) for id in PROFILES}
    usual, smallest = plans[DEFAULT_PROFILE], next(iter(plans.values()))
    good = next(filter(_suits, [usual, smallest]), None)
    is_near = usual.device_map.wait_s <= _WORTH_BETTER_ANSWERS * smallest.device_map.wait_s
    preselected = good or (usual if is_near and not usual.device_map.excess_bytes else smallest)
    distinct: dict[object, Offer] = {}
    for id, planned in plans.items():
        is_it = _contents(planned) == _contents(preselected)
        offer = _offer(Choice(id), planned, store)
        distinct.setdefault(
            _contents(planned), replace(offer, recommended=is_it and bool(good), preselected=is_it)
        )
    return list(distinct.values())


def may_offer_better(choice: Choice, settings: Settings) -> bool:
    """Whether the models in use were kept from before, and the user has yet to hear of better ones."""
    return (choice.keep_models or not choice.profile) and not settings.better_models_offered


def better_offer(choice: Choice, in_use: ModelSet, store: ModelStore, machine: Machine) -> Offer | None:
    """Returns the offer of the models that would be gained, if none in use would give way to a lesser one.

    They come from the default profile, or the user's own if that is a larger one. Named models stay.
    """
    order = list(PROFILES)
    profile = max(choice.profile or DEFAULT_PROFILE, DEFAULT_PROFILE, key=order.index)
    wanted = replace(choice, profile=profile, keep_models=False)
    planned, lists = plan_for(wanted, store, machine), preferences(wanted)
    light = preferences(Choice(LIGHT_PROFILE))
    for role in CHOSEN_BY_SPEED:
        if in_use[role] in lists[role][: lists[role].index(planned.models[role])]:
            return None
    gained = [model for model in dict.fromkeys(planned.models.values()) if model not in in_use.values()]
    is_news = any(model.role in CHOSEN_BY_SPEED and model not in light[model.role] for model in gained)
    is_sound = not (planned.device_map.excess_bytes or planned.device_map.lags)
    is_too_late = PROFILES[profile].limits_wait and not planned.is_prompt
    if not (is_news and is_sound) or is_too_late or any(model.restrictive for model in gained):
        return None
    size = _download_bytes(gained, store)
    wait_s = planned.device_map.wait_s
    return Offer(PROFILES[profile], tuple(gained), size, True, wait_s, disturbed=machine.probe_is_disturbed)


def _download_bytes(models: Collection[Model], store: ModelStore) -> int:
    """Returns what is left to download of the models and their helpers, counting a shared one once."""
    helpers = (helper for model in models if not store.is_installed(model) for helper in model.helpers)
    return sum(bytes_to_download(replace(each, helpers=()), store) for each in {*models, *helpers})


def _suits(planned: Plan) -> bool:
    return planned.is_prompt and not planned.device_map.excess_bytes


def _contents(planned: Plan) -> tuple[tuple[str, str], ...]:
    return tuple((model.id, model.form) for model in planned.models.values())


def _offer(choice: Choice, planned: Plan, store: ModelStore) -> Offer:
    models = tuple(planned.models.values())
    first = first_downloads(choice, planned.models, store).values()
    stand_ins = tuple(model for model in first if model not in models)
    return Offer(
        PROFILES[choice.profile],
        models,
        download_bytes=_download_bytes([*models, *stand_ins], store),
        recommended=False,
        wait_s=planned.device_map.wait_s,
        steps=planned.steps,
        stand_ins=stand_ins,
        first_bytes=_download_bytes(
            [replace(each, helpers=(*each.engine_helpers,)) for each in first], store
        ),
        disturbed=planned.device_map.machine.probe_is_disturbed,
    )
