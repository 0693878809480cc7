"""The window's model manager: it installs, checks, imports, moves and removes models in the background."""

import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Protocol

from voicedesk.app.model_events import (
    CHOSEN,
    ConsentNeeded,
    Installing,
    ModelsListed,
    QueueChanged,
    TaskEnded,
)
from voicedesk.app.task_queue import Task, TaskQueue
from voicedesk.cancel import CancelToken
from voicedesk.errors import VoicedeskError, explain
from voicedesk.events import Event, Notice
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.remeasuring import due_unasked, remeasure
from voicedesk.install.copying import move
from voicedesk.install.hub_token import forget_token, save_token
from voicedesk.install.overview import overview
from voicedesk.install.profiles import Choice, with_model
from voicedesk.install.steps import bytes_to_download, install
from voicedesk.models.catalogue import MODELS, ROLES, Model, Role
from voicedesk.models.progress import Progress
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import CPU

if TYPE_CHECKING:
    from voicedesk.install.installer import InstallCallbacks

_OPEN_FILES_BLOCK_RENAMES = sys.platform == "win32"
_REMEASURING_INTERVAL_S = 600


class Borrower(Protocol):
    """Whoever has models loaded. The library calls it from its own threads."""

    choice: Choice
    backends: dict[Role, str]
    models: Mapping[Role, Model]

    def make_room(self, model: Model) -> None: ...

    def let_go(self) -> None: ...

    def reconsider(self) -> None: ...

    def unload(self) -> None: ...

    def reload(self) -> None: ...


class Library:
    """Every method but `close` returns at once, and a failure is told in a `Notice`."""

    def __init__(
        self, store: ModelStore, borrower: Borrower, emit: Callable[[Event], None], lifetime: CancelToken
    ) -> None:
        self._store, self._borrower, self._emit, self._lifetime = store, borrower, emit, lifetime
        self.queue = TaskQueue(lambda tasks: emit(QueueChanged(tasks)), self._end)
        self.pause, self.resume, self.cancel = self.queue.pause, self.queue.resume, self.queue.cancel
        self._chores = ThreadPoolExecutor(1, "library")
        self._accepted: set[Model] = set()
        self._remeasure_after_s = 0.0

    def unload(self) -> None:
        self._borrower.unload()

    def reload(self) -> None:
        self._borrower.reload()

    def install(self, model: Model) -> None:
        """One that is here already is verified, repaired if need be, and timed if it never was."""

        def work(cancel: CancelToken) -> None:
            fault = self._store.verify(model, self._report, cancel)
            if fault and _OPEN_FILES_BLOCK_RENAMES and model in self._borrower.models.values():
                self._borrower.let_go()
            self._install(model, cancel, agreed=True)

        self.queue.add(Task(model.id, "install", (model,)), work)

    def verify(self, model: Model) -> None:
        def work(cancel: CancelToken) -> None:
            if fault := self._store.verify(model, self._report, cancel):
                raise VoicedeskError(f"{fault} Repair it on the Models page.")
            self._notify(f"{model.name} is sound.")

        self.queue.add(Task(model.id, "verify", (model,)), work)

    def import_folder(self, folder: Path) -> None:
        def work(cancel: CancelToken) -> None:
            from voicedesk.install.importing import imported_from

            accepts = partial(self._ask, cancel=cancel)
            with imported_from(folder, "", self._store, accepts, self._report, cancel) as models:
                for model in models:
                    self._install(model, cancel, agreed=False)
                    self._notify(f"{model.name} is installed.")

        self.queue.add(Task(f"import {folder}", "import"), work)

    def move_to(self, folder: Path) -> None:
        def work(cancel: CancelToken) -> None:
            left = move(self._store, folder, self._report, cancel, self._borrower.let_go)
            rest = f" What could not be deleted from {left[0].parent} is no longer needed." if left else ""
            self._notify(f"The models are now in {self._store.root}.{rest}")

        self.queue.add(Task(".move", "move"), work)

    def remove(self, model: Model) -> None:
        def chore() -> None:
            if model in self._borrower.models.values():
                raise VoicedeskError(f"{model.name} is in use. Choose another first, and then remove it.")
            self._store.remove(model)

        self._do(chore)
        self._do(self._list)

    def list_models(self) -> None:
        """At once by what is known, and again once missing or disturbed timings have been made."""

        def probe() -> None:
            from voicedesk.hardware.devices import Hardware

            hardware = Hardware(self._store, self._notify, self._lifetime)
            timing = hardware.trials.measurements.trial(None, CPU.id)
            if (not timing or timing.disturbed) and not self._store.unreachable:
                hardware.study(self._borrower.backends, with_speed=True)
                self._list()

        self._do(self._list)
        self._do(probe)
        self._do(self._queue_remeasuring)

    def save_token(self, token: str) -> None:
        def chore() -> None:
            save_token(token)
            self._notify("The token is saved in the system's keyring.")

        self._do(chore)

    def forget_token(self) -> None:
        self._do(lambda: self._notify("The token is deleted." if forget_token() else "No token was saved."))

    def callbacks(self, cancel: CancelToken, *, agreed: bool = True) -> "InstallCallbacks":
        """`agreed` is whether the user has seen the sizes. Restrictive terms are asked about all the same."""
        from voicedesk.install.installer import InstallCallbacks

        def agrees(model: Model, foreseen: bool) -> bool:
            is_wanted = agreed or not bytes_to_download(model, self._store)
            is_plain = not model.restrictive and (foreseen or not model.terms)
            return (is_wanted and is_plain) or model in self._accepted or self._ask(model, cancel)

        return InstallCallbacks(agrees, self._report, self._notify, self._borrower.make_room)

    def close(self) -> None:
        self.queue.close()
        self._chores.shutdown(cancel_futures=True)

    def _queue_remeasuring(self) -> None:
        """Not again for a while, since the task's end lists the models, and it may have been cancelled."""

        def work(model: Model, cancel: CancelToken) -> None:
            remeasure(
                model, self._store, Measurements(self._store), self._report, cancel, self._borrower.make_room
            )

        if not self.queue.tasks and time.monotonic() >= self._remeasure_after_s:
            for model in due_unasked(list(MODELS.values()), self._store):
                self._remeasure_after_s = time.monotonic() + _REMEASURING_INTERVAL_S
                self.queue.add(Task(model.id, "measure", (model,)), partial(work, model))

    def _install(self, model: Model, cancel: CancelToken, *, agreed: bool) -> None:
        from voicedesk.install.installer import Installer

        if model.role not in ROLES:
            install(model, self._store, self._report, self._notify, cancel)
            return
        choice, callbacks = with_model(self._borrower.choice, model), self.callbacks(cancel, agreed=agreed)
        Installer(choice, self._borrower.backends, self._store, callbacks, cancel).provide(
            [model.role], timed=True
        )

    def _ask(self, model: Model, cancel: CancelToken) -> bool:
        answers: SimpleQueue[bool] = SimpleQueue()
        with cancel.calling(partial(answers.put, False)):
            self._emit(ConsentNeeded(model, answers.put))
            answer = answers.get()
        cancel.check()
        if answer:
            self._accepted.add(model)  # or resuming would ask again
        return answer

    def _end(self, task: Task, problem: str, finished: bool) -> None:
        if problem:
            self._emit(Notice(problem, is_error=True))
        self._emit(TaskEnded(task, problem, finished))
        if task.key != CHOSEN:
            self._borrower.reconsider()

    def _list(self) -> None:
        store = self._store
        self._emit(ModelsListed(overview(store, self._borrower.backends), store.root, store.free_bytes))

    def _do(self, chore: Callable[[], None]) -> None:
        """What takes a moment does not wait behind a download."""

        def reporting() -> None:
            try:
                chore()
            except Exception as error:
                if not self._lifetime.cancelled:
                    self._emit(Notice(explain(error), is_error=True))

        if not self._lifetime.cancelled:
            self._chores.submit(reporting)

    def _report(self, progress: Progress) -> None:
        self._emit(Installing(progress))

    def _notify(self, text: str) -> None:
        self._emit(Notice(text))
