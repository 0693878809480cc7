"""The models that are loaded, each on the backend that suits it."""

import gc
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.hardware import crashes
from voicedesk.hardware.devices import Hardware
from voicedesk.hardware.estimate import RESERVED_GPU_BYTES, Machine, fits_in_memory, memory_bytes
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.placement import by_role
from voicedesk.hardware.results import Placement
from voicedesk.hardware.validation import smoke_test
from voicedesk.models.catalogue import Model, Role
from voicedesk.models.loading import load
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import AUTO, CPU, BackendError
from voicedesk.runtime.heap import release_freed_memory
from voicedesk.runtime.ort.session import free_dropped_weights


@dataclass(frozen=True)
class LoadedModel:
    """A model's running engine, and where it runs."""

    model: Model
    placement: Placement
    engine: Any
    built_at_ns: int
    """When its files were installed, by which a later repair is noticed."""


class ModelPool:
    """Places, loads and holds one model for each role.

    With `forgiving`, even a backend that was asked for by name falls back to the CPU, with a notice.
    """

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
        self._store, self._on_notice, self._forgiving = store, on_notice, forgiving

    def place(
        self, models: list[Model], backends: Mapping[Role, str], cancel: CancelToken
    ) -> dict[Model, Placement]:
        """Returns where each model should be loaded. It may run trials, which takes seconds."""
        hardware = Hardware(self._store, self._on_notice, cancel, self.make_room)
        device_map, placements = hardware.place(by_role(models), backends, self.broken), {}
        for model in dict.fromkeys(models):
            wanted, reason = device_map.machine.wanted(model), device_map.reason(model)
            if device_map.is_offloaded(model):
                hardware.announce_cpu(model, reason)
            elif (
                wanted != AUTO
                and device_map.failure(model)
                and not (self._forgiving and wanted in self.broken)
            ):
                self._fall_back(model, wanted, VoicedeskError(reason))
            placements[model] = Placement(hardware.backend_for(model, device_map), reason)
        return placements

    def make_room(self, model: Model) -> None:
        """Unloads everything if the GPU cannot hold `model` too, lest its trial blame the backend."""
        on_gpu = {each.model for each in self.loaded.values() if each.placement.backend.is_accelerator}
        gpu = Machine(Measurements(self._store)).gpu
        if on_gpu and gpu and RESERVED_GPU_BYTES + memory_bytes([model, *on_gpu]) > gpu.memory_bytes:
            self._before_unloading()
            self.unload()

    @contextmanager
    def crash_guard(self, placements: Mapping[Model, Placement], cancel: CancelToken) -> Iterator[None]:
        """Guards the block that loads and warms these models. Raises, naming the cause, if one would crash.

        A model for the CPU gets a smoke test first if it has never run here, or if a process died loading it.
        Any other backend has already run it in a trial.
        """
        loaded, measurements = {each.model for each in self.loaded.values()}, Measurements(self._store)
        new = [
            each for each, place in placements.items() if place.backend.is_reference and each not in loaded
        ]
        for model in new:
            if self._store.holds(model) and measurements.needs_smoke_test(model):
                smoke_test(model, self._store, measurements, cancel)
        with crashes.loading([model.id for model in new]):
            yield

    def holds(self, placements: Mapping[Model, Placement]) -> bool:
        """Whether exactly these models are loaded, with these placements."""
        return {each.model: each.placement for each in self._current()} == placements

    def switch(self, placements: Mapping[Model, Placement], backends: Mapping[Role, str]) -> None:
        """Loads these models, reusing the engines that can stay, and first unloading the rest."""
        kept = {(each.model, each.placement.backend): each.engine for each in self._current()}
        kept = {
            key: kept[key] for model, place in placements.items() if (key := (model, place.backend)) in kept
        }
        self.unload()
        in_use = {place.backend.id for place in placements.values() if not place.backend.is_reference}
        crashes.watch(in_use, id(self))

        def load_one(model: Model) -> LoadedModel:
            placement = placements[model]
            if not placement.backend.is_accelerator and not fits_in_memory(model):
                raise VoicedeskError(f"{model.name} is too large for the CPU's memory ({placement.reason}).")
            try:
                engine = kept.get((model, placement.backend)) or load(model, self._store, placement.backend)
            except BackendError as error:
                placement = self._fall_back(model, backends[model.role], error)
                engine = load(model, self._store, CPU)
            return LoadedModel(model, placement, engine, self._store.built_at_ns(model))

        # A model whose experts take whatever room is left comes after the rest.
        last = [model for model, place in placements.items() if place.backend.spare_bytes]
        with ThreadPoolExecutor(thread_name_prefix="loading") as pool:  # each load keeps only one core busy
            started = {
                each.model: each for each in pool.map(load_one, (m for m in placements if m not in last))
            }
        started = {model: started.get(model) or load_one(model) for model in placements}
        self.loaded = {role: started[model] for role, model in by_role(started).items()}

    def unload(self) -> None:
        if self.loaded:
            self.loaded = {}
            gc.collect()
            free_dropped_weights()
            release_freed_memory()

    def close(self) -> None:
        """Unloads the models. A later crash is then no longer put down to them."""
        self.unload()
        crashes.stop_watching(id(self))

    def _current(self) -> list[LoadedModel]:
        """Returns the loaded models, except those repaired since, whose engines hold the damaged files."""
        loaded = self.loaded.values()
        return [each for each in loaded if self._store.built_at_ns(each.model) in (0, each.built_at_ns)]

    def _fall_back(self, model: Model, wanted: str, error: VoicedeskError) -> Placement:
        if (wanted != AUTO and not self._forgiving) or not fits_in_memory(model):
            raise error
        self._on_notice(f"{model.name} runs on the CPU instead. {error}")
        return Placement(CPU, str(error))
