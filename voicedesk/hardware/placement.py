"""Placement: which backend each model of a turn runs on, and why. It is pure, and runs no trial."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from voicedesk.hardware.estimate import (
    RESERVED_GPU_BYTES,
    RESERVED_MEMORY_BYTES,
    Machine,
    memory_bytes,
    work_bytes_per_s,
)
from voicedesk.hardware.results import WHILE_BUSY, Trial
from voicedesk.models.catalogue import SPOKEN_TOKENS_PER_S, Model, Role
from voicedesk.models.progress import format_size
from voicedesk.runtime.backends import AUTO, CPU, is_accelerator, known

ModelSet = Mapping[Role, Model]

# In times real time. The stages take turns, so the chat model must leave the voice its time.
# One that is offloaded to the CPU must do better than that, since a smaller one could be quick there.
_MIN_SPEED = {"llm": 1.5, "tts": 1.0}
_MIN_SPEED_OF_OFFLOADED_LLM = 3.0
_GROWTH_IN_USE = 0.14  # enough for LLaMA-Omni's speech encoder, which loads on first use


@dataclass(frozen=True)
class DeviceMap:
    """A backend's id for each model, and what follows from that for memory and speed."""

    machine: Machine
    model_set: ModelSet
    backends: Mapping[Model, str]

    @cached_property
    def excess_bytes(self) -> int:
        """By how much the models overflow the GPU's memory and the machine's."""
        return self._gpu_excess_bytes + max(0, self._machine_bytes - self.machine.memory_bytes)

    @cached_property
    def spilled_bytes(self) -> int:
        """How much of the models' experts the GPU has no room for, and reads from the machine's memory."""
        gpu, spillable = self.machine.gpu, sum(_spillable_bytes(*each) for each in self.backends.items())
        return min(max(0, _gpu_bytes(self._accelerated) - gpu.memory_bytes), spillable) if gpu else 0

    def spills(self, model: Model) -> bool:
        return bool(self.spilled_bytes and _spillable_bytes(model, self.backends[model]))

    def spare_bytes(self, model: Model) -> int:
        """Returns how much of the GPU's memory a model that `spills` must leave free for the others."""
        others = [each for each in self._accelerated if each != model]
        return growth_bytes(others) if self.spills(model) else 0

    def beside(self, model: Model) -> str:
        """Returns the backend for those of the model's parts that have no kernels."""
        on_gpu = (name for name, probe in self.machine.probes.items() if probe.gpu)
        working = (name for name in on_gpu if not _failure(model, name, self.machine))
        return next((name for name in working if not known(name).has_kernels), CPU.id)

    @cached_property
    def lags(self) -> dict[Role, float]:
        """For each stage that is too slow, by what share its work takes too long."""
        lags = {role: self._min_speed(role) / self._speed(role) - 1 for role in self.model_set}
        return {role: lag for role, lag in lags.items() if lag > 0}

    @property
    def wait_s(self) -> float:
        return self.machine.wait_s(
            (role, model, self.backends[model]) for role, model in self.model_set.items()
        )

    @property
    def wait_for_text_s(self) -> float:
        """The wait without the voice's share."""
        return replace(self, model_set={r: m for r, m in self.model_set.items() if r != "tts"}).wait_s

    def is_offloaded(self, model: Model) -> bool:
        """Whether the model is on the CPU only because the GPU has no room for it."""
        return self.backends[model] == CPU.id and is_accelerator(preferred_backend(model, self.machine))

    def failure(self, model: Model) -> str:
        """Returns why the model fell back to the CPU from a backend that cannot run it, or nothing."""
        if preferred_backend(model, self.machine) != CPU.id:
            return ""
        if (wanted := self.machine.wanted(model)) != AUTO:
            return _failure(model, wanted, self.machine)
        return " ".join(trial.problem for trial in _trials(model, self.machine).values() if trial.problem)

    def reason(self, model: Model) -> str:
        """Returns why the model is where it is, for the user."""
        backend, trials = self.backends[model], _trials(model, self.machine)
        if model.is_remote:
            return "runs in another program"
        if self.is_offloaded(model):
            return self.explain_move(model)
        if failure := self.failure(model):
            return failure
        trial = trials.get(backend, Trial())
        if self.machine.wanted(model) != AUTO:
            reason = "chosen by you"
        elif backend == CPU.id:
            lost = (self.machine.failed[name] for name, each in trials.items() if each.beats_the_cpu)
            reason = next(lost, "the fastest here" if self.machine.probes else "the only backend here")
        elif trial.cpu_ms:
            reason = f"{trial.cpu_ms / trial.ms:.1f} times as fast as the CPU"
            reason += f", {WHILE_BUSY}" if trial.disturbed else ""
        else:
            reason = "it could not be tried on the CPU"
        if self.spills(model):
            reason += "; the experts that the GPU has no room for are in the machine's memory"
        left = f"; it leaves {trial.nodes_on_cpu:,} of the model's operations to the CPU"
        return reason + left if trial.nodes_on_cpu else reason

    def with_model(self, role: Role, model: Model) -> "DeviceMap":
        """Returns the map with `model` in the role, given what room is left while the others stay put."""
        model_set = {**self.model_set, role: model}
        maps = (
            DeviceMap(
                self.machine, model_set, {each: self.backends.get(each, place) for each in model_set.values()}
            )
            for place in _options(model, self.machine)
        )
        return min(maps, key=lambda each: each.excess_bytes)

    def explain_move(self, model: Model) -> str:
        """Returns why the GPU has no room for an offloaded model."""
        return self._explain_gpu([model, *self._accelerated])

    def explain_excess(self) -> str:
        if self._gpu_excess_bytes:
            return self._explain_gpu(self._accelerated)
        in_machine = [*filter(self.spills, self.backends), *self._in_machine]
        return self._explain_offloading(self._in_machine) + (
            f"Running {_names(in_machine)} takes {format_size(self._machine_bytes)} of memory, "
            f"and this machine has {format_size(self.machine.memory_bytes)}."
            + (" The GPU's memory is unknown, so it is not counted." if self.machine.gpu_is_unknown else "")
        )

    def explain_lag(self, role: Role) -> str:
        model, speed, least = self.model_set[role], self._speed(role), self._min_speed(role)
        backend = self.backends[model]
        how = "was measured at" if self.machine.measured_speed(model, role, backend) else "would reach about"
        pace = (
            f"{speed * SPOKEN_TOKENS_PER_S:.1f} tokens a second, and needs {least * SPOKEN_TOKENS_PER_S:.0f}"
            if role == "llm"
            else f"{speed:.2f} times real time, so it cannot keep up with playback"
        )
        doubt = f" That was timed {WHILE_BUSY}." if self.machine.is_disturbed(model, role, backend) else ""
        return f"{self._explain_offloading([model])}On {backend}, {model.name} {how} {pace}.{doubt}"

    def _explain_offloading(self, models: Iterable[Model]) -> str:
        moved = list(filter(self.is_offloaded, models))
        return f"{self.explain_move(max(moved, key=lambda model: model.memory_bytes))} " if moved else ""

    def _explain_gpu(self, models: list[Model]) -> str:
        assert self.machine.gpu
        places = {model: preferred_backend(model, self.machine) for model in models}
        if not fits_on_gpu(models[0], places[models[0]], self.machine):
            models = models[:1]
        least_bytes = _gpu_bytes(models) - sum(_spillable_bytes(model, places[model]) for model in models)
        return (
            f"Running {_names(models)} takes {format_size(least_bytes)} of GPU memory, "
            f"and the GPU has {format_size(self.machine.gpu.memory_bytes)}."
        )

    @property
    def _accelerated(self) -> list[Model]:
        return [model for model, backend in self.backends.items() if is_accelerator(backend)]

    @property
    def _in_machine(self) -> list[Model]:
        return [
            model for model, backend in self.backends.items() if not self.machine.is_discrete_gpu(backend)
        ]

    @property
    def _machine_bytes(self) -> int:
        return RESERVED_MEMORY_BYTES + memory_bytes(self._in_machine) + self.spilled_bytes

    @property
    def _gpu_excess_bytes(self) -> int:
        gpu, held_bytes = self.machine.gpu, _gpu_bytes(self._accelerated) - self.spilled_bytes
        return max(0, held_bytes - gpu.memory_bytes) if gpu and self._accelerated else 0

    def _speed(self, role: Role) -> float:
        model = self.model_set[role]
        return self.machine.speed(model, role, self.backends[model])

    def _min_speed(self, role: Role) -> float:
        if role == "llm" and self.is_offloaded(self.model_set[role]):
            return _MIN_SPEED_OF_OFFLOADED_LLM
        return _MIN_SPEED.get(role, 0)


def assign_backends(model_set: ModelSet, machine: Machine) -> DeviceMap:
    """Returns the placement that fits and keeps up, or comes nearest, with the least work left to the CPU.

    Planning, validation and loading all ask this, the last two through `Hardware.place`.
    """

    def cost(device_map: DeviceMap) -> tuple[float, ...]:
        on_cpu = [model for model in models if not is_accelerator(device_map.backends[model])]
        # Only lack of memory offloads a model here. Its trial says whether the GPU is faster.
        lag = sum(lag for role, lag in device_map.lags.items() if device_map.is_offloaded(model_set[role]))
        return device_map.excess_bytes, lag, sum(map(work_bytes_per_s, on_cpu))

    models = list(dict.fromkeys(model_set.values()))
    places = [_options(model, machine) for model in models]
    choices = (dict(zip(models, choice, strict=True)) for choice in product(*places))
    return min((DeviceMap(machine, model_set, choice) for choice in choices), key=cost)


def preferred_backend(model: Model, machine: Machine) -> str:
    """Returns the model's backend if memory were no limit. A GPU of unknown size must first pass a trial."""
    if (wanted := machine.wanted(model)) != AUTO:
        return CPU.id if _failure(model, wanted, machine) else wanted
    trials = _trials(model, machine)
    usable = [name for name in machine.candidates(model) if name not in machine.failed]
    if faster := [name for name in usable if name in trials and trials[name].beats_the_cpu]:
        return min(faster, key=lambda name: trials[name].ms)
    return next((name for name in usable if name not in trials and machine.probes[name].gpu), CPU.id)


def growth_bytes(models: Iterable[Model]) -> int:
    """Returns how much more of the GPU's memory these models and the desktop may take after loading."""
    return int(_GROWTH_IN_USE * _gpu_bytes(models))


def fits_on_gpu(model: Model, backend: str, machine: Machine) -> bool:
    """Whether the backend has room for the model alone, as far as is known."""
    least_bytes = _gpu_bytes([model]) - _spillable_bytes(model, backend)
    return not (machine.gpu and is_accelerator(backend)) or least_bytes <= machine.gpu.memory_bytes


def by_role(models: Iterable[Model]) -> dict[Role, Model]:
    """Gives each model its own role, and its other roles where no other model fills them."""
    models = list(models)
    others = {role: model for model in models for role in model.also_roles}
    own = {model.role: model for model in models}
    return own | {role: model for role, model in others.items() if role not in own}


def _options(model: Model, machine: Machine) -> list[str]:
    preferred = preferred_backend(model, machine)
    may_offload = machine.wanted(model) == AUTO and machine.gpu and is_accelerator(preferred)
    return [preferred, CPU.id] if may_offload else [preferred]


def _trials(model: Model, machine: Machine) -> dict[str, Trial]:
    trials = {name: machine.measurements.trial(model, name) for name in machine.candidates(model)}
    return {name: trial for name, trial in trials.items() if trial}


def _failure(model: Model, backend: str, machine: Machine) -> str:
    trials = (machine.measurements.trial(each, backend) for each in (None, model) if backend != CPU.id)
    return machine.failed.get(backend) or next((each.problem for each in trials if each and each.problem), "")


def _gpu_bytes(models: Iterable[Model]) -> int:
    return RESERVED_GPU_BYTES + memory_bytes(models)


def _spillable_bytes(model: Model, backend: str) -> int:
    return model.expert_bytes if known(backend).has_kernels else 0


def _names(models: Iterable[Model]) -> str:
    first, *rest = [model.name for model in models] or ["voicedesk"]
    others = " and ".join(filter(None, [", ".join(rest[:-1]), *rest[-1:]]))
    return f"{first} with {others}" if rest else first
