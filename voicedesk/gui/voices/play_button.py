"""A button that plays something, and stops it."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent

from voicedesk.cancel import CancelToken
from voicedesk.events import Event, JobEnded
from voicedesk.gui.icons import IconButton
from voicedesk.voices.events import Sounding


class PlayButton(IconButton):
    """Starts a playback job with `play`, and cancels it on a second click or when hidden."""

    failed = Signal(str)

    def __init__(self, name: str, play: Callable[[], CancelToken]) -> None:
        super().__init__("play", name, look="play")
        self._play = play
        self._job: CancelToken | None = None
        self.clicked.connect(self._toggle)

    def show_event(self, event: Event) -> None:
        match event:
            case Sounding(job) if job is self._job:
                self._show("stop", self.tr("Playing. Press again to stop."))
            case JobEnded(job, problem) if job is self._job:
                self._job = None
                self._show("play", "")
                if problem:
                    self.failed.emit(problem)

    def stop(self) -> None:
        if self._job:
            self._job.cancel()

    def hideEvent(self, event: QHideEvent) -> None:
        self.stop()

    def _toggle(self) -> None:
        if self._job and not self._job.cancelled:
            self.stop()
        else:
            self._job = self._play()
            self._show("waiting", self.tr("Preparing. Press again to stop."))

    def _show(self, icon: str, state: str) -> None:
        self.show_icon(icon)
        self.setAccessibleDescription(state)
