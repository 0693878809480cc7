"""The latest question and its reply, with where in the file the reply comes from."""

import math
from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QSizePolicy, QTextEdit

from voicedesk.app.file_events import Cited
from voicedesk.conversation.events import Heard, Replied, TurnEnded
from voicedesk.documents.document import Passage
from voicedesk.events import Event
from voicedesk.gui.conversation import markdown
from voicedesk.gui.icons import IconButton
from voicedesk.gui.widgets import ElidedLabel, button, column, frame, label, row


class AnswerCard(QFrame):
    """Follows the conversation's turns. It is hidden until there is one."""

    passage_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("look", "notice")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self._turn, self._text, self._is_quotation, self._max_height = -1, "", False, 0
        self._passages: Sequence[Passage] = ()
        self._next_passage = 0
        self._question = ElidedLabel("strong")
        self._reply = QTextEdit(readOnly=True, undoRedoEnabled=False, tabChangesFocus=True)
        self._reply.setProperty("look", "answer")
        self._reply.setAccessibleName(self.tr("Answer"))
        self._reply.document().setDocumentMargin(0)
        self._reply.document().documentLayout().documentSizeChanged.connect(self._fit)
        self._source = ElidedLabel("note")
        self._show_passage = button(self.tr("Go to passage"), self._choose_passage, "link")
        dismiss = IconButton("close", self.tr("Hide the answer"), side=22)
        dismiss.clicked.connect(self.hide)
        citation = row(self._source, self._show_passage)
        citation.setStretch(0, 1)
        self._citation = frame(citation)
        self._thinking = label(self.tr("Thinking…"), "muted", wrap=False)
        layout = column(row(self._question, dismiss), self._thinking, self._reply, self._citation, spacing=2)
        layout.setContentsMargins(12, 8, 8, 6)
        self.setLayout(layout)
        self.hide()

    def limit_reply_height(self, height: int) -> None:
        self._max_height = height
        self._fit()

    def show_event(self, event: Event, *, is_in_view: bool) -> None:
        match event:
            case Heard(turn, text, final):
                self._turn, self._text, self._is_quotation = turn, "", False
                self._question.set_full_text(text)
                self._thinking.setVisible(final)
                self._reply.hide()
                self._citation.hide()
                self.setVisible(is_in_view)
            case Cited():
                self._cite(event)
                self.show()
            case Replied(self._turn, text):
                self._text += text
                self._show_reply()
            case TurnEnded(self._turn):
                self._thinking.hide()
                self.setVisible(not self.isHidden() and bool(self._text))

    def _show_reply(self) -> None:
        if self._is_quotation:
            self._reply.setPlainText(self._text)
        else:
            markdown.render(self._reply.document(), self._text)
        self._thinking.hide()
        self._reply.show()

    def _cite(self, cited: Cited) -> None:
        self._is_quotation, self._next_passage = cited.is_quotation, 0
        self._passages = () if cited.is_of_the_whole else cited.passages
        places = dict.fromkeys(filter(None, (cited.document.place_of(each.start) for each in self._passages)))
        if cited.is_of_the_whole:
            source = self.tr("From the whole text above")
        elif places:
            source = self.tr("Highlighted: {}").format(", ".join(places))
        else:
            source = self.tr("Highlighted above")
        self._source.set_full_text(source)
        self._show_passage.setVisible(bool(self._passages))
        self._citation.setVisible(bool(cited.passages))

    def _choose_passage(self) -> None:
        self.passage_chosen.emit(self._passages[self._next_passage % len(self._passages)])
        self._next_passage += 1

    def _fit(self) -> None:
        wanted = math.ceil(self._reply.document().size().height()) + 2 * self._reply.frameWidth()
        self._reply.setFixedHeight(min(wanted, self._max_height))
