"""Which models are in use: getting them, loading them, and handing them to the conversation."""

import gc
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NoReturn

from voicedesk.app.library import Library
from voicedesk.app.model_events import (
    CHOSEN,
    HardwareListed,
    ModelsLoaded,
    ModelsUnloaded,
    SetupNeeded,
)
from voicedesk.app.task_queue import Task
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.config.settings import SettingsStore
from voicedesk.conversation.blocking import warm_stages
from voicedesk.conversation.conversation import Conversation
from voicedesk.conversation.events import ModelsWanted, Phase, PhaseChanged, TurnEnded
from voicedesk.conversation.memory import Memory
from voicedesk.conversation.responder import Stages
from voicedesk.conversation.synthesis import Synthesizer
from voicedesk.errors import VoicedeskError, explain
from voicedesk.events import Event, Notice
from voicedesk.hardware.results import Placement
from voicedesk.install.profiles import (
    Choice,
    best_installed,
    chosen,
    chosen_backends,
    recall_plan,
    usable_settings,
)
from voicedesk.install.sources import is_copied_in
from voicedesk.models.catalogue import MODELS, ROLES, Model, Role
from voicedesk.models.progress import Progress
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import BackendError
from voicedesk.runtime.heap import release_freed_memory
from voicedesk.runtime.worker import Worker
from voicedesk.voices.options import ResolvedOptions, resolve_options, warm_chosen_voice
from voicedesk.voices.router import multilingual, warm_languages

if TYPE_CHECKING:
    from voicedesk.hardware.devices import Hardware
    from voicedesk.install.installer import InstallCallbacks, Installer
    from voicedesk.pipeline.pool import LoadedModel, ModelPool

_TURN_POLL_S = 0.1
_LETTING_GO_S = 1.0  # a conversation that has been closed never answers


@dataclass(frozen=True)
class _Request:
    choice: Choice
    saved: dict[str, str]
    """The settings that stand for it."""
    cancel: CancelToken
    """A later request cancels it."""


class _DownloadNeeded(Exception):
    def __init__(self, model: Model) -> None:
        self.model = model


class Loader:
    """Every method but `close` returns at once, and the work is done on the loader's thread.

    Downloads are the library's, so the models that are here go on answering, and can be changed, meanwhile.
    `overrides` stand in for settings until those are changed. `outfit` adds to each new set of stages.
    """

    def __init__(
        self,
        settings: SettingsStore,
        choice: Choice,
        backend: str,
        overrides: Mapping[str, Any],
        conversation: Conversation,
        worker: Worker,
        emit: Callable[[Event], None],
        *,
        on_ready: Callable[[], None],
        on_standing_down: Callable[[], None],
        outfit: Callable[[Stages], None] = lambda stages: None,
    ) -> None:
        self._settings, self.store = settings, ModelStore()
        self._overrides = dict(overrides)
        usable, self._unreported = usable_settings(settings)
        self.choice, self.backends = chosen(choice, usable), chosen_backends(backend, usable)
        self._conversation, self._worker, self._emit = conversation, worker, emit
        self._on_ready, self._on_standing_down, self._outfit = on_ready, on_standing_down, outfit
        self.resolved = ResolvedOptions()
        self.ready = False
        self.unloaded = False
        """From `unload` until the models are asked for again."""
        self.models: Mapping[Role, Model] = {}
        """Those that last worked. They may stand in for chosen ones that have yet to arrive."""
        self._loader = ThreadPoolExecutor(1, "loading")
        self._lifetime = CancelToken()
        self.library = Library(self.store, self, emit, self._lifetime)
        self._unanswered: str | None = None  # set from a backend's failure until its turn has ended
        self._request = self._working = _Request(
            self.choice, self._saved_choice(), CancelToken(self._lifetime)
        )
        self._is_stuck = self._has_tried_copies = False

    @property
    def expected(self) -> bool:
        """Whether there are models, or will be with no download and nothing for the user to do."""
        return self.ready or not self._is_stuck

    def start(self, download: bool) -> None:
        while self._unreported:
            self._notify(self._unreported.pop(0))
        self.unloaded = self._is_stuck = False
        self._request.cancel.cancel()
        self._request = _Request(self.choice, self._saved_choice(), CancelToken(self._lifetime))
        earlier = self.library.queue.find(CHOSEN)
        self.library.cancel(CHOSEN)
        paused = earlier.models if earlier and earlier.state == "paused" else ()
        self._attempt(partial(self._load, download=download, paused=paused))

    def unload(self) -> None:
        """Frees the models' memory, and ends a turn that is under way. The next turn loads them again."""

        def release_models() -> None:
            if self.unloaded:
                self._stand_down(dozing=True)
                self._pool.unload()
                self._emit(ModelsUnloaded())

        if self.ready:
            self.unloaded = True
            self._in_background(release_models)

    def reload(self) -> None:
        """Does nothing unless the models were unloaded."""
        if self.unloaded:
            self.unloaded = False
            self._attempt(self._take_up_arrivals)

    def try_unsaved(self, choice: Choice) -> None:
        self.choice = choice
        self.start(download=True)

    def cancel_download(self) -> None:
        """Of the chosen models. If others have stood in for them from the first, those stay."""
        task = self.library.queue.find(CHOSEN)
        if self.models and self._is_working(self._request):
            self.library.cancel(CHOSEN)
            for model in task.models if task else ():
                if not self.store.is_installed(model):
                    self.store.pass_over(model, "You cancelled its download. The Models page can fetch it.")
        else:
            self._take_back_choice()

    def reconsider(self) -> None:
        """After a model has come or gone. A turn that is under way ends first."""

        def look_again(request: _Request) -> None:
            self._await_quiet(request.cancel)  # first, since the user may resume a download meanwhile
            task = self.library.queue.find(CHOSEN)
            if task and task.state != "paused":
                self._take_up_arrivals(request)
            elif not self.unloaded:
                self._load(request, download=False)

        self._attempt(look_again)

    def make_room(self, model: Model) -> None:
        """On the GPU, for another process's trial of the model. Like `let_go`, it blocks."""
        self._loader.submit(lambda: self._pool.make_room(model)).result()

    def let_go(self) -> None:
        """Of the models' files, until `reconsider`."""

        def close_files() -> None:
            if self.ready:
                self._stand_down()
                self._pool.unload()

        self._loader.submit(close_files).result()

    def adopt(self, changes: Mapping[str, Any]) -> None:
        """Follows settings that have just been saved."""
        self._overrides = {key: value for key, value in self._overrides.items() if key not in changes}
        choice = asdict(self.choice)
        if changed := {key: value for key, value in changes.items() if key in choice}:
            self.choice = Choice(**choice | changed)
            self.start(download=True)
        elif moved := {role: changes[key] for role in ROLES if (key := f"{role}_backend") in changes}:
            self.backends |= moved
            self._in_background(lambda: self._pool.broken.clear())
            self._in_background(self._place_again)
        elif changes.keys() & {"voice", "hear_directly"}:
            self._working.saved["voice"] = self._settings.current.voice
            self._in_background(self._place_again)

    def review_voice(self) -> None:
        """After a saved voice, which may be the one in use, was corrected."""
        self._in_background(self._place_again)

    def list_hardware(self) -> None:
        self._in_background(lambda: self._emit(HardwareListed(self._hardware(self._lifetime).survey())))

    def retest_hardware(self) -> None:
        def forget() -> None:
            self._pool.broken.clear()
            self._hardware(self._lifetime).trials.forget()

        self._in_background(forget)
        self._in_background(self._place_again)
        self.list_hardware()

    def absorbs(self, event: Event) -> bool:
        """Takes the conversation to the CPU if a backend fails in mid-turn. True for that failure itself."""
        match event:
            case Notice(cause=BackendError() as error):
                self._unanswered = ""
                self._give_up_on(error)
                return True
            case ModelsWanted():
                self.reload()
            case TurnEnded(remembered="", interrupted=False) if self._unanswered is not None:
                self._unanswered = event.heard
            case PhaseChanged(Phase.IDLE | Phase.LISTENING) if self._unanswered is not None:
                self._in_background(partial(self._place_again, self._unanswered))
                self._unanswered = None
        return False

    def abandon(self) -> None:
        """The first half of closing, which lets the rest of the program close meanwhile."""
        self._lifetime.cancel()

    def close(self) -> None:
        self.library.close()
        self._loader.shutdown(cancel_futures=True)
        self._worker.close()
        vars(self).pop("_pool", None)

    def _take_back_choice(self) -> None:
        """Its models never arrived, so it gives way to the last one that worked, or to the first."""
        self.choice = self._working.choice
        try:
            if self._working.saved != self._saved_choice():
                self._settings.update(**self._working.saved)
        except VoicedeskError as error:
            self._notify(str(error))
        self.start(download=False)

    def _is_working(self, request: _Request) -> bool:
        return (request.choice, request.saved) == (self._working.choice, self._working.saved)

    def _saved_choice(self) -> dict[str, str]:
        return asdict(chosen(Choice(), self._settings.current)) | {"voice": self._settings.current.voice}

    def models_in_use(self) -> Mapping[Role, "LoadedModel"]:
        return self._pool.loaded if self.ready else {}

    @cached_property
    def _pool(self) -> "ModelPool":
        """Made on the loader's thread, since ONNX Runtime comes with it and the window opens first."""
        from voicedesk.pipeline.pool import ModelPool

        return ModelPool(self.store, self._notify, forgiving=True, before_unloading=self._stand_down)

    def _hardware(self, cancel: CancelToken) -> "Hardware":
        from voicedesk.hardware.devices import Hardware

        return Hardware(self.store, self._notify, cancel)

    def _installer(self, choice: Choice, callbacks: "InstallCallbacks", cancel: CancelToken) -> "Installer":
        from voicedesk.install.installer import Installer

        return Installer(choice, self.backends, self.store, callbacks, cancel)

    def _attempt(self, step: Callable[[_Request], object], request: _Request | None = None) -> None:
        """Runs a step of the request on the loader's thread, unless a later request has taken over."""
        current = request or self._request

        def run() -> None:
            try:
                current.cancel.check()
                step(current)
            except Exception as error:
                if not current.cancel.cancelled:
                    self._emit(Notice(explain(error), is_error=True))
                    self._recover(current)

        self._loader.submit(run)

    def _recover(self, request: _Request) -> None:
        if self.models and not self._is_working(request):
            self._take_back_choice()
        elif not (self.ready or self.unloaded):
            self._is_stuck = True
            self._conversation.suspend(Phase.ERROR)

    def _load(self, request: _Request, download: bool, paused: tuple[Model, ...] = ()) -> None:
        from voicedesk.install.installer import InstallCallbacks

        def refer(model: Model, foreseen: bool) -> NoReturn:
            raise _DownloadNeeded(model)

        def tell_of_test(progress: Progress) -> None:
            self._notify(f"Testing {MODELS[progress.model].name} on this computer. This is needed only once.")

        callbacks = InstallCallbacks(refer, tell_of_test, self._notify, self._pool.make_room)
        installer = self._installer(request.choice, callbacks, request.cancel)
        if self.store.unreachable:
            self._emit(Notice(self.store.unreachable, is_error=True))
        if not (absent := installer.missing(ROLES)):
            self.library.cancel(CHOSEN)
            self._show_loading()
            try:
                self._finish(request, installer.provide(ROLES))
                return
            except _DownloadNeeded as needed:  # one that is here proved too slow
                absent = [needed.model]
        for fault in filter(None, map(self.store.fault, absent)):
            self._notify(f"{fault} It must be downloaded again.")
        wanted = (download and not set(absent) <= set(paused)) or self._were_copied_in(absent)
        if self._take_up_arrivals(request) or wanted:
            self._show_loading()
            self._is_stuck = not self.models
            task = Task(CHOSEN, "install", tuple(absent), "waiting" if wanted else "paused")
            request.cancel.check()
            self.library.queue.add(task, partial(self._download, request))
        elif paused and download:
            self._load(request, download=True)
        else:
            self._is_stuck = True
            self.library.cancel(CHOSEN)
            self._emit(SetupNeeded(installer.offers() if request.choice == Choice() else [], absent))

    def _were_copied_in(self, models: list[Model]) -> bool:
        """Files that the user put there need no question. That holds once, so that Cancel can end it."""
        if self._has_tried_copies or not all(is_copied_in(model, self.store.root) for model in models):
            return False
        self._has_tried_copies = True
        return True

    def _download(self, request: _Request, cancel: CancelToken) -> None:
        """On the library's thread."""

        def finish(request: _Request) -> None:
            self._await_quiet(request.cancel)
            self._finish(request, models)

        move_up = partial(self._attempt, self._take_up_arrivals, request)
        callbacks = replace(self.library.callbacks(cancel), before_install=move_up)
        installer = self._installer(request.choice, callbacks, cancel)
        try:
            with request.cancel.calling(cancel.cancel):
                if not self.models:
                    installer.get_started()
                models = installer.provide(ROLES)
        except Cancelled:
            move_up()  # the models may have been unloaded to make room
            raise
        except Exception as error:
            move_up()
            self._attempt(partial(_fail, error), request)
        else:
            self._attempt(finish, request)

    def _take_up_arrivals(self, request: _Request) -> bool:
        """Uses the best models that are here. False if a role would be left empty."""
        in_use = {
            role: each for role, each in self.models.items() if self.ready or self.store.is_installed(each)
        }
        planned = recall_plan(request.choice, self.store, self.backends).models
        models = best_installed(request.choice, planned, self.store, in_use)
        if len(models) < len(ROLES):
            if self.models and not (self.ready or self.unloaded):
                raise VoicedeskError("The models that were in use are gone. Install them on the Models page.")
            return False
        if not self.unloaded and (models != self.models or not self.ready):
            self._await_quiet(request.cancel)
            self._show_loading()
            is_first = not self.models
            self._switch_to(list(models.values()), request.cancel)
            self._working = request if is_first else self._working
            for role in ROLES:
                if models[role] not in (planned[role], in_use.get(role)):
                    self._notify(f"{models[role].name} stands in until {planned[role].name} is installed.")
            self._announce_models()
        return True

    def _finish(self, request: _Request, models: Mapping[Role, Model]) -> None:
        if not self.unloaded:
            self._switch_to(list(models.values()), request.cancel)
            self._announce_models()
        self._working = request

    def _show_loading(self) -> None:
        if not self.models or self._conversation.phase == Phase.ERROR:
            self._conversation.suspend(Phase.LOADING)

    def _await_quiet(self, cancel: CancelToken) -> None:
        while self.ready and self._conversation.phase in (Phase.LISTENING, Phase.THINKING, Phase.SPEAKING):
            cancel.sleep(_TURN_POLL_S)

    def _in_background(self, call: Callable[[], object]) -> None:
        def reporting() -> None:
            try:
                call()
            except Exception as error:
                if not self._lifetime.cancelled:
                    self._emit(Notice(explain(error), is_error=True))

        self._loader.submit(reporting)

    def _place_again(self, unanswered: str = "") -> None:
        if not self.ready:
            return
        try:
            self._switch_to([self._pool.loaded[role].model for role in ROLES], self._lifetime)
        finally:
            if not self.ready:
                self._conversation.suspend(Phase.ERROR)
        self._announce_models()
        self._conversation.ask_again(unanswered)

    def _announce_models(self) -> None:
        loaded = self._pool.loaded.items()
        models, placements = {r: each.model for r, each in loaded}, {r: each.placement for r, each in loaded}
        self._emit(ModelsLoaded(models, placements, self.resolved.voice, self.resolved.hears_directly))

    def _switch_to(self, models: list[Model], cancel: CancelToken) -> None:
        placements = self._pool.place(models, self.backends, cancel)
        settings = replace(self._settings.current, **self._overrides)
        resolved = resolve_options(settings, dict(zip(ROLES, models, strict=True)), self._notify)
        if self.ready and self._pool.holds(placements) and resolved == self.resolved:
            return
        try:
            with self._pool.crash_guard(placements, cancel):
                stages = self._start_up(placements, resolved, settings.system_prompt, cancel)
        except BackendError as error:
            self._give_up_on(error)
            self._switch_to(models, cancel)
            return
        # A full collection holds the GIL for tens of milliseconds, unless what will stay is set aside.
        gc.unfreeze()
        gc.collect()
        gc.freeze()
        release_freed_memory()
        self.models = {role: each.model for role, each in self._pool.loaded.items()}
        self.ready, self._is_stuck = True, False
        self._on_ready()
        self._conversation.use(stages)

    def _start_up(
        self,
        placements: Mapping[Model, Placement],
        resolved: ResolvedOptions,
        system_prompt: str,
        cancel: CancelToken,
    ) -> Stages:
        if self.ready:
            self._stand_down()
        warm_languages(self._worker, lambda error: self._notify(explain(error)))
        self._pool.switch(placements, self.backends)
        recognizer, chat, voice = (self._pool.loaded[role].engine for role in ROLES)
        stages = Stages(
            chat, Synthesizer(voice, self._worker), resolved.hears_directly, recognizer=recognizer
        )
        cancel.check()
        warm_stages(stages, Memory(system_prompt))
        self.resolved = warm_chosen_voice(resolved, stages.synthesizer, self._notify)
        stages.synthesizer = multilingual(stages.synthesizer, self._pool.loaded["tts"].model, self._emit)
        self._outfit(stages)
        return stages

    def _stand_down(self, *, dozing: bool = False) -> None:
        self.ready = False
        self._on_standing_down()
        letting_go = (
            self._conversation.release_models() if dozing else self._conversation.suspend(Phase.LOADING)
        )
        letting_go.wait(_LETTING_GO_S)

    def _give_up_on(self, error: BackendError) -> None:
        self._pool.broken[error.backend.id] = str(error)
        self._notify(f"Moving to the CPU. {error}")

    def _notify(self, text: str) -> None:
        self._emit(Notice(text))


def _fail(error: Exception, request: _Request) -> NoReturn:
    raise error
