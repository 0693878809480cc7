"""How far the work on a file has come, with a button to give it up."""

import math
from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QProgressBar

from voicedesk.app.file_events import FileProgress, Work
from voicedesk.gui.widgets import ElidedLabel, announce, button, column, label, row


class WorkProgress(QFrame):
    def __init__(self, cancel: Callable[[], object]) -> None:
        super().__init__()
        self.setProperty("look", "card")
        self._work: Work | None = None
        self._doing, self._figures = ElidedLabel("strong"), label(look="note")
        self._bar = QProgressBar(textVisible=False)
        self._bar.setAccessibleName(self.tr("Progress"))
        self.cancel = button(self.tr("Cancel"), cancel, "small")
        layout = column(row(self._doing, self.cancel), self._bar, self._figures, spacing=6)
        layout.setContentsMargins(14, 10, 14, 10)
        self.setLayout(layout)
        self.hide()

    def show_progress(self, progress: FileProgress) -> None:
        doing = {
            Work.OPENING: self.tr("Opening {}"),
            Work.WAITING_FOR_MODELS: self.tr("Waiting with {}"),
            Work.TRANSCRIBING: self.tr("Transcribing {}"),
            Work.SAVING: self.tr("Saving {}"),
        }[progress.work].format(progress.path.name)
        self._doing.set_full_text(doing)
        self._bar.setMaximum(0 if progress.fraction is None else 100)
        self._bar.setValue(math.floor(100 * (progress.fraction or 0)))
        self._figures.setText(self._describe(progress))
        self._figures.setVisible(bool(self._figures.text()))
        self.show()
        if progress.work not in (self._work, Work.OPENING):
            announce(self, doing)
        self._work = progress.work

    def end(self) -> None:
        self._work = None
        self.hide()

    def _describe(self, progress: FileProgress) -> str:
        if progress.work is Work.WAITING_FOR_MODELS:
            return self.tr("It begins when the models are ready.")
        if progress.fraction is None:
            return ""
        if progress.remaining_s is None:
            return f"{self._bar.value()} %"
        minutes = round(progress.remaining_s / 60)
        left = self.tr("about {} min left").format(minutes) if minutes else self.tr("under a minute left")
        return f"{self._bar.value()} % · {left}"
