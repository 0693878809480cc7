"""Picking one model for each role from lists in order of preference, so that together they suit a machine."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from voicedesk.hardware.estimate import Machine
from voicedesk.hardware.placement import DeviceMap, ModelSet, assign_backends
from voicedesk.models.catalogue import Model, Role

_MAX_WAIT_S = 1.0  # from key release to first sound, as forecast to a tenth of a second
_MAX_WAIT_IF_INSTALLED_S = 1.3  # so that a slightly slower timing starts no other download


@dataclass(frozen=True)
class StepDown:
    """A preferred model that was passed over, the one taken in its place, and why."""

    role: Role
    passed: Model
    taken: Model
    reason: str
    is_routine: bool = False
    """Whether it is only how a limit on the wait finds this machine's level, and so nothing to warn of."""

    def __str__(self) -> str:
        return f"Stepping down from {self.passed.name} to {self.taken.name}. {self.reason}"


@dataclass(frozen=True)
class Plan:
    """The model and backend for each role, and the steps down that led to them."""

    device_map: DeviceMap
    steps: tuple[StepDown, ...]
    is_prompt: bool
    """Whether a reply should start soon enough."""
    why_compact: str
    """What speaks against the chat model's full form, if the compact one was taken in its place."""

    @property
    def models(self) -> ModelSet:
        return self.device_map.model_set


@dataclass(frozen=True)
class Planner:
    """Weighs every combination of the listed models, in each of their `forms`.

    A model with an obstacle is left out, unless it is the last of its list.
    """

    machine: Machine
    lists: Mapping[Role, Sequence[Model]]
    forms: Mapping[Model, Sequence[Model]]
    obstacles: Mapping[Model, str]
    installed: Collection[Model]
    limits_wait: bool

    def plan(self) -> Plan:
        """Returns the plan with the fewest steps down that fits and keeps up, or else the nearest to that."""
        combinations = product(*map(self._usable_forms, self.lists.values()))
        best = min(
            (self._place(dict(zip(self.lists, each, strict=True))) for each in combinations), key=self._cost
        )
        steps = (
            self._step_down(role, passed, best)
            for role, taken in best.model_set.items()
            for passed in self.lists[role][: self.lists[role].index(taken)]
        )
        chat = best.model_set["llm"]
        first, *_ = self.forms[chat]
        why_compact = "" if first.form == chat.form else self._reason_against("llm", first, best)
        return Plan(best, tuple(steps), round(best.wait_s, 1) <= self._max_wait_s(best), why_compact)

    def _usable_forms(self, models: Sequence[Model]) -> list[Model]:
        usable = [model for model in models if model not in self.obstacles] or models[-1:]
        return [form for model in usable for form in self.forms[model]]

    def _place(self, model_set: ModelSet) -> DeviceMap:
        return assign_backends(model_set, self.machine)

    def _cost(self, device_map: DeviceMap) -> tuple[float, ...]:
        """The recogniser gives way last, and a model's form before the model.

        Under a limit on the wait, the voice gives way first. Without one, the chat model does, and the wait
        decides only its form.
        """
        models = device_map.model_set
        asr, llm, tts = (self.lists[role].index(models[role]) for role in ("asr", "llm", "tts"))
        faults = device_map.excess_bytes, sum(device_map.lags.values())
        lateness_s, is_compact = self._lateness_s(device_map), models["llm"].form == "compact"
        if self.limits_wait:
            return *faults, lateness_s, asr, llm, is_compact, tts
        return *faults, asr, llm + tts, tts, lateness_s, is_compact

    def _lateness_s(self, device_map: DeviceMap) -> float:
        """Returns by how much the wait is too long. The voice's share counts only under `limits_wait`."""
        wait_s = device_map.wait_s if self.limits_wait else device_map.wait_for_text_s
        return max(round(wait_s, 1) - self._max_wait_s(device_map), 0) if self.machine.is_timed else 0

    def _max_wait_s(self, device_map: DeviceMap) -> float:
        is_here = all(device_map.model_set[role] in self.installed for role in ("llm", "tts"))
        return _MAX_WAIT_IF_INSTALLED_S if is_here else _MAX_WAIT_S

    def _step_down(self, role: Role, passed: Model, best: DeviceMap) -> StepDown:
        if passed in self.obstacles:
            return StepDown(role, passed, best.model_set[role], self.obstacles[passed])
        reason = self._reason_against(role, self.forms[passed][-1], best)
        return StepDown(role, passed, best.model_set[role], reason, is_routine=self.limits_wait)

    def _reason_against(self, role: Role, model: Model, best: DeviceMap) -> str:
        # The plainest reason is about the model itself, beside the others as they are.
        beside, placed_afresh = best.with_model(role, model), self._place({**best.model_set, role: model})
        too_late = f"With it, a reply would take about {placed_afresh.wait_s:.1f} s to start."
        is_later = self._lateness_s(placed_afresh) > self._lateness_s(best)
        return (
            _what_is_worse(beside, best)
            or _what_is_worse(placed_afresh, best)
            or (too_late if is_later else "")
        )


def _what_is_worse(device_map: DeviceMap, than: DeviceMap) -> str:
    if device_map.excess_bytes > than.excess_bytes:
        return device_map.explain_excess()
    slower = (role for role, lag in device_map.lags.items() if lag > than.lags.get(role, 0))
    return next(map(device_map.explain_lag, slower), "")
