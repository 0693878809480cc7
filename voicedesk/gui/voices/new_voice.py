"""Making a voice: the speaker's consent, then a recording, then its name and words."""

import math
from datetime import UTC, datetime

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QProgressBar, QWidget

from voicedesk.app.assistant import Level
from voicedesk.app.voice_service import VoiceService
from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.events import Event, JobEnded
from voicedesk.gui.level import LevelMeter
from voicedesk.gui.voices.dialogs import VoiceDialog, WordsBox
from voicedesk.gui.voices.play_button import PlayButton
from voicedesk.gui.widgets import STRETCH, announce, button, card, column, frame, label, row
from voicedesk.voices.clips import CLIP_RATE_HZ, MAX_S, MIN_S, PASSAGE, RECORDING_S
from voicedesk.voices.events import ClipMade, Recorded, Transcribing
from voicedesk.voices.saved import MAX_NAME


class NewVoiceDialog(VoiceDialog):
    """Records or opens a reference clip for voice cloning, then asks for its name and transcript."""

    def __init__(self, parent: QWidget, voices: VoiceService) -> None:
        super().__init__(parent, self.tr("Add a voice"), self.tr("Save"))
        self._voices = voices
        self._job: CancelToken | None = None
        self._is_recording = False
        self._clip: Samples = np.zeros(0, np.float32)
        self._consented_at = datetime.now(UTC)
        self._source_step, self._naming_step = self._make_source(), self._make_naming()
        self._lay_out(self._source_step, self._naming_step)
        self.finished.connect(voices.stop)
        self._go_to(self._source_step)

    def show_event(self, event: Event) -> None:
        super().show_event(event)
        self._play.show_event(event)
        match event:
            case Level(rms):
                self._meter.show_level(rms)
            case Recorded(job, seconds) if job is self._job:
                self._count_down(seconds)
            case Transcribing(job) if job is self._job:
                self._is_recording = False
                self._show_state(self.tr("Writing down the words…"))
            case ClipMade(job, clip, transcript) if job is self._job:
                self._use_clip(clip, transcript)
            case JobEnded(job, problem) if job is self._job:
                self._job, self._is_recording = None, False
                self._show_state()
                self._show_problem(problem)

    def _make_source(self) -> QWidget:
        consent_note = self.tr(
            "Tick this only if the voice is your own, or its speaker has agreed to have it copied. "
            "The recording stays on this computer."
        )
        self._consent = QCheckBox(self.tr("The speaker consents"))
        self._consent.setAccessibleName(self._consent.text())
        self._consent.setAccessibleDescription(consent_note)
        self._consent.toggled.connect(self._on_consent_toggled)
        self._record = button("", self._toggle_recording)
        self._record.setAccessibleDescription(self.tr("Read this aloud: {}").format(PASSAGE))
        self._open = button(self.tr("Choose a file…"), self._browse)
        self._meter, self._status = LevelMeter(), label(look="muted")
        self._progress = QProgressBar(maximum=1000 * RECORDING_S, textVisible=False)
        self._progress.setAccessibleName(self.tr("Time recorded"))
        reading = column(
            label(self.tr("Read this aloud in your usual voice"), "note"),
            label(PASSAGE),
            self._progress,
            row(self._record, STRETCH, self._meter),
            self._status,
            spacing=12,
        )
        limits = self.tr("Or take {} to {} seconds of one person speaking, with no music.")
        from_file = row(label(limits.format(MIN_S, MAX_S), "note"), self._open)
        from_file.setStretch(0, 1)
        consent = column(self._consent, label(consent_note, "note"), spacing=6)
        return frame(column(consent, card(reading), from_file, spacing=14))

    def _make_naming(self) -> QWidget:
        self._play = PlayButton(self.tr("Play the recording"), lambda: self._voices.play_clip(self._clip))
        self._play.failed.connect(self._show_problem)
        self._length = label(look="muted", wrap=False)
        again = button(self.tr("Start again"), lambda: self._go_to(self._source_step))
        self._name = QLineEdit(maxLength=MAX_NAME)
        self._name.setAccessibleName(self.tr("Name"))
        self._transcript = WordsBox()
        recording = row(self._play, self._length, STRETCH, again, spacing=10)
        naming = column(label(self.tr("Name")), self._name, spacing=6)
        return frame(column(recording, naming, self._transcript.with_labels(), spacing=14))

    def _go_to(self, step: QWidget) -> None:
        for each in (self._source_step, self._naming_step):
            each.setVisible(each is step)
        self._confirm.setVisible(step is self._naming_step)
        self._confirm.setEnabled(step is self._naming_step)
        (self._name if step is self._naming_step else self._consent).setFocus()
        self._show_state()
        self._show_problem("")

    def _on_consent_toggled(self, given: bool) -> None:
        self._consented_at = datetime.now(UTC).replace(microsecond=0)
        if self._job and not given:
            self._job.cancel()
        self._show_state()

    def _toggle_recording(self) -> None:
        if self._is_recording:
            self._voices.finish_recording()
        else:
            self._is_recording = True
            self._begin(self._voices.record(), self.tr("Opening the microphone…"))

    def _browse(self) -> None:
        browser = QFileDialog(self, self.tr("Choose a recording"))
        browser.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        browser.setFileMode(QFileDialog.FileMode.ExistingFile)
        browser.fileSelected.connect(
            lambda path: self._begin(self._voices.open_file(path), self.tr("Reading…"))
        )
        browser.open()

    def _begin(self, job: CancelToken, status: str) -> None:
        self._job = job
        self._show_problem("")
        self._show_state(status)

    def _count_down(self, seconds: float) -> None:
        if not self._progress.value():
            announce(self, self.tr("Recording"))
        self._progress.setValue(math.ceil(1000 * seconds))
        self._status.setText(self.tr("{} s left").format(math.ceil(RECORDING_S - seconds)))

    def _use_clip(self, clip: Samples, transcript: str | None) -> None:
        self._job, self._is_recording, self._clip = None, False, clip
        self._length.setText(self.tr("{:.1f} seconds").format(len(clip) / CLIP_RATE_HZ))
        self._transcript.setPlainText(transcript or "")
        self._go_to(self._naming_step)
        if transcript is None:
            self._show_problem(
                self.tr("The speech recogniser is not loaded yet, so type the words yourself.")
            )
        elif not transcript:
            self._show_problem(self.tr("No words were heard. Start again, or type them if there are any."))

    def _show_state(self, status: str = "") -> None:
        self._record.setText(self.tr("Finish") if self._is_recording else self.tr("Record"))
        self._record.setAccessibleName(self._record.text())
        self._record.setEnabled(self._consent.isChecked())
        self._open.setEnabled(self._consent.isChecked() and not self._is_recording)
        self._status.setText(status or self.tr("{} seconds").format(RECORDING_S))
        self._progress.setValue(0)

    def _make_change(self) -> CancelToken:
        return self._voices.add(
            self._name.text(), self._clip, self._transcript.toPlainText(), self._consented_at
        )
