"""One of the user's own voices."""

from collections.abc import Callable

from PySide6.QtCore import QDate, QLocale, Signal
from PySide6.QtWidgets import QWidget

from voicedesk.cancel import CancelToken
from voicedesk.gui.icons import IconButton
from voicedesk.gui.voices.play_button import PlayButton
from voicedesk.gui.widgets import button, column, label, row
from voicedesk.voices.saved import SavedVoice


class SavedRow(QWidget):
    chosen = Signal()
    correction_wanted = Signal()
    removal_wanted = Signal()

    def __init__(self, voice: SavedVoice, play: Callable[[], CancelToken]) -> None:
        super().__init__()
        self.voice = voice
        self.play = PlayButton(self.tr("Play the recording of {}").format(voice.name), play)
        correct = IconButton("pencil", self.tr("Correct the words of {}").format(voice.name))
        correct.clicked.connect(self.correction_wanted)
        remove = IconButton("bin", self.tr("Remove {}").format(voice.name))
        remove.clicked.connect(self.removal_wanted)
        # A tooltip shows whatever looks like HTML as HTML, so it goes without the name.
        self.play.setToolTip(self.tr("Play the recording"))
        correct.setToolTip(self.tr("Correct the words"))
        remove.setToolTip(self.tr("Remove"))
        self._use = button("", self._choose)
        self._use.setCheckable(True)

        day = voice.consented_at.astimezone()
        consent = QLocale().toString(QDate(day.year, day.month, day.day), "d MMM yyyy")
        facts = self.tr("{} seconds · consent confirmed on {}").format(voice.seconds, consent)
        about = column(label(voice.name, "heading"), label(facts, "note"), spacing=3)
        layout = row(about, row(correct, remove, spacing=0), self.play, self._use)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.show_in_use(False)

    def show_in_use(self, in_use: bool) -> None:
        self._in_use = in_use
        self._use.setChecked(in_use)
        self._use.setText(self.tr("In use") if in_use else self.tr("Use"))
        self._use.setAccessibleName(f"{self._use.text()}: {self.voice.name}")

    def _choose(self) -> None:
        self._use.setChecked(self._in_use)  # a click alone does not put it to use
        if not self._in_use:
            self.chosen.emit()
