"""Pause, resume and cancel, for one task of the queue."""

from PySide6.QtWidgets import QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.app.model_events import CHOSEN
from voicedesk.app.task_queue import Task
from voicedesk.gui.widgets import button, row


class TaskButtons(QWidget):
    """The Pause or Resume button and the Cancel button of one task."""

    def __init__(self, assistant: Assistant, subject: str) -> None:
        """`subject` completes the buttons' names for a screen reader."""
        super().__init__()
        self._assistant, self._subject = assistant, subject
        self._task = Task(CHOSEN, "install")
        self._pause = button("", self._pause_or_resume)
        cancel = button(self.tr("Cancel"), self._cancel, name=self.tr("Cancel {}").format(subject))
        self.setLayout(row(self._pause, cancel))
        self.show_task(self._task)

    def show_task(self, task: Task) -> None:
        self._task = task
        self._pause.setText(self.tr("Resume") if task.state == "paused" else self.tr("Pause"))
        self._pause.setAccessibleName(f"{self._pause.text()} {self._subject}")

    def _pause_or_resume(self) -> None:
        queue = self._assistant.models.queue
        (queue.resume if self._task.state == "paused" else queue.pause)(self._task.key)

    def _cancel(self) -> None:
        if self._task.key == CHOSEN:
            self._assistant.models.cancel_download()
        else:
            self._assistant.models.queue.cancel(self._task.key)
