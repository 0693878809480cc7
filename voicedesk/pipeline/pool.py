"""The models that are loaded, each on the backend that suits it."""

import gc
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.hardware import crashes
from voicedesk.hardware.devices import Hardware
from voicedesk.hardware.estimate import RESERVED_GPU_BYTES, Machine, fits_in_memory, memory_bytes
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.placement import assign_backends, by_role
from voicedesk.hardware.results import Placement
from voicedesk.hardware.smoke_test import crash_guard
from voicedesk.models.catalogue import Model, Role
from voicedesk.models.loading import load
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import AUTO, CPU, BackendError
from voicedesk.runtime.heap import release_freed_memory
from voicedesk.runtime.ort.session import free_dropped_weights


@dataclass(frozen=True)
class LoadedModel:
    model: Model
    placement: Placement
    engine: Any
    built_at_ns: int


class ModelPool:
    """With `forgiving`, even a backend that was asked for by name gives way to the CPU, with a notice."""

    def __init__(
        self,
        store: ModelStore,
        on_notice: Callable[[str], None],
        *,
        forgiving: bool,
        before_unloading: Callable[[], None] = lambda: None,
    ) -> None:
        self._before_unloading = before_unloading
        self.loaded: dict[Role, LoadedModel] = {}
        self.broken: dict[str, str] = {}
        """Backends that failed in use, with the cause. They are left alone until that is cleared."""
        self._watched: set[str] = set()
        self._store, self._on_notice, self._forgiving = store, on_notice, forgiving

    def place(
        self, models: list[Model], backends: Mapping[Role, str], cancel: CancelToken
    ) -> dict[Model, Placement]:
        hardware = Hardware(self._store, self._on_notice, cancel, self.make_room)
        placed: dict[Model, Placement] = {}
        while True:  # a model that fails its trial leaves its room on the GPU to another
            device_map = assign_backends(by_role(models), hardware.study(backends))
            waiting = [
                model for model in models if model not in placed and not device_map.is_offloaded(model)
            ]
            if not waiting:
                break
            placed[waiting[0]] = self._place(waiting[0], backends[waiting[0].role], hardware)
        for model in filter(device_map.is_offloaded, device_map.backends):
            placed[model] = hardware.leave_on_cpu(model, device_map.explain_move(model))
        return {model: placed[model] for model in models}

    def make_room(self, model: Model) -> None:
        """Unloads everything if the GPU cannot hold `model` too, or its trial would blame the backend."""
        on_gpu = {each.model for each in self.loaded.values() if each.placement.backend != CPU}
        gpu = Machine(Measurements(self._store)).gpu
        if on_gpu and gpu and RESERVED_GPU_BYTES + memory_bytes([model, *on_gpu]) > gpu.memory_bytes:
            self._before_unloading()
            self.unload()

    def crash_guard(
        self, placements: Mapping[Model, Placement], cancel: CancelToken
    ) -> AbstractContextManager[None]:
        """For the block that loads and warms these models. Raises, naming the cause, if one would crash."""
        loaded = {each.model for each in self.loaded.values()}
        new = [model for model, place in placements.items() if place.backend == CPU and model not in loaded]
        return crash_guard(new, self._store, cancel)

    def holds(self, placements: Mapping[Model, Placement]) -> bool:
        return {each.model: each.placement for each in self._current()} == placements

    def switch(self, placements: Mapping[Model, Placement], backends: Mapping[Role, str]) -> None:
        """Keeps what can stay, and lets the rest go first to make room."""
        kept = {(each.model, each.placement.backend): each.engine for each in self._current()}
        kept = {
            key: kept[key] for model, place in placements.items() if (key := (model, place.backend)) in kept
        }
        self.unload()
        if (risky := {place.backend.id for place in placements.values()} - {CPU.id}) != self._watched:
            crashes.watch(risky)
            self._watched = risky

        def start(model: Model) -> LoadedModel:
            placement = placements[model]
            if placement.backend == CPU and not fits_in_memory(model):
                raise VoicedeskError(f"{model.name} is too large for the CPU's memory ({placement.reason}).")
            try:
                engine = kept.get((model, placement.backend)) or load(model, self._store, placement.backend)
            except BackendError as error:
                placement = self._give_way(model, backends[model.role], error)
                engine = load(model, self._store, CPU)
            return LoadedModel(model, placement, engine, self._store.built_at_ns(model))

        with ThreadPoolExecutor(thread_name_prefix="loading") as pool:  # each load keeps only one core busy
            started = {each.model: each for each in pool.map(start, placements)}
        self.loaded = {role: started[model] for role, model in by_role(started).items()}

    def unload(self) -> None:
        if self.loaded:
            self.loaded = {}
            gc.unfreeze()
            gc.collect()
            free_dropped_weights()
            release_freed_memory()

    def _current(self) -> list[LoadedModel]:
        """Without those that have been repaired since, whose engines still hold the damaged files."""
        loaded = self.loaded.values()
        return [each for each in loaded if self._store.built_at_ns(each.model) in (0, each.built_at_ns)]

    def _place(self, model: Model, wanted: str, hardware: Hardware) -> Placement:
        if wanted in self.broken and self._forgiving:
            return Placement(CPU, self.broken[wanted])
        try:
            placement = hardware.place(model, wanted)
        except VoicedeskError as error:
            return self._give_way(model, wanted, error)
        cause = self.broken.get(placement.backend.id) if wanted == AUTO else None
        return Placement(CPU, cause) if cause else placement

    def _give_way(self, model: Model, wanted: str, error: VoicedeskError) -> Placement:
        if (wanted != AUTO and not self._forgiving) or not fits_in_memory(model):
            raise error
        self._on_notice(f"{model.name} runs on the CPU instead. {error}")
        return Placement(CPU, str(error))
