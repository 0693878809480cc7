"""The Files page: an invitation to drop a file, or the open file with what can be done with it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QFrame, QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.app.file_events import (
    Cited,
    FileActionWanted,
    FileChanged,
    FileProgress,
    FileWorkEnded,
    ReadingMoved,
)
from voicedesk.conversation.events import Phase, PhaseChanged
from voicedesk.documents.document import Document
from voicedesk.engines.common.transcription import clock_time
from voicedesk.errors import VoicedeskError
from voicedesk.events import Event
from voicedesk.gui.conversation.composer import Composer
from voicedesk.gui.files.answer import AnswerCard
from voicedesk.gui.files.dialogs import DiscardQuestion, OpenQuestion, SaveQuestion
from voicedesk.gui.files.progress import WorkProgress
from voicedesk.gui.files.text_view import TextView
from voicedesk.gui.icons import Icon, IconButton
from voicedesk.gui.widgets import (
    STRETCH,
    ElidedLabel,
    announce,
    button,
    centred_column,
    column,
    frame,
    label,
    restyle,
    row,
    show_checked,
)
from voicedesk.skills.open_file import EXPLAIN_REQUEST, SUMMARISE_REQUEST, FileAction

_COMPACT_BELOW_HEIGHT, _NARROW_BELOW_WIDTH = 480, 560


class FilesPage(QWidget):
    """`talk` starts and ends a spoken request, as the talk button does."""

    failed = Signal(str)
    interaction_started = Signal()
    """The user has begun something new, so the notices on screen are out of date."""

    def __init__(self, assistant: Assistant, talk: Callable[[], object]) -> None:
        super().__init__()
        self._assistant, self._files = assistant, assistant.files
        self._document: Document | None = None
        self._is_reading = False
        self._progress, self._answer, self._text = WorkProgress(self._files.cancel), AnswerCard(), TextView()
        self._answer.passage_chosen.connect(self._text.select)
        self._text.read_requested.connect(self._read_from)
        self._invitation, self._open_file = self._make_invitation(), self._make_open_file(talk)
        self._rest = QWidget()
        layout = column(self._progress, self._invitation, self._open_file, self._rest)
        for part in (self._invitation, self._open_file, self._rest):
            layout.setStretchFactor(part, 1)
        self.setLayout(centred_column(layout, top=10, bottom=10))
        self._show_document(None)
        self._show_reading(is_reading=False, has_begun=False)

    def browse(self) -> None:
        OpenQuestion(self, lambda path: self.open([path])).open()

    def open(self, paths: Sequence[Path]) -> None:
        def open_file() -> None:
            self._files.cancel()
            self._files.open(paths[0])

        self.interaction_started.emit()
        if len(paths) > 1:
            self.failed.emit(self.tr("Those are {} files. Drop one at a time.").format(len(paths)))
        else:
            self.unless_kept(open_file)

    def unless_kept(self, go_on: Callable[[], object]) -> None:
        """Calls `go_on`, but asks first if a transcript or unfinished audio would be lost."""
        if self._files.has_work_to_lose:
            DiscardQuestion(self, go_on, is_audio=self._files.is_saving_speech).open()
        else:
            go_on()

    def show_event(self, event: Event) -> None:
        if self._document:
            self._answer.show_event(event, is_in_view=self.isVisible())
        match event:
            case FileChanged(document):
                self._show_document(document)
            case FileProgress():
                is_new = self._progress.isHidden()
                self._progress.show_progress(event)
                if is_new:
                    self._answer.hide()  # a small window has no room for both
                    self._show_parts()
            case FileWorkEnded(problem, saved):
                self._end_work(problem, saved)
            case ReadingMoved(is_reading, sentence):
                self._show_reading(is_reading=is_reading, has_begun=bool(sentence))
                self._text.highlight([sentence] if sentence else [])
            case Cited(self._document, passages):
                self._text.highlight(() if event.is_of_the_whole else passages)
            case PhaseChanged(phase):
                show_checked(self._talk, phase is Phase.LISTENING)
            case FileActionWanted(action):
                self._carry_out(action)

    def showEvent(self, event: QShowEvent) -> None:
        self._files.is_in_view = True
        self._focus_first_control()

    def hideEvent(self, event: QHideEvent) -> None:
        self._files.is_in_view = False

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_compact = self.height() < _COMPACT_BELOW_HEIGHT
        self._icon.setVisible(not is_compact)
        self._answer.limit_reply_height(self.height() // (6 if is_compact else 4))
        for each in self._actions:
            restyle(each, "look", "small" if is_compact or self.width() < _NARROW_BELOW_WIDTH else "")

    def _carry_out(self, action: FileAction) -> None:
        match action:
            case "open":
                self.browse()
            case "save":
                self._save()
            case "save_subtitles":
                self._save_subtitles()
            case "close":
                self._close()

    def _make_invitation(self) -> QFrame:
        self._icon = Icon("file", 56)
        self._browse = button(self.tr("Open a file…"), self.browse, "primary")
        uses = (
            self.tr("A recording or a video becomes a transcript and subtitles."),
            self.tr("A text, Markdown or PDF file can be read aloud, explained and asked about."),
        )
        layout = column(
            STRETCH,
            row(STRETCH, self._icon, STRETCH),
            label(self.tr("Drop a file here"), "title", centred=True),
            column(*(label(use, "muted", centred=True) for use in uses), spacing=4),
            row(STRETCH, self._browse, STRETCH),
            label(self.tr("Only the file that you choose is read."), "note", centred=True),
            STRETCH,
            spacing=12,
        )
        return frame(layout, "dropzone", (16, 8, 16, 8))

    def _make_open_file(self, talk: Callable[[], object]) -> QFrame:
        self._name, self._facts, self._warning = (
            ElidedLabel("heading"),
            ElidedLabel("note"),
            label(look="problem"),
        )
        another = button(self.tr("Open…"), self.browse, "quiet", name=self.tr("Open another file"))
        close = IconButton("close", self.tr("Close the file"), side=28)
        close.clicked.connect(self._close)
        self._copy = IconButton("copy", self.tr("Copy the text"), side=28)
        self._copy.clicked.connect(self._copy_text)
        heading = row(column(self._name, self._facts, spacing=0), self._copy, another, close, spacing=2)
        heading.setStretch(0, 1)

        self._read = button("", self._toggle_reading)
        self._for_texts = [
            self._read,
            button(self.tr("Explain"), partial(self._send, EXPLAIN_REQUEST)),
            button(self.tr("Save as audio…"), self._save),
        ]
        self._for_recordings = [
            button(self.tr("Save text…"), self._save),
            button(self.tr("Subtitles…"), self._save_subtitles, name=self.tr("Save subtitles…")),
            button(self.tr("Summarise"), partial(self._send, SUMMARISE_REQUEST)),
        ]
        self._actions = [*self._for_texts, *self._for_recordings]

        self._composer = Composer(self._send)
        self._composer.box.setPlaceholderText(self.tr("Ask about this file"))
        self._composer.box.setAccessibleName(self.tr("Question about the file"))
        self._talk = IconButton("microphone", self.tr("Ask by voice"), look="round", side=42)
        self._talk.setCheckable(True)
        self._talk.toggled.connect(lambda on: show_checked(self._talk, not on))  # it shows the phase
        self._talk.toggled.connect(lambda: talk())
        asking = row(self._composer, self._talk, spacing=6)
        asking.setAlignment(self._talk, Qt.AlignmentFlag.AlignBottom)

        actions = row(*self._actions, STRETCH, spacing=6)
        layout = column(heading, self._warning, actions, self._text, self._answer, asking, spacing=6)
        layout.setStretchFactor(self._text, 1)
        return frame(layout)

    def _show_document(self, document: Document | None) -> None:
        self._document = document
        self._answer.hide()
        self._text.show_text(document.text if document else "")
        if document:
            self._name.set_full_text(document.path.name)
            self._facts.set_full_text(self._describe(document))
            self._warning.setText(document.warning)
            self._warning.setVisible(bool(document.warning))
            for each in self._actions:
                each.setVisible((each in self._for_recordings) == bool(document.transcript))
            announce(self, self.tr("{} is open. {}").format(document.path.name, document.warning))
        self._show_parts()
        self._focus_first_control()

    def _describe(self, document: Document) -> str:
        words = self.tr("{:,} words").format(len(document.text.split()))
        if document.transcript:
            return self.tr("Transcript · {} · {}").format(clock_time(document.transcript.audio_s), words)
        return self.tr("{:,} pages · {}").format(len(document.places), words) if document.places else words

    def _show_parts(self) -> None:
        is_working = not self._progress.isHidden()
        self._open_file.setVisible(bool(self._document))
        self._invitation.setVisible(not (self._document or is_working))
        self._rest.setVisible(is_working and not self._document)

    def _focus_first_control(self) -> None:
        if self.isVisible():
            (self._composer.box if self._document else self._browse).setFocus()

    def _end_work(self, problem: str, saved: Path | None) -> None:
        had_focus = self._progress.cancel.hasFocus()
        self._progress.end()
        self._show_parts()
        if had_focus:
            self._focus_first_control()
        if problem:
            self.failed.emit(problem)
        elif saved:
            self._tell(self.tr("Saved as {}").format(saved.name))

    def _tell(self, news: str) -> None:
        self._facts.set_full_text(news)
        announce(self, news)

    def _show_reading(self, *, is_reading: bool, has_begun: bool) -> None:
        self._is_reading = is_reading
        name = self.tr("Pause") if is_reading else self.tr("Resume") if has_begun else self.tr("Read aloud")
        self._read.setText(name)
        self._read.setAccessibleName(name)
        is_recording = bool(self._document and self._document.transcript)
        self._read.setVisible(has_begun or not is_recording)
        self._for_recordings[-1].setVisible(is_recording and not has_begun)  # there is room for three

    def _toggle_reading(self) -> None:
        if self._is_reading:
            self._files.pause()
        else:
            self._read_from(None)

    def _read_from(self, offset: int | None) -> None:
        assert self._document
        self._answer.hide()
        try:
            self._files.read_now(None if offset is None else self._document.sentence_at(offset))
        except VoicedeskError as error:
            self.failed.emit(str(error))

    def _send(self, text: str) -> bool:
        self.interaction_started.emit()
        return self._assistant.send(text)

    def _copy_text(self) -> None:
        assert self._document
        QApplication.clipboard().setText(self._document.text)
        self._files.has_unsaved_transcript = False
        self._tell(self.tr("Copied"))

    def _save(self) -> None:
        if self._document and self._document.transcript:
            self._ask_where({".txt": self.tr("Text")})
        else:
            self._ask_where({".mp3": "MP3", ".m4a": "M4A", ".opus": "OPUS", ".flac": "FLAC", ".wav": "WAV"})

    def _save_subtitles(self) -> None:
        if self._document and self._document.transcript:
            self._ask_where({".srt": "SRT", ".vtt": "WebVTT"})
        else:
            self.failed.emit(self.tr("Subtitles are made from a recording or a video. Open one first."))

    def _ask_where(self, formats: dict[str, str]) -> None:
        if document := self._document:
            SaveQuestion(self, document.path, formats, partial(self._files.save, document)).open()

    def _close(self) -> None:
        self.unless_kept(self._files.close_file)
