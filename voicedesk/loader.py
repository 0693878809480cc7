"""Which models are in use: getting them, loading them, and handing them to the conversation."""

import gc
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from voicedesk.cancel import CancelToken
from voicedesk.conversation.conversation import Conversation
from voicedesk.conversation.events import Event, Notice, Phase, PhaseChanged, TurnEnded
from voicedesk.conversation.memory import Memory
from voicedesk.conversation.narration import Narrator
from voicedesk.conversation.one_off import warm_stages
from voicedesk.conversation.stages import Stages
from voicedesk.errors import VoicedeskError, explain
from voicedesk.models.catalogue import ROLES, Model, Role
from voicedesk.models.profiles import (
    Choice,
    Offer,
    chosen,
    chosen_backends,
    usable_settings,
)
from voicedesk.models.progress import Progress
from voicedesk.models.status import BackendStatus, Placement
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import BackendError
from voicedesk.runtime.worker import Worker
from voicedesk.settings import SettingsStore
from voicedesk.voices.manner import Manner, manner_for, rehearsed

if TYPE_CHECKING:
    from voicedesk.models.fleet import Fleet, Loaded
    from voicedesk.models.hardware import Hardware
    from voicedesk.models.supply import Supplier

_LETTING_GO_S = 1.0  # a conversation that has been closed never answers


@dataclass(frozen=True)
class SetupNeeded(Event):
    """Nothing is downloaded unasked. `offers` is empty if the models have been chosen already."""

    offers: list[Offer]
    missing: list[Model]


@dataclass(frozen=True)
class ConsentNeeded(Event):
    """The model's download waits for `answer` to be called."""

    model: Model
    answer: Callable[[bool], None]


@dataclass(frozen=True)
class Installing(Event):
    progress: Progress


@dataclass(frozen=True)
class ModelsLoaded(Event):
    models: dict[Role, Model]
    placements: dict[Role, Placement] = field(default_factory=dict)
    voice: str = ""
    """The speaker or saved voice in use. Empty for the model's default."""
    hears_directly: bool = False


@dataclass(frozen=True)
class ModelsUnloaded(Event):
    """Their memory is free until `Loader.reload`, which ends in `ModelsLoaded`."""


@dataclass(frozen=True)
class HardwareListed(Event):
    backends: list[BackendStatus]


class Loader:
    """Every method but `close` returns at once, and the work is done on the loader's thread.

    `overrides` stand in for settings until those are changed.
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
    ) -> None:
        self._settings, self.store = settings, ModelStore()
        self._overrides = dict(overrides)
        usable, self._unreported = usable_settings(settings)
        self.choice, self.backends = chosen(choice, usable), chosen_backends(backend, usable)
        self._conversation, self._worker, self._emit = conversation, worker, emit
        self._on_ready, self._on_standing_down = on_ready, on_standing_down
        self.manner = Manner()
        self.ready = False
        self.unloaded = False
        """From `unload` until the models are asked for again."""
        self._loader = ThreadPoolExecutor(1, "loading")
        self._lifetime = CancelToken()
        self._loading = CancelToken(self._lifetime)
        self._unanswered: str | None = None  # set from a backend's failure until its turn has ended
        self._working_choice = self.choice, self._saved_choice()

    def start(self, download: bool) -> None:
        while self._unreported:
            self._notify(self._unreported.pop(0))
        self.unloaded = False
        self._loading.cancel()
        self._loading = CancelToken(self._lifetime)
        self._loader.submit(self._load, self.choice, self._saved_choice(), download, self._loading)

    def unload(self) -> None:
        """Frees the models' memory, and ends a turn that is under way. The conversation is kept."""

        def let_go() -> None:
            if self.unloaded:
                self._stand_down()
                self._fleet.unload()
                self._emit(ModelsUnloaded())

        if self.ready:
            self.unloaded = True
            self._in_background(let_go)

    def reload(self) -> None:
        """Does nothing unless the models were unloaded."""
        if self.unloaded:
            self.start(download=False)

    def try_unsaved(self, choice: Choice) -> None:
        self.choice = choice
        self.start(download=True)

    def cancel_download(self) -> None:
        self._loading.cancel()
        self._take_back_choice()
        self.start(download=False)

    def adopt(self, changes: Mapping[str, Any]) -> None:
        """Follows settings that have just been saved."""
        self._overrides = {key: value for key, value in self._overrides.items() if key not in changes}
        choice = asdict(self.choice)
        if changed := {key: value for key, value in changes.items() if key in choice}:
            self.choice = Choice(**choice | changed)
            self.start(download=True)
        elif moved := {role: changes[key] for role in ROLES if (key := f"{role}_backend") in changes}:
            self.backends |= moved
            self._in_background(lambda: self._fleet.broken.clear())
            self._in_background(self._place_again)
        elif changes.keys() & {"voice", "hear_directly"}:
            self._working_choice[1]["voice"] = self._settings.current.voice
            self._in_background(self._place_again)

    def review_voice(self) -> None:
        """After a saved voice, which may be the one in use, was corrected."""
        self._in_background(self._place_again)

    def list_hardware(self) -> None:
        self._in_background(lambda: self._emit(HardwareListed(self._hardware(self._lifetime).survey())))

    def retest_hardware(self) -> None:
        def forget() -> None:
            self._fleet.broken.clear()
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
            case TurnEnded(remembered="") if self._unanswered is not None:
                self._unanswered = event.heard
            case PhaseChanged(Phase.IDLE | Phase.LISTENING) if self._unanswered is not None:
                self._in_background(partial(self._place_again, self._unanswered))
                self._unanswered = None
        return False

    def abandon(self) -> None:
        """The first half of closing, which lets the rest of the program close meanwhile."""
        self._lifetime.cancel()

    def close(self) -> None:
        self._loader.shutdown(cancel_futures=True)
        self._worker.close()
        vars(self).pop("_fleet", None)

    def _take_back_choice(self) -> None:
        """Its models never arrived, so it gives way to the last one that worked, or to the first."""
        self.choice, saved = self._working_choice
        try:
            if saved != self._saved_choice():
                self._settings.update(**saved)
        except VoicedeskError as error:
            self._notify(str(error))

    def _saved_choice(self) -> dict[str, str]:
        return asdict(chosen(Choice(), self._settings.current)) | {"voice": self._settings.current.voice}

    def models_in_use(self) -> Mapping[Role, "Loaded"]:
        return self._fleet.loaded if self.ready else {}

    @cached_property
    def _fleet(self) -> "Fleet":
        """Made on the loader's thread, since ONNX Runtime comes with it and the window opens first."""
        from voicedesk.models.fleet import Fleet

        return Fleet(self.store, self._notify, forgiving=True, before_unloading=self._stand_down)

    def _hardware(self, cancel: CancelToken) -> "Hardware":
        from voicedesk.models.hardware import Hardware

        return Hardware(self.store, self._notify, cancel)

    def _supplier(self, choice: Choice, download: bool, cancel: CancelToken) -> "Supplier":
        from voicedesk.models.supply import Customer, Supplier

        def agrees(model: Model, foreseen: bool) -> bool:
            if download and not model.restrictive and (foreseen or not model.terms):
                return True
            answers: SimpleQueue[bool] = SimpleQueue()
            with cancel.calling(lambda: answers.put(False)):
                self._emit(ConsentNeeded(model, answers.put))
                answer = answers.get()
            cancel.check()
            return answer

        customer = Customer(agrees, self._report, self._notify, self._fleet.make_room)
        return Supplier(choice, self.backends, self.store, customer, cancel)

    def _load(self, choice: Choice, saved: dict[str, str], download: bool, cancel: CancelToken) -> None:
        was_ready = self.ready
        try:
            cancel.check()
            supplier = self._supplier(choice, download, cancel)
            if not download and (absent := supplier.missing(ROLES)):
                self._emit(SetupNeeded(supplier.offers() if choice == Choice() else [], absent))
                return
            if not self.ready:
                self._conversation.suspend(Phase.LOADING)
            # The models that are loaded go on answering while others download.
            self._switch_to(list(supplier.provide(ROLES).values()), cancel)
            self._working_choice = choice, saved
        except Exception as error:
            if cancel.cancelled:  # a later choice has taken over, and is not this one's to take back
                return
            self._emit(Notice(explain(error), is_error=True))
            if was_ready:
                self._take_back_choice()
            if not self.ready:
                if was_ready:  # the models that worked were unloaded to make room
                    self.start(download=False)
                else:
                    self._conversation.suspend(Phase.ERROR)
                return
        self._announce_models()

    def _in_background(self, call: Callable[[], object]) -> None:
        """Behind any download, which it leaves alone."""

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
            self._switch_to([self._fleet.loaded[role].model for role in ROLES], self._lifetime)
        finally:
            if not self.ready:
                self._conversation.suspend(Phase.ERROR)
        self._announce_models()
        self._conversation.ask_again(unanswered)

    def _announce_models(self) -> None:
        loaded = self._fleet.loaded.items()
        models, placements = {r: each.model for r, each in loaded}, {r: each.placement for r, each in loaded}
        self._emit(ModelsLoaded(models, placements, self.manner.voice, self.manner.hears_directly))

    def _switch_to(self, models: list[Model], cancel: CancelToken) -> None:
        placements = self._fleet.place(models, self.backends, cancel)
        settings = replace(self._settings.current, **self._overrides)
        manner = manner_for(settings, dict(zip(ROLES, models, strict=True)), self._notify)
        if self.ready and self._fleet.holds(placements) and manner == self.manner:
            return
        self._stand_down()
        self._fleet.switch(placements, self.backends)
        recognizer, chat, voice = (self._fleet.loaded[role].engine for role in ROLES)
        stages = Stages(chat, Narrator(voice, self._worker), manner.hears_directly, recognizer=recognizer)
        cancel.check()
        try:
            warm_stages(stages, Memory(settings.system_prompt))
            self.manner = rehearsed(manner, stages.narrator, self._notify)
        except BackendError as error:
            self._give_up_on(error)
            self._switch_to(models, cancel)
            return
        # A full collection holds the GIL for tens of milliseconds, unless what will stay is set aside.
        gc.unfreeze()
        gc.collect()
        gc.freeze()
        self.ready = True
        self._on_ready()
        self._conversation.use(stages)

    def _stand_down(self) -> None:
        self.ready = False
        self._on_standing_down()
        self._conversation.suspend(Phase.LOADING).wait(_LETTING_GO_S)

    def _give_up_on(self, error: BackendError) -> None:
        self._fleet.broken[error.backend.id] = str(error)
        self._notify(f"Moving to the CPU. {error}")

    def _report(self, progress: Progress) -> None:
        self._emit(Installing(progress))

    def _notify(self, text: str) -> None:
        self._emit(Notice(text))
