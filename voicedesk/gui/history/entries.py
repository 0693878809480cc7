"""The list of conversations."""

from collections.abc import Sequence

from PySide6.QtCore import (
    QDate,
    QDateTime,
    QLocale,
    QModelIndex,
    QPersistentModelIndex,
    QRectF,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QFont, QFontMetrics, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from voicedesk.gui.theme import colours
from voicedesk.history import Entry

_DETAIL = Qt.ItemDataRole.AccessibleDescriptionRole
_IS_OPEN = Qt.ItemDataRole.UserRole
_PADDING = 9
Index = QModelIndex | QPersistentModelIndex


class EntryList(QListWidget):
    """The list of past conversations. The arrow keys select, and a click or Enter opens."""

    opened = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._entries: Sequence[Entry] = ()
        self._open_id: int | None = None
        self.setAccessibleName(self.tr("Conversations"))
        self.setItemDelegate(_EntryDelegate(self))
        self.setUniformItemSizes(True)
        self.setMouseTracking(True)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setStyleSheet("QListWidget { background: transparent; border: none; outline: 0; }")

    @property
    def selected(self) -> Entry | None:
        return self._entries[self.currentRow()] if self.selectedItems() else None

    def show_entries(self, entries: Sequence[Entry], open_id: int | None) -> None:
        """Refills the list.

        It keeps the scroll position, and the selection unless another entry was opened.
        """
        selected, scroll_position = self.selected, self.verticalScrollBar().value()
        selected_id = selected.id if selected and open_id == self._open_id else open_id
        self.clear()
        self._entries, self._open_id = entries, open_id
        for entry in entries:
            item = QListWidgetItem(entry.title, self)
            item.setData(_DETAIL, entry.excerpt or self._format_time(entry.at))
            item.setData(_IS_OPEN, entry.id == open_id)
            if entry.id == selected_id:
                self.setCurrentItem(item)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scroll_position)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if event.button() == Qt.MouseButton.LeftButton and self.itemAt(event.position().toPoint()):
            self._open_selected()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.setCurrentRow(self.currentRow())  # Tab only gives a row the focus
            self._open_selected()
        else:
            super().keyPressEvent(event)

    def _open_selected(self) -> None:
        if entry := self.selected:
            self.opened.emit(entry)

    def _format_time(self, at: float) -> str:
        moment, short = QDateTime.fromSecsSinceEpoch(int(at)), QLocale.FormatType.ShortFormat
        time = QLocale().toString(moment.time(), short)
        days = {0: self.tr("Today, {}"), 1: self.tr("Yesterday, {}")}
        recent = days.get(moment.date().daysTo(QDate.currentDate()))
        return recent.format(time) if recent else QLocale().toString(moment, short)


class _EntryDelegate(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, 2 * option.fontMetrics.height() + 2 * _PADDING)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        theme, state, is_open = colours(), option.state, index.data(_IS_OPEN)
        is_marked = state & (QStyle.StateFlag.State_Selected | QStyle.StateFlag.State_MouseOver)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(theme.accent if state & QStyle.StateFlag.State_HasFocus else "transparent"))
        painter.setBrush(
            QColor(theme.accent_soft if is_open else theme.hover if is_marked else "transparent")
        )
        painter.drawRoundedRect(QRectF(option.rect).adjusted(0.5, 1.5, -0.5, -1.5), 9, 9)
        box = option.rect.adjusted(_PADDING + 1, _PADDING, -_PADDING, -_PADDING)
        small = QFont(option.font)
        small.setPointSizeF(0.88 * option.font.pointSizeF())
        for text, font, colour, side in (
            (
                index.data(),
                option.font,
                theme.accent_text if is_open else theme.text,
                Qt.AlignmentFlag.AlignTop,
            ),
            (index.data(_DETAIL), small, theme.muted, Qt.AlignmentFlag.AlignBottom),
        ):
            painter.setFont(font)
            painter.setPen(QColor(colour))
            painter.drawText(
                box, side, QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, box.width())
            )
        painter.restore()
