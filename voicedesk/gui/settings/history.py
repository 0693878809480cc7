"""Whether conversations are kept, and for how long."""

from functools import partial

from PySide6.QtWidgets import QCheckBox

from voicedesk.app.assistant import Assistant
from voicedesk.gui.history.dialogs import DeleteQuestion, ExpiryQuestion, ExportQuestion
from voicedesk.gui.settings.section import Chooser, Section
from voicedesk.gui.widgets import STRETCH, button, column, label, row


class HistorySection(Section):
    """The "History" card: saving, retention, export and deletion."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__(assistant, self.tr("History"))
        keep = QCheckBox(self.tr("Save conversations"))
        keep.setChecked(self.settings.keep_history)
        keep.setAccessibleName(keep.text())
        keep.toggled.connect(lambda on: self.save(keep_history=on))
        note = self.tr(
            "Their text stays on this computer, and no sound is kept. Turning this off deletes nothing."
        )
        self._fields.addLayout(column(keep, label(note, "note"), spacing=6))
        self._retention = Chooser()
        self._retention.chosen.connect(lambda days: self._choose_retention(int(days)))
        self._show_retention()
        self.add_field(self.tr("Delete messages"), self._retention)
        export, delete = (
            button(self.tr("Export all…"), self._export),
            button(self.tr("Delete all…"), self._delete),
        )
        self._fields.addLayout(row(export, delete, STRETCH))

    def _show_retention(self) -> None:
        days = self.settings.history_days
        names = {
            0: self.tr("Never"),
            1: self.tr("After a day"),
            7: self.tr("After a week"),
            30: self.tr("After 30 days"),
            365: self.tr("After a year"),
        }
        names.setdefault(days, self.tr("After {} days").format(days))
        self._retention.set_items(((name, str(each)) for each, name in sorted(names.items())), str(days))

    def _choose_retention(self, days: int) -> None:
        """Saves the retention period.

        It asks first if that is shorter, since an arrow key is enough to choose.
        """
        before = self.settings.history_days
        if days == 0 or 0 < before <= days:
            self.save(history_days=days)
        else:
            question = ExpiryQuestion(self, lambda: self.save(history_days=days))
            question.rejected.connect(self._show_retention)
            question.open()

    def _export(self) -> None:
        ExportQuestion(self, self.tr("Conversations"), partial(self._assistant.history.export, None)).open()

    def _delete(self) -> None:
        DeleteQuestion(self, None, partial(self._assistant.history.delete, None)).open()
