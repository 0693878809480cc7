"""The progress of an install, shown above whichever page is open, and its questions."""

from collections.abc import Callable

from PySide6.QtWidgets import QProgressBar, QWidget

from voicedesk.conversation.events import Event, Phase, PhaseChanged
from voicedesk.gui.download_question import TermsQuestion
from voicedesk.gui.widgets import button, card, column, label, row
from voicedesk.loader import ConsentNeeded, Installing, ModelsLoaded, SetupNeeded
from voicedesk.models.catalogue import MODELS
from voicedesk.models.progress import Progress, format_size

_STEPS = 1000  # a QProgressBar counts in 32 bits, too few for a model's bytes


class DownloadPanel(QWidget):
    def __init__(self, cancel: Callable[[], None]) -> None:
        super().__init__()
        self._title = label()
        self._amount = label(look="note")
        self._licence = label(look="note")
        self._bar = QProgressBar(textVisible=False)
        cancel_button = button(self.tr("Cancel"), cancel, name=self.tr("Cancel the download"))
        top = row(column(self._title, self._amount, spacing=2), cancel_button)
        top.setStretch(0, 1)
        layout = column(card(column(top, self._bar, self._licence, spacing=12)))
        layout.setContentsMargins(0, 10, 0, 2)
        self.setLayout(layout)
        self.hide()

    def show_event(self, event: Event) -> None:
        match event:
            case Installing(progress):
                self._show_progress(progress)
            case ConsentNeeded(model, answer):
                question = TermsQuestion(self.window(), model)
                question.finished.connect(lambda result: answer(bool(result)))
                question.open()
            case SetupNeeded() | ModelsLoaded() | PhaseChanged(Phase.ERROR):
                self.hide()

    def _show_progress(self, progress: Progress) -> None:
        model = MODELS[progress.model]
        activity = {
            "download": self.tr("Downloading {}"),
            "verify": self.tr("Verifying {}"),
            "build": self.tr("Preparing {} for this computer"),
            "check": self.tr("Testing {}"),
        }[progress.phase].format(model.name)
        self._title.setText(activity)
        self._licence.setText(" · ".join(filter(None, [model.licence, model.attribution])))
        self._amount.setText(self._describe_amount(progress))
        self._bar.setAccessibleName(activity)
        self._bar.setMaximum(_STEPS if progress.total else 0)
        self._bar.setValue(_STEPS * progress.done // max(progress.total, 1))
        self.show()

    def _describe_amount(self, progress: Progress) -> str:
        if progress.phase in ("download", "verify") and progress.total:
            amounts = {"done": format_size(progress.done), "total": format_size(progress.total)}
            return self.tr("{done} of {total}").format(**amounts)
        if progress.phase == "check":
            return self.tr("This is needed only once. A large model may take minutes.")
        return self.tr("This is needed only once.")
