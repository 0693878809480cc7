"""The open file's text, with the passages that an answer rests on and the sentence that is being read."""

import re
from collections.abc import Sequence

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QResizeEvent, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from voicedesk.documents.document import Passage
from voicedesk.gui.theme import colours

_MAX_BLOCK_CHARACTERS = 10_000  # Qt lays out a whole block at once
_LONG_RUN = re.compile(rf"(.{{{_MAX_BLOCK_CHARACTERS}}}\S{{0,100}}) ")
_MIN_LINES = 3
_HIGHLIGHT_OPACITY = 0.3


class TextView(QPlainTextEdit):
    """Plain, read-only text. Offsets are Python's, which Qt's differ from after an emoji."""

    read_requested = Signal(int)
    """Enter was pressed, with the cursor at this offset."""

    def __init__(self) -> None:
        super().__init__(readOnly=True, undoRedoEnabled=False, tabChangesFocus=True)
        flags = Qt.TextInteractionFlag
        self.setTextInteractionFlags(flags.TextSelectableByMouse | flags.TextSelectableByKeyboard)
        self.setProperty("look", "document")
        self.setAccessibleName(self.tr("Text of the file"))
        self.setAccessibleDescription(self.tr("Enter reads aloud from the cursor."))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumHeight(_MIN_LINES * self.fontMetrics().lineSpacing())
        self._text = ""
        self._highlighted: Sequence[Passage] = ()
        self._revealed: Passage | None = None

    def show_text(self, text: str) -> None:
        self._text = text
        self.highlight(())
        lines = text.split("\n")
        self.setPlainText(
            "\n".join(
                _LONG_RUN.sub("\\1\n", each) if len(each) > _MAX_BLOCK_CHARACTERS else each for each in lines
            )
        )

    def highlight(self, passages: Sequence[Passage]) -> None:
        """Marks these passages and no others, and scrolls to the first."""
        self._highlighted, self._revealed = passages, passages[0] if passages else None
        self._paint_highlights()
        self._reveal()

    def select(self, passage: Passage) -> None:
        """Selects a passage and takes the focus, so that a screen reader says it."""
        self.setTextCursor(self._cursor(passage))
        self.setFocus()
        self._revealed = passage
        self._reveal()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            before = self._text.encode("utf-16-le")[: 2 * self.textCursor().selectionStart()]
            self.read_requested.emit(len(before.decode("utf-16-le", "ignore")))
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._reveal()  # the answer grows under it

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self.extraSelections():
            self._paint_highlights()

    def _paint_highlights(self) -> None:
        colour, selections = QColor(colours().busy), []
        colour.setAlphaF(_HIGHLIGHT_OPACITY)
        for passage in self._highlighted:
            selections.append(selection := QTextEdit.ExtraSelection())
            selection.cursor = self._cursor(passage)
            selection.format.setBackground(colour)
        self.setExtraSelections(selections)

    def _reveal(self) -> None:
        """Scrolls as little as shows the passage's start, and as much of the rest as fits."""
        if not (passage := self._revealed):
            return
        kept = self.textCursor()
        for offset in (passage.end, passage.start):
            self.setTextCursor(self._cursor(Passage(offset, offset)))
        if kept.hasSelection():
            scrolled = self.verticalScrollBar().value()
            self.setTextCursor(kept)
            self.verticalScrollBar().setValue(scrolled)

    def _cursor(self, passage: Passage) -> QTextCursor:
        start, end = (len(self._text[:offset].encode("utf-16-le")) // 2 for offset in passage)
        cursor = QTextCursor(self.document())
        cursor.setPosition(start)
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        return cursor
