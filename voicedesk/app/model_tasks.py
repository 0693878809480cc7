"""What the Models and Hardware pages ask for: listing, installing, verifying, importing, moving, removing."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from voicedesk.app.model_events import CHOSEN, BetterModelsFound, HardwareListed, ModelsListed
from voicedesk.app.model_manager import ModelManager
from voicedesk.app.task_queue import Task
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import Settings
from voicedesk.errors import VoicedeskError, explain
from voicedesk.events import Event, Notice
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.placement import ModelSet
from voicedesk.hardware.remeasuring import due_for_remeasuring, remeasure
from voicedesk.install.copying import move
from voicedesk.install.hub_token import forget_token, save_token
from voicedesk.install.offers import better_offer, may_offer_better
from voicedesk.install.overview import overview
from voicedesk.models.catalogue import MODELS, Model
from voicedesk.runtime.backends import CPU

if TYPE_CHECKING:
    from voicedesk.hardware.devices import Hardware

_OPEN_FILES_BLOCK_RENAMES = sys.platform == "win32"
_REMEASURING_INTERVAL_S = 600


class ModelTasks:
    """Puts long tasks in the manager's queue, and runs short ones on a thread of its own.

    Every method but `close` returns at once. Results and failures arrive as events.
    """

    def __init__(self, manager: ModelManager, emit: Callable[[Event], None]) -> None:
        self._manager, self._store, self._queue, self._emit = manager, manager.store, manager.queue, emit
        self._short_tasks = ThreadPoolExecutor(1, "model-tasks")
        self._remeasure_after_s = 0.0
        self._has_sought_better = False

    def install(self, model: Model) -> None:
        """Installs a model. One that is installed is verified, repaired if need be, and measured."""

        def work(cancel: CancelToken) -> None:
            from voicedesk.install.installer import install_model  # imports ONNX Runtime

            context = self._manager.install_context(cancel, [model])
            fault = self._store.verify(model, context.on_progress, cancel)
            if fault and _OPEN_FILES_BLOCK_RENAMES and self._manager.is_in_use(model):
                self._manager.close_files()
            install_model(model, self._manager.choice, context)

        self._queue.add(Task(model.id, "install", (model,)), work)

    def verify(self, model: Model) -> None:
        def work(cancel: CancelToken) -> None:
            if fault := self._store.verify(model, self._manager.install_context(cancel).on_progress, cancel):
                raise VoicedeskError(f"{fault} Repair it in Settings, under Models.")
            self._notify(f"{model.name} is sound.")

        self._queue.add(Task(model.id, "verify", (model,)), work)

    def import_folder(self, folder: Path) -> None:
        def work(cancel: CancelToken) -> None:
            from voicedesk.install.installer import import_models

            for model in import_models(
                folder, "", self._manager.choice, self._manager.install_context(cancel)
            ):
                self._notify(f"{model.name} is installed.")

        self._queue.add(Task(f"import {folder}", "import"), work)

    def move_to(self, folder: Path) -> None:
        def work(cancel: CancelToken) -> None:
            on_progress = self._manager.install_context(cancel).on_progress
            left = move(self._store, folder, on_progress, cancel, self._manager.close_files)
            rest = f" What could not be deleted from {left[0].parent} is no longer needed." if left else ""
            self._notify(f"The models are now in {self._store.root}.{rest}")

        self._queue.add(Task(".move", "move"), work)

    def remove(self, model: Model) -> None:
        def remove() -> None:
            if self._manager.is_in_use(model):
                raise VoicedeskError(f"{model.name} is in use. Choose another first, and then remove it.")
            self._store.remove(model)

        self._run(remove, self._list)

    def list_models(self) -> None:
        """Emits `ModelsListed` at once, and again after any missing or disturbed timing has been made."""
        self._run(self._list, self._probe_cpu, self._queue_remeasuring)

    def seek_better_models(self, in_use: ModelSet, settings: Settings) -> None:
        """Emits `BetterModelsFound` if an offer is due. It looks once, and may time the processor."""

        def seek() -> None:
            machine = self._hardware().probe(self._manager.backends, with_speed=True)
            if offer := better_offer(self._manager.choice, in_use, self._store, machine):
                self._emit(BetterModelsFound(offer))

        is_due = may_offer_better(self._manager.choice, settings) and not self._queue.find(CHOSEN)
        if is_due and not self._has_sought_better:
            self._has_sought_better = True
            self._run(seek)

    def list_hardware(self) -> None:
        self._manager.submit(lambda: self._emit(HardwareListed(self._hardware().survey())))

    def retest_hardware(self) -> None:
        """Forgets every trial and failure, places the models again, and lists the hardware."""
        self._manager.submit(lambda: self._hardware().measurements.forget())
        self._manager.place_again(forget_failures=True)
        self.list_hardware()

    def save_token(self, token: str) -> None:
        def save() -> None:
            save_token(token)
            self._notify("The token is saved in the system's keyring.")

        self._run(save)

    def forget_token(self) -> None:
        self._run(lambda: self._notify("The token is deleted." if forget_token() else "No token was saved."))

    def close(self) -> None:
        self._short_tasks.shutdown(cancel_futures=True)

    def _list(self) -> None:
        store = self._store
        self._emit(ModelsListed(overview(store, self._manager.backends), store.root, store.free_bytes))

    def _probe_cpu(self) -> None:
        timing = Measurements(self._store).trial(None, CPU.id)
        if (not timing or timing.disturbed) and not self._store.unreachable:
            self._hardware().probe(self._manager.backends, with_speed=True)
            self._list()

    def _queue_remeasuring(self) -> None:
        """Queues the models with disturbed speeds. Only now and then, since each task's end comes here."""

        def work(model: Model, cancel: CancelToken) -> None:
            context = self._manager.install_context(cancel)
            remeasure(
                model, self._store, Measurements(self._store), context.on_progress, cancel, context.make_room
            )

        if not self._queue.tasks and time.monotonic() >= self._remeasure_after_s:
            for model in due_for_remeasuring(list(MODELS.values()), self._store):
                self._remeasure_after_s = time.monotonic() + _REMEASURING_INTERVAL_S
                self._queue.add(Task(model.id, "measure", (model,)), partial(work, model))

    def _hardware(self) -> "Hardware":
        from voicedesk.hardware.devices import Hardware  # imports ONNX Runtime, and the window opens first

        return Hardware(self._store, self._notify, self._manager.lifetime)

    def _run(self, *tasks: Callable[[], object]) -> None:
        """Runs short tasks in order, each whether or not the last one failed, and not behind a download."""

        def run(task: Callable[[], object]) -> None:
            try:
                task()
            except Exception as error:
                if not self._manager.lifetime.cancelled:
                    self._emit(Notice(explain(error), is_error=True))

        for task in () if self._manager.lifetime.cancelled else tasks:
            self._short_tasks.submit(run, task)

    def _notify(self, text: str) -> None:
        self._emit(Notice(text))
