"""The window's model manager: it feeds inputs to `model_state`, and carries out the actions."""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from itertools import filterfalse
from typing import TYPE_CHECKING, Any

from voicedesk.app import model_state as machine
from voicedesk.app.consent import DownloadNeeded, NoDownloads, WindowConsent
from voicedesk.app.model_events import (
    CHOSEN,
    Installing,
    InstallRemark,
    ModelsFailed,
    ModelsSuspended,
    QueueChanged,
    SetupNeeded,
    TaskEnded,
)
from voicedesk.app.model_state import Status
from voicedesk.app.pipeline_switcher import PipelineSwitcher
from voicedesk.app.task_queue import Task, TaskQueue
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.config.settings import SettingsStore
from voicedesk.conversation.conversation import Conversation
from voicedesk.conversation.events import ModelsWanted, Phase, PhaseChanged, TurnEnded
from voicedesk.conversation.intents import Skills, ToolUse
from voicedesk.errors import VoicedeskError, explain
from voicedesk.events import Event, Notice
from voicedesk.hardware.placement import ModelSet
from voicedesk.install.context import InstallContext
from voicedesk.install.profiles import (
    Choice,
    best_installed,
    chosen,
    chosen_backends,
    missing,
    recall_plan,
    usable_settings,
    with_stand_ins,
)
from voicedesk.install.sources import is_copied_in
from voicedesk.models.catalogue import MODELS, ROLES, Model
from voicedesk.models.progress import Progress
from voicedesk.models.store import ModelStore
from voicedesk.pipeline.pipeline import Pipeline
from voicedesk.runtime.backends import BackendError
from voicedesk.runtime.worker import Worker

if TYPE_CHECKING:
    from voicedesk.install.installer import Installer

_IN_TURN = (Phase.LISTENING, Phase.THINKING, Phase.SPEAKING)


class ModelManager:
    """Keeps the best models for the user's choice installed and loaded. Its methods return at once.

    Inputs are handled in order on one thread, each with all that follows from it. Downloads and other long
    tasks run in `queue`, so the loaded models go on answering. `overrides` stand in for settings until those
    are changed.
    """

    def __init__(
        self,
        settings: SettingsStore,
        choice: Choice,
        backend: str,
        overrides: Mapping[str, Any],
        conversation: Conversation,
        worker: Worker,
        skills: Skills,
        tools: ToolUse,
        emit: Callable[[Event], None],
    ) -> None:
        usable, self._settings_problems = usable_settings(settings)
        self.choice, self.backends = chosen(choice, usable), chosen_backends(backend, usable)
        self.store = ModelStore()
        self.queue = TaskQueue(lambda tasks: emit(QueueChanged(tasks)), self._task_stopped)
        self._settings, self._overrides = settings, dict(overrides)
        self._conversation, self._emit = conversation, emit
        self._switcher = PipelineSwitcher(
            self.store,
            lambda: replace(settings.current, **self._overrides),
            conversation,
            worker,
            skills,
            tools,
            self._switcher_event,
        )
        self._accepted: set[Model] = set()
        self._thread = ThreadPoolExecutor(1, "models")
        self.lifetime = CancelToken()
        """Cancelled as the program begins to close."""
        # The tokens of the latest choice, and of the one that the state machine has reached.
        self._latest = self._current = CancelToken(self.lifetime)
        selection = self._selection()
        self._state = machine.State(machine.Chosen(selection, download=False), working=selection)

    @property
    def pipeline(self) -> Pipeline | None:
        """The loaded models, if they are ready."""
        return self._switcher.pipeline

    @property
    def is_available(self) -> bool:
        """Whether models are loaded, or will be with no download and nothing for the user to do."""
        return self._state.status is not Status.BLOCKED

    def start(self, download: bool, choice: Choice | None = None) -> None:
        """Gets the chosen models going, in place of any earlier attempt. `choice` is not saved."""
        while self._settings_problems:
            self._notify(self._settings_problems.pop(0))
        self.choice = choice or self.choice
        self._latest.cancel()
        self._latest = cancel = CancelToken(self.lifetime)
        earlier = self.queue.find(CHOSEN)
        self.queue.cancel(CHOSEN)
        paused = earlier.models if earlier and earlier.state == "paused" else ()
        self._post(machine.Chosen(self._selection(), download, paused), cancel)

    def apply_settings(self, changes: Mapping[str, Any]) -> None:
        """Follows settings that have just been saved."""
        self._overrides = {key: value for key, value in self._overrides.items() if key not in changes}
        self._switcher.configure()
        if named := {key: value for key, value in changes.items() if key in asdict(self.choice)}:
            choice = replace(self.choice, **named)
            # A change that seems to need no download was not asked about, so it starts none.
            self.start(download=bool(missing(choice, ROLES, self.store, self.backends)), choice=choice)
        elif moved := {role: changes[key] for role in ROLES if (key := f"{role}_backend") in changes}:
            self.backends |= moved
            self.place_again(forget_failures=True)
        elif changes.keys() & {"voice", "hear_directly"}:
            self._post(machine.OptionsChanged(self._settings.current.voice))

    def place_again(self, *, forget_failures: bool = False) -> None:
        """Reloads whatever should now run or sound differently, as after a saved voice was corrected."""
        if forget_failures:
            self.submit(self._switcher.forget_failures)
        self._post(machine.OptionsChanged())

    def cancel_download(self) -> None:
        """Gives up the chosen models' download. Stand-ins are kept, or else the earlier choice returns."""
        task = self.queue.find(CHOSEN)
        self.queue.cancel(CHOSEN)
        self._post(machine.InstallCancelled(task.models if task else ()), self._latest)

    def unload(self) -> None:
        """Frees the models' memory, and ends a turn that is under way. The next turn loads them again."""
        self._post(machine.UnloadAsked())

    def reload(self) -> None:
        """Loads the models again, if they were unloaded."""
        self._post(machine.ReloadAsked())

    def handle(self, event: Event) -> bool:
        """Follows the conversation. Returns True for a backend's failure, which it deals with itself."""
        match event:
            case Notice(cause=BackendError() as error):
                self.submit(partial(self._switcher.avoid_backend, error.with_traceback(None)))
                self._post(machine.BackendFailed())
                return True
            case ModelsWanted():
                self.reload()
            case TurnEnded(remembered="", interrupted=False):
                self._post(machine.Unanswered(event.heard))
            case PhaseChanged(Phase.IDLE | Phase.LISTENING):
                self._post(machine.ReplyOver())
        return False

    def install_context(self, cancel: CancelToken, requested: Collection[Model] = ()) -> InstallContext:
        """Returns the context for a task in the queue. `requested` are the downloads that are agreed to."""
        return InstallContext(
            self.store,
            self.backends,
            WindowConsent(requested, self._accepted, self._emit, cancel),
            cancel,
            on_progress=lambda progress: self._emit(Installing(progress)),
            on_notice=self._notify,
            make_room=lambda model: self._thread.submit(self._switcher.make_room, model).result(),
        )

    def is_in_use(self, model: Model) -> bool:
        return model in self._state.models.values()

    def close_files(self) -> None:
        """Unloads the models until the running task, which moves their files, has ended. It blocks."""
        self._thread.submit(self._switcher.close_files).result()

    def submit(self, call: Callable[[], object]) -> None:
        """Makes a call on the manager's thread, between loads. A failure becomes a notice."""

        def report(done: Future[object]) -> None:
            if not self.lifetime.cancelled and isinstance(error := done.exception(), Exception):
                self._emit(Notice(explain(error), is_error=True))

        if not self.lifetime.cancelled:
            self._thread.submit(call).add_done_callback(report)

    def close(self) -> None:
        """Cancels all work, and waits for it to end."""
        self.lifetime.cancel()
        self.queue.close()
        self._thread.shutdown(cancel_futures=True)
        self._switcher.close()

    def _post(self, input: machine.Input, cancel: CancelToken | None = None) -> None:
        """Queues an input. One with a choice's token is dropped if a later choice has been made."""

        def handle() -> None:
            if cancel and cancel.cancelled:
                return
            self._current = cancel or self._current
            try:
                self._advance(input)
            except Exception as error:
                if not self._current.cancelled:
                    self._advance(machine.Failed(explain(error)))

        self.submit(handle)

    def _advance(self, input: machine.Input) -> None:
        in_turn = self._conversation.phase in _IN_TURN
        downloading = bool((task := self.queue.find(CHOSEN)) and task.state != "paused")
        self._state, actions = machine.advance(self._state, input, in_turn=in_turn, downloading=downloading)
        for action in actions:
            self._perform(action)

    def _perform(self, action: machine.Action) -> None:
        match action:
            case machine.MakePlan():
                self._advance(self._plan())
            case machine.FindInstalled():
                self._advance(self._survey())
            case machine.AskForSetup(absent):
                choice = self._state.chosen.selection.choice
                offers = self._planner().offers() if choice == Choice() else []
                self._emit(SetupNeeded(offers, with_stand_ins(absent, choice, self.store, self.backends)))
            case machine.Install(models, paused):
                self._current.check()
                work = partial(self._download, self._state.chosen.selection.choice, models, self._current)
                self.queue.add(Task(CHOSEN, "install", models, "paused" if paused else "waiting"), work)
            case machine.DropInstall(declined):
                self.queue.cancel(CHOSEN)
                for model in (each for each in declined if not self.store.is_installed(each)):
                    self.store.pass_over(
                        model, "You cancelled its download. Settings can fetch it, under Models."
                    )
            case machine.Load(models, settles_selection):
                self._load(models, settles_selection)
            case machine.PlaceAgain():
                try:
                    self._load(self._state.models, settles_selection=False)
                except VoicedeskError as error:
                    self._advance(machine.Failed(str(error), blames_choice=False))
            case machine.Unload():
                self._switcher.unload()
            case machine.Revert(selection):
                self._revert(selection)
            case machine.ShowPhase(phase):
                self._conversation.suspend(phase)
            case machine.Notify(text, is_error):
                self._emit(Notice(text, is_error))
            case machine.ReportFailure(problem, in_download):
                self._emit(ModelsFailed(problem, is_error=True, in_download=in_download))
            case machine.Fail(text):
                raise VoicedeskError(text)
            case machine.AskAgain(question):
                self._conversation.ask_again(question)
            case machine.Redeliver(input):
                self._advance(input)

    def _load(self, models: ModelSet, settles_selection: bool) -> None:
        self._switcher.load(models, self.backends, self._current)
        self._advance(machine.Loaded(models, settles_selection))
        self._switcher.announce()

    def _plan(self) -> machine.Complete | machine.Incomplete:
        self._current.check()
        if self.store.unreachable:
            self._emit(Notice(self.store.unreachable, is_error=True))
        planner = self._planner()
        if not (absent := tuple(planner.missing(ROLES))):
            try:
                return machine.Complete(planner.install(ROLES))
            except DownloadNeeded as needed:  # an installed model proved too slow
                absent = needed.models
        for fault in filter(None, map(self.store.fault, absent)):
            self._notify(f"{fault} It must be downloaded again.")
        are_copied_in = all(is_copied_in(model, self.store.root) for model in absent)
        return machine.Incomplete(absent, self._survey(), are_copied_in)

    def _survey(self) -> machine.FoundInstalled:
        state, is_installed = self._state, self.store.is_installed
        in_use = {role: each for role, each in state.models.items() if self.pipeline or is_installed(each)}
        planned = recall_plan(choice := state.chosen.selection.choice, self.store, self.backends).models
        return machine.FoundInstalled(planned, best_installed(choice, planned, self.store, in_use))

    def _planner(self) -> "Installer":
        """Returns an installer for the manager's own thread, which may measure but never downloads."""
        from voicedesk.install.installer import Installer  # imports ONNX Runtime, and the window opens first

        def report(progress: Progress) -> None:
            self._notify(f"Testing {MODELS[progress.model].name} on this computer. This is needed only once.")

        context = InstallContext(
            self.store,
            self.backends,
            NoDownloads(),
            self._current,
            report,
            self._notify,
            self._switcher.make_room,
        )
        return Installer(self._state.chosen.selection.choice, context, retime=False)

    def _download(
        self, choice: Choice, models: tuple[Model, ...], selection: CancelToken, cancel: CancelToken
    ) -> None:
        """The task that installs the chosen models. `selection` is their choice's token."""
        from voicedesk.install.download import DownloadError
        from voicedesk.install.installer import Installer

        progressed = partial(self._post, machine.InstalledModelsChanged(), selection)
        context = replace(self.install_context(cancel, models), before_install=progressed)
        if not self._state.models:
            context = replace(context, on_notice=lambda text: self._emit(InstallRemark(text)))
        try:
            with selection.calling(cancel.cancel):
                installer = Installer(choice, context, retime=False)
                installed = installer.install(ROLES, stand_ins=not self._state.models)
        except Cancelled:
            progressed()  # the models may have been unloaded to make room
            raise
        except Exception as error:
            progressed()
            self._post(
                machine.Failed(explain(error), in_download=isinstance(error, DownloadError)), selection
            )
        else:
            self._post(machine.Installed(installed), selection)

    def _revert(self, selection: machine.Selection) -> None:
        for model in filterfalse(self.store.holds, list(MODELS.values())):
            self.store.forget_default(model)
        try:
            if selection.settings != self._selection().settings:
                self._settings.update(**selection.settings)
        except VoicedeskError as error:
            self._notify(str(error))
        self.start(download=False, choice=selection.choice)

    def _selection(self) -> machine.Selection:
        saved = self._settings.current
        return machine.Selection(self.choice, asdict(chosen(Choice(), saved)) | {"voice": saved.voice})

    def _task_stopped(self, task: Task, problem: str, finished: bool) -> None:
        if problem:
            self._emit(Notice(problem, is_error=True))
        self._emit(TaskEnded(task, problem, finished))
        if task.key != CHOSEN:
            self._post(machine.StoreChanged())

    def _switcher_event(self, event: Event) -> None:
        if isinstance(event, ModelsSuspended):
            self._advance(machine.Suspended())
        self._emit(event)

    def _notify(self, text: str) -> None:
        self._emit(Notice(text))
