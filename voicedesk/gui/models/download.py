"""The progress panel for the task at the head of the queue, shown above whichever page is open."""

from PySide6.QtWidgets import QProgressBar, QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.app.model_events import ConsentNeeded, Installing, QueueChanged
from voicedesk.app.task_queue import Task
from voicedesk.events import Event
from voicedesk.gui.models.download_question import TermsQuestion
from voicedesk.gui.models.task_buttons import TaskButtons
from voicedesk.gui.widgets import banner, column, label, row
from voicedesk.models.catalogue import MODELS
from voicedesk.models.progress import Progress, format_size
from voicedesk.models.store import ModelStore

_STEPS = 1000  # a QProgressBar counts in 32 bits, too few for a model's bytes


class DownloadPanel(QWidget):
    """Shows the current task's progress and the rest of the queue, and asks for consent to terms."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._store = ModelStore()
        self._task: Task | None = None
        self._queued_names: list[str] = []
        self._current_model_id = ""
        self._title, self._amount = label(), label(look="note")
        self._licence, self._next = label(look="note"), label(look="note")
        self._bar = QProgressBar(textVisible=False)
        self._buttons = TaskButtons(assistant, self.tr("the download"))
        lower = row(column(self._amount, self._licence, spacing=0), self._buttons)
        lower.setStretch(0, 1)
        self.setLayout(banner(column(self._title, self._bar, lower, self._next, spacing=6), "card"))
        self.hide()

    def show_event(self, event: Event) -> None:
        match event:
            case QueueChanged(tasks):
                self._show_queue(tasks)
            case Installing(progress) if self._task and self._task.state == "running":
                self._show_progress(progress)
            case ConsentNeeded(model, answer):
                question = TermsQuestion(self.window(), model)
                question.finished.connect(lambda result: answer(bool(result)))
                question.open()

    def _show_queue(self, tasks: tuple[Task, ...]) -> None:
        order = ("running", "waiting", "paused")
        first = min(tasks, key=lambda task: order.index(task.state), default=None)
        self._queued_names = [self._name(task) for task in tasks if task != first]
        if first and first != self._task:
            self._current_model_id = ""
            self._show_task(first)
        self._task = first
        self._show_next()
        self.setVisible(bool(first))

    def _show_next(self) -> None:
        """Lists the queued models. Until the task's first model starts, the title names all of its own."""
        own = self._task.models if self._task and self._current_model_id else ()
        rest = [
            each.name
            for each in own
            if each.id != self._current_model_id and not self._store.is_installed(each)
        ]
        self._next.setText(self.tr("Also in the queue: {}").format(", ".join([*rest, *self._queued_names])))
        self._next.setVisible(bool(rest or self._queued_names))

    def _show_task(self, task: Task) -> None:
        is_paused = task.state == "paused"
        self._buttons.show_task(task)
        self._title.setText(self.tr("Paused: {}").format(self._name(task)) if is_paused else self._name(task))
        self._amount.setText(self.tr("What has arrived is kept.") if is_paused else self.tr("Starting…"))
        self._bar.setAccessibleName(self._title.text())
        self._bar.setMaximum(0)
        self._bar.setVisible(not is_paused)
        self._licence.hide()

    def _name(self, task: Task) -> str:
        models = [each for each in task.models if not self._store.is_installed(each)] or task.models
        return {
            "install": "{}",
            "verify": self.tr("Verifying {}"),
            "measure": self.tr("Measuring {}"),
            "import": self.tr("Importing a model"),
            "move": self.tr("Moving the models"),
        }[task.kind].format(", ".join(model.name for model in models))

    def _show_progress(self, progress: Progress) -> None:
        if progress.model != self._current_model_id:
            self._current_model_id = progress.model
            self._show_next()
        if model := MODELS.get(progress.model):
            activity = {
                "download": self.tr("Downloading {}"),
                "verify": self.tr("Verifying {}"),
                "build": self.tr("Preparing {} for this computer"),
                "calibrate": self.tr("Converting {} to four bits, which takes several minutes"),
                "check": self.tr("Testing {}"),
                "copy": self.tr("Copying {}"),
            }[progress.phase]
            self._title.setText(activity.format(model.name))
            self._licence.setText(" · ".join(filter(None, [model.licence, model.attribution])))
        self._licence.setVisible(bool(model))
        self._amount.setText(self._describe_amount(progress))
        self._bar.setAccessibleName(self._title.text())
        self._bar.setMaximum(_STEPS if progress.is_known else 0)
        self._bar.setValue(_STEPS * progress.done // max(progress.total, 1))

    def _describe_amount(self, progress: Progress) -> str:
        if not progress.is_known:
            return self.tr("This is needed only once. A large model may take minutes.")
        if progress.counts_bytes:
            amounts = {"done": format_size(progress.done), "total": format_size(progress.total)}
            parts = [self.tr("{done} of {total}").format(**amounts)]
            parts += [self.tr("{}/s").format(format_size(int(progress.per_s)))] if progress.per_s else []
        else:
            parts = [f"{progress.done / progress.total:.0%}"]
        if (left_s := progress.left_s) is not None:
            parts.append(self._describe_time(left_s))
        return " · ".join(parts)

    def _describe_time(self, left_s: float) -> str:
        if left_s < 90:
            return self.tr("{} s left").format(round(left_s))
        if left_s < 90 * 60:
            return self.tr("{} min left").format(round(left_s / 60))
        return self.tr("{:.1f} hours left").format(left_s / 3600)
