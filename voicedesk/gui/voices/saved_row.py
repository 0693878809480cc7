"""One of the user's own voices."""

from collections.abc import Callable

from PySide6.QtCore import QDate, QLocale, Signal
from PySide6.QtWidgets import QWidget

from voicedesk.cancel import CancelToken
from voicedesk.gui.icons import IconButton
from voicedesk.gui.voices.play_button import PlayButton
from voicedesk.gui.voices.use_button import UseButton
from voicedesk.gui.widgets import column, label, row
from voicedesk.voices.saved import SavedVoice

_BUTTON_WIDTH = 76


class SavedRow(QWidget):
    """One saved voice, with buttons to correct, remove, play and use it."""

    correction_requested = Signal()
    removal_requested = Signal()

    def __init__(self, voice: SavedVoice, play: Callable[[], CancelToken]) -> None:
        super().__init__()
        self.voice = voice
        self.play = PlayButton(self.tr("Play the recording of {}").format(voice.name), play)
        correct = IconButton("pencil", self.tr("Correct the words of {}").format(voice.name))
        correct.clicked.connect(self.correction_requested)
        remove = IconButton("bin", self.tr("Remove {}").format(voice.name))
        remove.clicked.connect(self.removal_requested)
        # A tooltip shows whatever looks like HTML as HTML, so it goes without the name.
        self.play.setToolTip(self.tr("Play the recording"))
        correct.setToolTip(self.tr("Correct the words"))
        remove.setToolTip(self.tr("Remove"))
        self.use = UseButton(voice.name, _BUTTON_WIDTH)

        day = voice.consented_at.astimezone()
        consent = QLocale().toString(QDate(day.year, day.month, day.day), "d MMM yyyy")
        facts = self.tr("{} seconds · consent confirmed on {}").format(voice.seconds, consent)
        top = row(label(voice.name, "heading"), row(correct, remove, spacing=0), self.play, self.use)
        top.setStretch(0, 1)
        self.setLayout(column(top, label(facts, "note"), spacing=0))
