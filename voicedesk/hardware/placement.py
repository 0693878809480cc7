"""Sharing the GPU and the processor out among the models of a turn, as a whole."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from voicedesk.hardware.estimate import (
    RESERVED_GPU_BYTES,
    RESERVED_MEMORY_BYTES,
    Machine,
    memory_bytes,
    work_bytes_per_s,
)
from voicedesk.hardware.results import WHILE_BUSY
from voicedesk.models.catalogue import SPOKEN_TOKENS_PER_S, Model, Role
from voicedesk.models.progress import format_size
from voicedesk.runtime.backends import AUTO, CPU

ModelSet = Mapping[Role, Model]

# In times the pace of speech. The stages take turns, so the chat model must leave the voice its time.
# One that is crowded off the GPU must do better than that, since a smaller one could be quick there.
_LEAST_SPEED = {"llm": 1.5, "tts": 1.0}
_LEAST_SPEED_OF_CROWDED_CHAT = 3.0


@dataclass(frozen=True)
class DeviceMap:
    machine: Machine
    stages: ModelSet
    backends: Mapping[Model, str]

    @cached_property
    def excess_bytes(self) -> int:
        """By how much the models overflow the GPU's memory and the machine's."""
        return self._gpu_excess_bytes + max(0, self._machine_bytes - self.machine.memory_bytes)

    @cached_property
    def lags(self) -> dict[Role, float]:
        """For each stage that is too slow, by what share its work takes too long."""
        lags = {role: self._least_speed(role) / self._speed(role) - 1 for role in self.stages}
        return {role: lag for role, lag in lags.items() if lag > 0}

    @property
    def wait_s(self) -> float:
        return self.machine.wait_s((role, model, self.backends[model]) for role, model in self.stages.items())

    def is_offloaded(self, model: Model) -> bool:
        return self.backends[model] == CPU.id != self.machine.accelerator_for(model)

    def with_model(self, role: Role, model: Model) -> "DeviceMap":
        """The others stay where they are, and it takes what room is left."""
        stages = {**self.stages, role: model}
        ways = (
            DeviceMap(
                self.machine, stages, {each: self.backends.get(each, place) for each in stages.values()}
            )
            for place in _places(model, self.machine)
        )
        return min(ways, key=lambda way: way.excess_bytes)

    def explain_move(self, model: Model) -> str:
        return self._explain_gpu([model, *self._accelerated])

    def explain_excess(self) -> str:
        if self._gpu_excess_bytes:
            return self._explain_gpu(self._accelerated)
        return self._explain_moves(self._in_machine) + (
            f"Running {_names(self._in_machine)} takes {format_size(self._machine_bytes)} of memory, "
            f"and this machine has {format_size(self.machine.memory_bytes)}."
            + (" The GPU's memory is unknown, so it is not counted." if self.machine.gpu_is_unknown else "")
        )

    def explain_lag(self, role: Role) -> str:
        model, speed, least = self.stages[role], self._speed(role), self._least_speed(role)
        backend = self.backends[model]
        how = "was measured at" if self.machine.measured_speed(model, role, backend) else "would reach about"
        pace = (
            f"{speed * SPOKEN_TOKENS_PER_S:.1f} tokens a second, and needs {least * SPOKEN_TOKENS_PER_S:.0f}"
            if role == "llm"
            else f"{speed:.2f} times real time, so it cannot keep up with playback"
        )
        doubt = f" That was timed {WHILE_BUSY}." if self.machine.is_disturbed(model, role, backend) else ""
        return f"{self._explain_moves([model])}On {backend}, {model.name} {how} {pace}.{doubt}"

    def _explain_moves(self, models: Iterable[Model]) -> str:
        moved = list(filter(self.is_offloaded, models))
        return f"{self.explain_move(max(moved, key=lambda model: model.memory_bytes))} " if moved else ""

    def _explain_gpu(self, models: list[Model]) -> str:
        assert self.machine.gpu
        if _gpu_bytes(models[:1]) > self.machine.gpu.memory_bytes:
            models = models[:1]
        return (
            f"Running {_names(models)} takes {format_size(_gpu_bytes(models))} of GPU memory, "
            f"and the GPU has {format_size(self.machine.gpu.memory_bytes)}."
        )

    @property
    def _accelerated(self) -> list[Model]:
        return [model for model, backend in self.backends.items() if backend != CPU.id]

    @property
    def _in_machine(self) -> list[Model]:
        return [model for model, backend in self.backends.items() if not self.machine.is_card(backend)]

    @property
    def _machine_bytes(self) -> int:
        return RESERVED_MEMORY_BYTES + memory_bytes(self._in_machine)

    @property
    def _gpu_excess_bytes(self) -> int:
        gpu = self.machine.gpu
        return max(0, _gpu_bytes(self._accelerated) - gpu.memory_bytes) if gpu and self._accelerated else 0

    def _speed(self, role: Role) -> float:
        model = self.stages[role]
        return self.machine.speed(model, role, self.backends[model])

    def _least_speed(self, role: Role) -> float:
        if role == "llm" and self.is_offloaded(self.stages[role]):
            return _LEAST_SPEED_OF_CROWDED_CHAT
        return _LEAST_SPEED.get(role, 0)


def assign_backends(stages: ModelSet, machine: Machine) -> DeviceMap:
    """The seating that fits and keeps up, or comes nearest to it, with the least work left to the CPU."""

    def cost(device_map: DeviceMap) -> tuple[float, ...]:
        on_cpu = [model for model in models if device_map.backends[model] == CPU.id]
        # Only room moves a model here. Whether the GPU is the faster place is for its trial to say.
        lag = sum(lag for role, lag in device_map.lags.items() if device_map.is_offloaded(stages[role]))
        return device_map.excess_bytes, lag, sum(map(work_bytes_per_s, on_cpu))

    models = list(dict.fromkeys(stages.values()))
    places = [_places(model, machine) for model in models]
    ways = (dict(zip(models, way, strict=True)) for way in product(*places))
    return min((DeviceMap(machine, stages, way) for way in ways), key=cost)


def by_role(models: Iterable[Model]) -> dict[Role, Model]:
    """Each model fills its own role, and its other roles where nothing else does."""
    models = list(models)
    others = {role: model for model in models for role in model.also_roles}
    own = {model.role: model for model in models}
    return own | {role: model for role, model in others.items() if role not in own}


def _places(model: Model, machine: Machine) -> list[str]:
    may_move = machine.wanted(model) == AUTO and machine.gpu
    return [machine.accelerator_for(model), *([CPU.id] if may_move else [])]


def _gpu_bytes(models: Iterable[Model]) -> int:
    return RESERVED_GPU_BYTES + memory_bytes(models)


def _names(models: Iterable[Model]) -> str:
    first, *rest = [model.name for model in models] or ["voicedesk"]
    others = " and ".join(filter(None, [", ".join(rest[:-1]), *rest[-1:]]))
    return f"{first} with {others}" if rest else first
