"""The Models page. The download queue is shown above it, by `DownloadPanel`."""

from collections.abc import Collection
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent

from voicedesk.app.assistant import Assistant
from voicedesk.app.model_events import Installing, ModelsListed, ModelsLoaded, QueueChanged, TaskEnded
from voicedesk.app.task_queue import Task
from voicedesk.errors import VoicedeskError
from voicedesk.events import Event
from voicedesk.gui.models.card import ModelCard
from voicedesk.gui.models.choosing import choose_models
from voicedesk.gui.models.storage import FolderCard, TokenCard
from voicedesk.gui.settings.models import ModelsSection
from voicedesk.gui.settings.section import Chooser
from voicedesk.gui.widgets import STRETCH, ScrollingPage, column, label
from voicedesk.install.overview import ModelStatus
from voicedesk.models.catalogue import ROLES, Model


class ModelsPage(ScrollingPage):
    """The models in use, and then a card for every model in the catalogue, grouped by role."""

    failed = Signal(str)

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._assistant = assistant
        self._statuses: list[ModelStatus] = []
        self._tasks: tuple[Task, ...] = ()
        self._in_use: Collection[Model] = ()
        self._current_model_id = ""
        self._cards: dict[Model, ModelCard] = {}
        titles = {
            "asr": self.tr("Speech recognisers"),
            "llm": self.tr("Chat models"),
            "tts": self.tr("Voices"),
            "helper": self.tr("Detectors"),
        }
        self._headings = {group: label(title, "heading") for group, title in titles.items()}
        self._groups = {group: column(heading, spacing=10) for group, heading in self._headings.items()}
        self._filter = Chooser()
        self._filter.setAccessibleName(self.tr("Models to show"))
        views = [(self.tr("All models"), ""), (self.tr("On this computer"), "here")]
        self._filter.set_items([*views, *((title, group) for group, title in titles.items())], "")
        self._filter.chosen.connect(self._show_cards)
        self._chosen = ModelsSection(assistant)
        self._folder, self._token = FolderCard(assistant), TokenCard(assistant)
        self.fill(
            column(
                self._chosen,
                self._filter,
                *self._groups.values(),
                self._folder,
                self._token,
                STRETCH,
                spacing=20,
            )
        )

    def showEvent(self, event: QShowEvent) -> None:
        self._assistant.model_tasks.list_models()

    def show_event(self, event: Event) -> None:
        self._chosen.show_event(event)
        match event:
            case ModelsListed(statuses):
                self._statuses = statuses
                self._folder.show_listing(event)
                self._show_cards()
            case QueueChanged(tasks):
                self._tasks = tasks
                self._show_cards()
            case ModelsLoaded(models):
                self._in_use = list(models.values())
                self._request_listing()
            case Installing(progress) if progress.model != self._current_model_id:
                self._current_model_id = progress.model
                self._request_listing()
            case TaskEnded():
                self._request_listing()

    def _request_listing(self) -> None:
        if self.isVisible():
            self._assistant.model_tasks.list_models()

    def _show_cards(self) -> None:
        view = self._filter.currentData()
        shown = {
            each.model: each
            for each in self._statuses
            if view in ("", _group(each.model)) or (view == "here" and each.disk_bytes)
        }
        if new := [each.model for each in self._statuses if each.model not in self._cards]:
            self._add_cards(new)
        for model, card in self._cards.items():
            if model in shown:
                card.show_state(shown[model], self._task_for(shown[model]), in_use=model in self._in_use)
            card.setVisible(model in shown)
        for group, heading in self._headings.items():
            heading.setVisible(group in map(_group, shown))

    def _add_cards(self, models: list[Model]) -> None:
        for model in models:
            self._cards[model] = card = ModelCard(self._assistant, model)
            card.chosen.connect(partial(self._use, model))
            self._groups[_group(model)].addWidget(card)

    def _task_for(self, status: ModelStatus) -> Task | None:
        """Returns the task that still concerns a model.

        One for several models is done with those installed.
        """
        tasks = (task for task in self._tasks if status.model in task.models)
        return next((task for task in tasks if task.key == status.model.id or not status.installed), None)

    def _use(self, model: Model) -> None:
        def apply(changes: dict[str, str]) -> None:
            try:
                self._assistant.change_settings(**changes)
            except VoicedeskError as error:
                self.failed.emit(str(error))

        try:
            choose_models(self, self._assistant, {model.role: model.id}, apply)
        except VoicedeskError as error:
            self.failed.emit(str(error))


def _group(model: Model) -> str:
    return model.role if model.role in ROLES else "helper"
