"""Exchanging the pipeline under a running conversation."""

import gc
import threading
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from voicedesk.app.model_events import ModelsLoaded, ModelsSuspended, ModelsUnloaded
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import Settings
from voicedesk.conversation.conversation import Conversation
from voicedesk.conversation.events import Phase
from voicedesk.conversation.intents import Skills, ToolUse
from voicedesk.events import Event, Notice
from voicedesk.hardware.results import Placement
from voicedesk.models.catalogue import Model, Role
from voicedesk.models.store import ModelStore
from voicedesk.pipeline.options import PipelineOptions, resolve_options
from voicedesk.pipeline.pipeline import Pipeline
from voicedesk.pipeline.warm_up import warm_skills
from voicedesk.runtime.backends import BackendError
from voicedesk.runtime.heap import lasting_allocations, release_freed_memory
from voicedesk.runtime.worker import Worker

if TYPE_CHECKING:
    from voicedesk.pipeline.pool import ModelPool

_SUSPEND_TIMEOUT_S = 1.0  # a conversation that has been closed never answers


class PipelineSwitcher:
    """Places, loads and warms models, and hands them to the conversation.

    Its methods block, and belong on one thread. Only `pipeline` and `configure` are for any thread.
    """

    def __init__(
        self,
        store: ModelStore,
        settings: Callable[[], Settings],
        conversation: Conversation,
        worker: Worker,
        skills: Skills,
        tools: ToolUse,
        emit: Callable[[Event], None],
    ) -> None:
        self._store, self._settings, self._conversation = store, settings, conversation
        self._worker, self._skills, self._tools, self._emit = worker, skills, tools, emit
        self.pipeline: Pipeline | None = None
        """The one in use. Whoever keeps a reference to it keeps its models in memory."""
        self._configuring = threading.Lock()  # or older settings could be applied after newer ones

    def load(self, models: Mapping[Role, Model], backends: Mapping[Role, str], cancel: CancelToken) -> None:
        """Puts these models to use, keeping any that are loaded. If a backend fails, they go to another."""
        placements = self._pool.place(list(models.values()), backends, cancel)
        options = resolve_options(self._settings(), models, self._notify)
        if self.pipeline and self.pipeline.options == options and self._pool.holds(placements):
            return
        try:
            self._use(self._start_up(placements, backends, options, cancel))
            return
        except BackendError as error:
            self.avoid_backend(error)
        self.load(models, backends, cancel)  # out here, since the traceback would keep the models in memory

    def announce(self) -> None:
        """Emits `ModelsLoaded` for the pipeline in use."""
        if pipeline := self.pipeline:
            models = {role: each.model for role, each in pipeline.models.items()}
            placements = {role: each.placement for role, each in pipeline.models.items()}
            self._emit(
                ModelsLoaded(models, placements, pipeline.options.voice, pipeline.options.hears_directly)
            )

    def configure(self) -> None:
        """Applies the current settings to the pipeline in use, as far as that needs no reloading."""
        with self._configuring:
            if pipeline := self.pipeline:
                pipeline.configure(settings := self._settings())
                self._conversation.set_options(settings.system_prompt, pipeline.voice_options)

    def unload(self) -> None:
        """Frees the models' memory. The conversation stays idle, and its next turn asks for them."""
        self._suspend(self._conversation.detach_models)
        self._pool.unload()
        self._emit(ModelsUnloaded())

    def close_files(self) -> None:
        """Unloads the models so that their files can be moved. Turns wait until some are loaded again."""
        if self.pipeline:
            self._suspend()
            self._pool.unload()

    def make_room(self, model: Model) -> None:
        """Unloads the models if the GPU cannot hold this one too, which another process is about to load."""
        self._pool.make_room(model)

    def avoid_backend(self, error: BackendError) -> None:
        """Keeps later loads off the backend that failed, and says so."""
        self._pool.broken[error.backend.id] = str(error)
        self._notify(f"Moving to another backend. {error}")

    def forget_failures(self) -> None:
        self._pool.broken.clear()

    def close(self) -> None:
        self.pipeline = None
        vars(self).pop("_pool", None)
        gc.unfreeze()

    @cached_property
    def _pool(self) -> "ModelPool":
        from voicedesk.pipeline.pool import ModelPool  # imports ONNX Runtime, and the window opens first

        return ModelPool(self._store, self._notify, forgiving=True, before_unloading=self._suspend)

    def _start_up(
        self,
        placements: Mapping[Model, Placement],
        backends: Mapping[Role, str],
        options: PipelineOptions,
        cancel: CancelToken,
    ) -> Pipeline:
        is_replacing = self.pipeline is not None
        with self._pool.crash_guard(placements, cancel), lasting_allocations():
            self._suspend()
            self._pool.switch(placements, backends)
            cancel.check()
            pipeline = Pipeline(self._pool.loaded, options, self._settings(), self._worker, self._emit)
            warm_skills(self._skills)
            pipeline.warm_up()
            if is_replacing:
                gc.collect()  # another thread may still have held the old models when they were unloaded
        return pipeline

    def _use(self, pipeline: Pipeline) -> None:
        release_freed_memory()
        self.pipeline = pipeline
        self.configure()
        self._conversation.use(pipeline.stages(self._skills, self._tools))

    def _suspend(self, release: Callable[[], threading.Event] | None = None) -> None:
        """Takes the pipeline from the conversation, which by default shows that models are loading."""
        if self.pipeline:
            self.pipeline = None
            gc.unfreeze()  # so that the models can be collected
            self._emit(ModelsSuspended())
            released = release() if release else self._conversation.suspend(Phase.LOADING)
            released.wait(_SUSPEND_TIMEOUT_S)

    def _notify(self, text: str) -> None:
        self._emit(Notice(text))
