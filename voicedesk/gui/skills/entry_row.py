"""One timer, item, note or fact, and its editor."""

from dataclasses import replace
from functools import partial

from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget
from shiboken6 import isValid

from voicedesk.errors import VoicedeskError
from voicedesk.gui.icons import IconButton
from voicedesk.gui.skills.status_bar import StatusBar
from voicedesk.gui.widgets import STRETCH, button, column, frame, label, restyle, row, show_checked
from voicedesk.skills.schedule import left_s, title
from voicedesk.skills.skill import World
from voicedesk.skills.slots.durations import read_duration, say_duration
from voicedesk.skills.slots.moments import Moment, read_moment, say_moment
from voicedesk.skills.store import MAX_CHARACTERS, Entry
from voicedesk.skills.understanding.words import plain

_MAX_SHOWN_CHARACTERS, _MAX_NAME_CHARACTERS = 600, 60


class EntryRow(QWidget):
    """One stored entry, with buttons to edit it in place and to delete it. A list's item has a tick box."""

    def __init__(self, entry: Entry, world: World, status: StatusBar) -> None:
        super().__init__()
        self.entry, self._world, self._status = entry, world, status
        self._text, self._detail = label(), label(look="note")
        self._edit, self._delete = IconButton("pencil", self.tr("Edit")), IconButton("bin", self.tr("Delete"))
        self._edit.clicked.connect(self._open_editor)
        self._delete.clicked.connect(lambda: status.delete(self.entry, self._name))
        self._tick = QCheckBox()
        self._tick.toggled.connect(self._tick_or_untick)
        self._unsaved_ticks = 0
        self.is_ticked = False
        """Whether the row must stay although its entry may not be in the store."""
        texts = column(self._text, self._detail, spacing=0)
        shown = row(self._tick, texts, self._edit, self._delete, spacing=0)
        shown.setStretch(1, 1)
        self._summary = frame(shown)

        self._text_edit = QLineEdit(
            maxLength=MAX_CHARACTERS, placeholderText=self.tr("Name") * bool(entry.due)
        )
        self._text_edit.setAccessibleName(self.tr("Text"))
        self._time_edit = QLineEdit(
            maxLength=100, placeholderText=self.tr("A new time, such as “tomorrow at 7”")
        )
        self._time_edit.setAccessibleName(self.tr("New time"))
        for field in (self._text_edit, self._time_edit):
            field.returnPressed.connect(self._save)
        buttons = row(
            STRETCH,
            button(self.tr("Cancel"), self._close_editor, "quiet"),
            button(self.tr("Save"), self._save),
        )
        self._editor = frame(column(self._text_edit, self._time_edit, buttons, spacing=6))
        self.setLayout(column(self._summary, self._editor))
        self._tick.setVisible(entry.kind == "item")
        self._time_edit.setVisible(entry.due is not None)
        self._editor.hide()

    def show_entry(self, entry: Entry) -> None:
        self.entry = entry
        text = title(entry)[0].upper() + title(entry)[1:] if entry.due else entry.text
        self._text.setText(text[:_MAX_SHOWN_CHARACTERS] + "…" * (len(text) > _MAX_SHOWN_CHARACTERS))
        self._detail.setText(self._details())
        self._detail.setVisible(bool(self._detail.text()))
        self._tick.setAccessibleName(self._name)
        self._edit.setAccessibleName(self.tr("Edit {}").format(self._name))
        self._delete.setAccessibleName(self.tr("Delete {}").format(self._name))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._tick.isVisible() and self._text.underMouse():
            self._tick.click()

    def _tick_or_untick(self, is_ticked: bool) -> None:
        def settle(as_ticked: bool) -> None:
            self._unsaved_ticks -= 1
            if isValid(self) and not self._unsaved_ticks:  # the page may have been left meanwhile
                self.is_ticked = as_ticked
                self._show_ticked(as_ticked)

        self._unsaved_ticks += 1
        self.is_ticked = True
        self._show_ticked(is_ticked)
        removal = self._world.store.removing(self.entry)
        change = removal if is_ticked else removal.inverse
        self._status.change(change, lambda: settle(is_ticked), lambda: settle(not is_ticked))

    def _show_ticked(self, is_ticked: bool) -> None:
        show_checked(self._tick, is_ticked)
        restyle(self._text, "look", "ticked" if is_ticked else "")
        self._edit.setEnabled(not is_ticked)
        self._delete.setEnabled(not is_ticked)

    @property
    def _name(self) -> str:
        return self._text.text()[:_MAX_NAME_CHARACTERS]

    def _details(self) -> str:
        entry = self.entry
        if not entry.due:
            return ""
        if entry.kind == "timer":
            wording = self.tr("Paused, with {} left") if entry.paused_at else self.tr("{} left")
            return wording.format(say_duration(max(0, left_s(entry, self._world.now()))))
        return say_moment(entry.due, self._world.now(), entry.recurrence)

    def _open_editor(self) -> None:
        self._text_edit.setText(self.entry.text)
        self._time_edit.clear()
        self._editor.show()
        self._text_edit.setFocus()
        self._summary.hide()

    def _close_editor(self) -> None:
        self._summary.show()
        self._edit.setFocus()
        self._editor.hide()

    def _save(self) -> None:
        try:
            change = partial(self._world.store.update, self._edited())
        except VoicedeskError as error:
            self._status.show_text(str(error), is_problem=True)
        else:
            self._status.change(change, lambda: self._close_editor() if isValid(self) else None)

    def _edited(self) -> Entry:
        """Returns the entry as edited.

        Raises `VoicedeskError` if it is empty or its time is not in the future.
        """
        entry, now = replace(self.entry, text=self._text_edit.text().strip()), self._world.now()
        if not (entry.text or entry.due):
            raise VoicedeskError(self.tr("It cannot be empty. Type something, or cancel and delete it."))
        if not (typed := plain(self._time_edit.text())):
            return entry
        length_s = read_duration(typed)
        when = read_moment(f"in {typed}" if length_s else typed, now.date()) or Moment(delay_s=0)
        if entry.kind != "timer" and not (when.day or when.delay_s is not None):
            when = replace(when, recurrence=when.recurrence or entry.recurrence)
        entry = when.schedule(replace(entry, paused_at=None), now, waking=entry.kind == "alarm")
        if left_s(entry, now) < 1:
            raise VoicedeskError(self.tr("That is no time to come. Try “in 10 minutes” or “Friday at 7 pm”."))
        return replace(entry, length_s=round(left_s(entry, now))) if entry.kind == "timer" else entry
