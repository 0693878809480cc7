"""One timer, item, note or fact, and its editor."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtWidgets import QLineEdit, QWidget

from voicedesk.errors import VoicedeskError
from voicedesk.gui.icons import IconButton
from voicedesk.gui.widgets import STRETCH, button, column, frame, label, row
from voicedesk.skills.schedule import left_s, title
from voicedesk.skills.skill import World
from voicedesk.skills.slots.durations import read_duration, say_duration
from voicedesk.skills.slots.moments import Moment, read_moment, say_moment
from voicedesk.skills.store import MAX_CHARACTERS, Entry
from voicedesk.skills.understanding.words import plain

Change = Callable[[Callable[[], object]], bool]
"""Makes a change to the store, and returns whether it succeeded."""

_MAX_SHOWN_CHARACTERS, _MAX_NAME_CHARACTERS = 600, 60


class EntryRow(QWidget):
    """One stored entry, with buttons to edit it in place and to delete it."""

    def __init__(
        self, entry: Entry, world: World, change: Change, delete: Callable[[Entry, str], None]
    ) -> None:
        super().__init__()
        self._entry, self._world, self._change = entry, world, change
        self._text, self._detail = label(), label(look="note")
        self._edit, self._delete = IconButton("pencil", self.tr("Edit")), IconButton("bin", self.tr("Delete"))
        self._edit.clicked.connect(self._open_editor)
        self._delete.clicked.connect(lambda: delete(self._entry, self._name))
        shown = row(column(self._text, self._detail, spacing=0), self._edit, self._delete, spacing=0)
        shown.setStretch(0, 1)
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
        self._time_edit.setVisible(entry.due is not None)
        self._editor.hide()

    def show_entry(self, entry: Entry) -> None:
        self._entry = entry
        text = title(entry)[0].upper() + title(entry)[1:] if entry.due else entry.text
        self._text.setText(text[:_MAX_SHOWN_CHARACTERS] + "…" * (len(text) > _MAX_SHOWN_CHARACTERS))
        self._detail.setText(self._details())
        self._detail.setVisible(bool(self._detail.text()))
        self._edit.setAccessibleName(self.tr("Edit {}").format(self._name))
        self._delete.setAccessibleName(self.tr("Delete {}").format(self._name))

    @property
    def _name(self) -> str:
        return self._text.text()[:_MAX_NAME_CHARACTERS]

    def _details(self) -> str:
        entry = self._entry
        if not entry.due:
            return self.tr("On the {} list").format(entry.list) if entry.list else ""
        if entry.kind == "timer":
            wording = self.tr("Paused, with {} left") if entry.paused_at else self.tr("{} left")
            return wording.format(say_duration(max(0, left_s(entry, self._world.now()))))
        return say_moment(entry.due, self._world.now(), entry.recurrence)

    def _open_editor(self) -> None:
        self._text_edit.setText(self._entry.text)
        self._time_edit.clear()
        self._editor.show()
        self._text_edit.setFocus()
        self._summary.hide()

    def _close_editor(self) -> None:
        self._summary.show()
        self._edit.setFocus()
        self._editor.hide()

    def _save(self) -> None:
        if self._change(lambda: self._world.store.update(self._edited())):
            self._close_editor()

    def _edited(self) -> Entry:
        """Returns the entry as edited.

        Raises `VoicedeskError` if it is empty or its time is not in the future.
        """
        entry, now = replace(self._entry, text=self._text_edit.text().strip()), self._world.now()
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
