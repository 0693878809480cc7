"""One question and its answer, as data and on screen."""

from dataclasses import dataclass

from PySide6.QtCore import QEvent, QTimer, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication, QWidget

from voicedesk.conversation.events import Timings
from voicedesk.gui.conversation import markdown
from voicedesk.gui.conversation.bubble import Bubble
from voicedesk.gui.icons import Icon, IconButton
from voicedesk.gui.theme import colours
from voicedesk.gui.widgets import STRETCH, button, column, frame, label, restyle, row

_INSET = 36
_COPIED_MS = 1200


@dataclass
class Turn:
    """What the window knows of one turn so far."""

    heard: str = ""
    is_heard_final: bool = False
    reply: str = ""
    timings: Timings | None = None
    has_ended: bool = False
    spoken_length: int | None = None
    """How many characters of the reply were played, if it was interrupted."""
    is_plain: bool = False
    """Whether a skill wrote the reply. It may quote a note or a file, so it is not Markdown."""
    is_confirmation: bool = False
    """Whether the reply confirms a change that a skill or a tool has made."""
    can_undo: bool = False


class TurnView(QWidget):
    """One turn's bubbles, with its copy and replay buttons and its timings."""

    replay_requested = Signal(str)
    undo_requested = Signal()

    def __init__(self, turn: Turn) -> None:
        super().__init__()
        self._turn = turn
        self._shown_reply: tuple[str, int | None, bool] | None = None
        self.question = Bubble("partial", self.tr("You said"))
        self.reply = Bubble("reply", self.tr("Reply"))
        self._copy = IconButton("copy", self.tr("Copy the reply"), side=28)
        self._copy.clicked.connect(self._copy_reply)
        self._replay = IconButton("speaker", self.tr("Say it again"), side=28)
        self._replay.clicked.connect(self._request_replay)
        self._wait = IconButton("information", self.tr("How long it took"), side=28)
        self._wait.setCheckable(True)
        self._wait.toggled.connect(self.refresh)
        self._interrupted = label(self.tr("Interrupted"), "note", wrap=False)
        self._interrupted.setToolTip(self.tr("The dimmed part was not spoken, and the model forgets it."))
        self._interrupted.setIndent(6)
        self._stages = label(look="note")
        self._stages.setIndent(6)
        self._done = frame(
            row(Icon("check", 16), label(self.tr("Done"), "note", wrap=False), spacing=4),
            margins=(6, 0, 4, 0),
        )
        self._undo = button(
            self.tr("Undo"), self.undo_requested.emit, "quiet", name=self.tr("Undo this change")
        )
        actions = row(
            self._done,
            self._undo,
            self._copy,
            self._replay,
            self._wait,
            self._interrupted,
            STRETCH,
            spacing=2,
        )
        self._answer = frame(
            column(row(self.reply, STRETCH), actions, self._stages, spacing=3), margins=(0, 0, _INSET, 0)
        )
        question_row = row(STRETCH, self.question)
        question_row.setContentsMargins(_INSET, 0, 0, 0)
        self.setLayout(column(question_row, self._answer, spacing=10))
        self.refresh()

    def refresh(self) -> None:
        turn = self._turn
        restyle(self.question, "look", "final" if turn.is_heard_final else "partial")
        if self.question.toPlainText() != (heard := turn.heard or "…"):
            self.question.setPlainText(heard)
        if self._shown_reply != (turn.reply, turn.spoken_length, turn.is_plain):
            self._show_reply()
        self._answer.setVisible(bool(turn.reply.strip()))
        restyle(self.reply, "look", "confirmation" if turn.is_confirmation else "reply")
        self.reply.setAccessibleName(self.tr("Confirmation") if turn.is_confirmation else self.tr("Reply"))
        self._done.setVisible(turn.is_confirmation)
        self._undo.setVisible(turn.can_undo)
        self._replay.setEnabled(turn.has_ended)
        self._interrupted.setVisible(turn.spoken_length is not None)
        self._wait.setVisible(turn.timings is not None)
        self._stages.setVisible(self._wait.isChecked())
        if turn.timings:
            self._show_timings(turn.timings)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self._turn.spoken_length is not None:
            self._show_reply()

    def _show_reply(self) -> None:
        turn = self._turn
        text, spoken_length, is_plain = self._shown_reply = turn.reply, turn.spoken_length, turn.is_plain
        if is_plain:
            self.reply.setPlainText(text)
        else:
            markdown.render(self.reply.document(), text)
        if spoken_length is not None:
            dim = QColor(colours().muted)
            dim.setAlphaF(0.8)
            markdown.dim_after(self.reply.document(), text, spoken_length, dim)
            self.reply.setAccessibleDescription(self.tr("Not spoken: {}").format(text[spoken_length:]))

    def _show_timings(self, timings: Timings) -> None:
        stages = self.tr(
            "Answered in {t.wait} ms: Recognising {t.asr} ms · Thinking {t.llm} ms · Voicing {t.tts} ms"
        ).format(t=timings)
        self._wait.setAccessibleDescription(stages)
        self._stages.setText(stages)

    def _request_replay(self) -> None:
        self.replay_requested.emit(self._turn.reply)

    def _copy_reply(self) -> None:
        QApplication.clipboard().setText(self._turn.reply.strip())
        self._copy.show_icon("check")
        QTimer.singleShot(_COPIED_MS, self, lambda: self._copy.show_icon("copy"))
