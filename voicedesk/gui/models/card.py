"""The card for one model on the Models page."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QPushButton

from voicedesk.app.assistant import Assistant
from voicedesk.app.task_queue import Task
from voicedesk.desktop.executable import localise_commands
from voicedesk.gui.models.download_question import DownloadQuestion, RemovalQuestion
from voicedesk.gui.models.facts import (
    describe_figures,
    describe_languages,
    describe_misfit,
    describe_testing,
    suits,
)
from voicedesk.gui.models.task_buttons import TaskButtons
from voicedesk.gui.widgets import STRETCH, Details, button, column, label, restyle, row
from voicedesk.install.overview import ModelStatus, format_speed
from voicedesk.models.catalogue import ROLES, Model
from voicedesk.models.progress import format_size


class ModelCard(QFrame):
    """One model's sizes, speed and state, with buttons to use, install, verify and remove it."""

    chosen = Signal()

    def __init__(self, assistant: Assistant, model: Model) -> None:
        super().__init__()
        self._assistant, self._model = assistant, model
        self._status: ModelStatus | None = None
        self._badge = label(look="badge", wrap=False)
        self._sizes, self._speed, self._problem = (
            label(look="note"),
            label(look="note"),
            label(look="problem"),
        )
        self._summary = label(look="note")
        facts = [describe_languages(model), model.licence, describe_testing(model)]
        about = label(" · ".join(filter(None, facts)), "note")
        about.setToolTip(describe_languages(model, in_full=True))
        self._use = self._button(self.tr("Use"), self.chosen.emit)
        self._install = self._button(self.tr("Install"), self._ask_to_install)
        self._repair = self._button(self.tr("Repair"), self._ask_to_install)
        self._measure = self._button(
            self.tr("Measure"), lambda: assistant.model_tasks.install(model), "quiet"
        )
        self._verify = self._button(self.tr("Verify"), lambda: assistant.model_tasks.verify(model), "quiet")
        self._remove = self._button(self.tr("Remove"), self._ask_to_remove, "quiet")
        self._task = TaskButtons(assistant, model.name)
        top = row(label(model.name, "heading"), self._badge, self._use, self._install, self._repair)
        top.setStretch(0, 1)
        top.setAlignment(self._badge, Qt.AlignmentFlag.AlignVCenter)
        actions = row(self._measure, self._verify, self._remove, STRETCH, spacing=2)
        figures = column(self._sizes, self._speed, actions, spacing=3)
        details = Details(self.tr("Details"), figures, name=self.tr("Details of {}").format(model.name))
        layout = column(
            top, about, self._summary, self._problem, row(self._task, STRETCH), details, spacing=3
        )
        layout.setContentsMargins(18, 12, 14, 12)
        self.setLayout(layout)
        self.setProperty("look", "card")

    def show_state(self, status: ModelStatus, task: Task | None, *, in_use: bool) -> None:
        self._status = status
        installed, is_idle = status.installed, task is None
        states = {"running": self.tr("Under way"), "waiting": self.tr("Queued"), "paused": self.tr("Paused")}
        badge = states[task.state] if task else self.tr("In use") if in_use else ""
        texts = {
            self._badge: badge,
            self._summary: self._summarise(status),
            self._sizes: self._describe_sizes(status),
            self._speed: self._describe_speed(status),
            self._problem: localise_commands(status.fault) or describe_misfit(status),
        }
        for shown, text in texts.items():
            shown.setText(text)
            shown.setVisible(bool(text))
        is_stage = self._model.role in ROLES
        self._use.setVisible(installed and is_stage and is_idle and not in_use)
        self._install.setVisible(is_idle and not (installed or status.fault))
        self._install.setEnabled(status.fits_in_memory)
        self._repair.setVisible(is_idle and bool(status.fault))
        is_timed = status.measured and not status.disturbed
        self._measure.setVisible(is_idle and installed and is_stage and not is_timed)
        self._verify.setVisible(is_idle and (installed or bool(status.fault)))
        self._remove.setVisible(is_idle and bool(status.disk_bytes) and not in_use)
        self._task.setVisible(not is_idle)
        if task:
            self._task.show_task(task)
        for each in (self._use, self._install, self._repair):
            each.setAccessibleDescription(". ".join(filter(None, texts.values())))
        restyle(self, "chosen", in_use)

    def _button(self, text: str, on_click: Callable[[], object], look: str = "") -> QPushButton:
        return button(text, on_click, look, name=f"{text} {self._model.name}")

    def _summarise(self, status: ModelStatus) -> str:
        size = format_size(status.model.download_bytes)
        where = self.tr("Installed") if status.installed else self.tr("{} to download").format(size)
        return " · ".join([where, self.tr("Fits this computer")]) if suits(status) else where

    def _describe_sizes(self, status: ModelStatus) -> str:
        model = status.model
        on_disk = self.tr("{} on disk") if status.installed else self.tr("{} on disk once installed")
        sizes = [
            (self.tr("{} download"), model.download_bytes),
            (self.tr("{} here so far"), 0 if status.installed or status.fault else status.disk_bytes),
            (on_disk, status.disk_bytes if status.installed else model.installed_bytes),
            (self.tr("{} of memory"), model.memory_bytes),
        ]
        known = [text.format(format_size(size)) for text, size in sizes if size]
        return " · ".join(filter(None, [*known, describe_figures(model)]))

    def _describe_speed(self, status: ModelStatus) -> str:
        if status.misfit:
            return localise_commands(status.misfit)
        template = self.tr("measured at {} on {}") if status.measured else self.tr("forecast at {} on {}")
        speed = template.format(format_speed(self._model.role, status.speed), status.backend)
        if status.disturbed:
            speed = self.tr("{}, while other programs may have been busy").format(speed)
        return speed if status.speed else ""

    def _ask_to_install(self) -> None:
        assert self._status
        if self._model.imported:  # it is built again from its own folder
            self._assistant.model_tasks.install(self._model)
            return
        note = self._status.misfit or self.tr("It fits this computer.")
        question = DownloadQuestion(self, [self._status.model], note)
        question.accepted.connect(lambda: self._assistant.model_tasks.install(self._model))
        question.open()

    def _ask_to_remove(self) -> None:
        assert self._status
        question = RemovalQuestion(self, self._model, self._status.disk_bytes)
        question.accepted.connect(lambda: self._assistant.model_tasks.remove(self._model))
        question.open()
