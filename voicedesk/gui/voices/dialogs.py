"""Dialogs that change the saved voices. Each stays open until its change is made, or says why it is not."""

from PySide6.QtWidgets import QLayout, QPlainTextEdit, QWidget

from voicedesk.app.voice_service import VoiceService
from voicedesk.cancel import CancelToken
from voicedesk.desktop.executable import localise_commands
from voicedesk.events import Event, JobEnded
from voicedesk.gui.dialog import Dialog
from voicedesk.gui.widgets import STRETCH, Part, announce, button, column, label, row
from voicedesk.voices.saved import SavedVoice


class VoiceDialog(Dialog):
    """A dialog that starts a job when confirmed, and closes once the job has succeeded."""

    def __init__(self, parent: QWidget, title: str, action: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self._change: CancelToken | None = None
        self._problem = label(look="problem")
        self._cancel = button(self.tr("Cancel"), self.reject)
        self._confirm = button(action, self._begin_change, "primary")
        self._confirm.setDefault(True)

    def show_event(self, event: Event) -> None:
        if isinstance(event, JobEnded) and event.job is self._change:
            self._change = None
            if event.problem:
                self._show_problem(event.problem)
            else:
                self.accept()

    def _make_change(self) -> CancelToken:
        raise NotImplementedError

    def _begin_change(self) -> None:
        self._change = self._change or self._make_change()

    def _lay_out(self, *parts: Part) -> None:
        foot = column(self._problem, row(STRETCH, self._cancel, self._confirm), spacing=14)
        self.arrange(self.windowTitle(), column(*parts, spacing=14), foot)
        self._show_problem("")

    def _show_problem(self, text: str) -> None:
        self._problem.setText(localise_commands(text))
        self._problem.setVisible(bool(text))
        if text:
            announce(self, text)
        self.fit()


class WordsBox(QPlainTextEdit):
    """The editor for a recording's transcript."""

    def __init__(self, text: str = "") -> None:
        super().__init__(text, tabChangesFocus=True)
        self.setAccessibleName(self.tr("Words in the recording"))
        self.setFixedHeight(6 * self.fontMetrics().lineSpacing())

    def with_labels(self) -> QLayout:
        advice = self.tr("Some models need them exactly as they were spoken. Correct any slip.")
        return column(label(self.accessibleName()), self, label(advice, "note"), spacing=6)


class CorrectionDialog(VoiceDialog):
    """Edits a saved voice's transcript."""

    def __init__(self, parent: QWidget, voices: VoiceService, voice: SavedVoice) -> None:
        super().__init__(parent, self.tr("Correct “{}”").format(voice.name), self.tr("Save"))
        self._voices, self._voice, self._transcript = voices, voice, WordsBox(voice.transcript)
        self._lay_out(self._transcript.with_labels())
        self._transcript.setFocus()

    def _make_change(self) -> CancelToken:
        return self._voices.correct(self._voice.name, self._transcript.toPlainText())


class RemovalDialog(VoiceDialog):
    """Confirms deleting a saved voice."""

    def __init__(self, parent: QWidget, voices: VoiceService, voice: SavedVoice) -> None:
        super().__init__(parent, self.tr("Remove “{}”?").format(voice.name), self.tr("Remove"))
        self._voices, self._voice = voices, voice
        self._lay_out(label(self.tr("Its recording is deleted from this computer. This cannot be undone.")))
        self._cancel.setFocus()

    def _make_change(self) -> CancelToken:
        return self._voices.remove(self._voice.name)
