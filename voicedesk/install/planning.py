"""Picking one model for each role from lists in order of preference, so that together they suit a machine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from voicedesk.hardware.estimate import Machine
from voicedesk.hardware.placement import DeviceMap, ModelSet, assign_backends
from voicedesk.models.catalogue import Model, Role


@dataclass(frozen=True)
class StepDown:
    """A preferred model that was passed over, the one taken in its place, and why."""

    role: Role
    passed: Model
    taken: Model
    reason: str

    def __str__(self) -> str:
        return f"Stepping down from {self.passed.name} to {self.taken.name}. {self.reason}"


@dataclass(frozen=True)
class Plan:
    """The model and backend for each role, and the steps down that led to them."""

    device_map: DeviceMap
    steps: tuple[StepDown, ...]

    @property
    def models(self) -> ModelSet:
        return self.device_map.model_set


def plan(lists: Mapping[Role, Sequence[Model]], obstacles: Mapping[Model, str], machine: Machine) -> Plan:
    """Returns the plan with the fewest steps down that fits and keeps up, or else the nearest to that.

    The recogniser gives way last, and the chat model before the voice. A model with an obstacle is left out,
    unless it is the last of its list.
    """

    def cost(device_map: DeviceMap) -> tuple[float, ...]:
        steps = {role: lists[role].index(model) for role, model in device_map.model_set.items()}
        faults = device_map.excess_bytes, sum(device_map.lags.values())
        return *faults, steps.get("asr", 0), sum(steps.values()), steps.get("tts", 0)

    def reason_against(role: Role, model: Model) -> str:
        if model in obstacles:
            return obstacles[model]
        # The plainest reason is about the model itself, beside the others as they are.
        beside, placed_afresh = (
            best.with_model(role, model),
            assign_backends({**best.model_set, role: model}, machine),
        )
        return _what_is_worse(beside, best) or _what_is_worse(placed_afresh, best)

    usable = [
        [model for model in models if model not in obstacles] or models[-1:] for models in lists.values()
    ]
    best = min(
        (assign_backends(dict(zip(lists, each, strict=True)), machine) for each in product(*usable)), key=cost
    )
    steps = (
        StepDown(role, passed, taken, reason_against(role, passed))
        for role, taken in best.model_set.items()
        for passed in lists[role][: lists[role].index(taken)]
    )
    return Plan(best, tuple(steps))


def _what_is_worse(device_map: DeviceMap, than: DeviceMap) -> str:
    if device_map.excess_bytes > than.excess_bytes:
        return device_map.explain_excess()
    slower = (role for role, lag in device_map.lags.items() if lag > than.lags.get(role, 0))
    return next(map(device_map.explain_lag, slower), "")
