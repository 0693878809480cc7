"""Non-blocking dialogs for renaming, exporting and deleting conversations."""

import re
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QStandardPaths, Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget

from voicedesk.gui.dialog import Dialog
from voicedesk.gui.widgets import STRETCH, button, label, row
from voicedesk.history.store import MAX_TITLE_CHARACTERS

_MAX_FILE_NAME_CHARACTERS = 60


class Question(Dialog):
    """A heading and a body, with Cancel and one other button."""

    def _lay_out(self, title: str, body: QWidget, action: str, on_accept: Callable[[], object]) -> None:
        self.setWindowTitle(title)
        self.cancel, confirm = button(self.tr("Cancel"), self.reject), button(action, self.accept, "primary")
        confirm.setDefault(True)
        self.accepted.connect(on_accept)
        self.arrange(title, body, row(STRETCH, self.cancel, confirm))


class RenameQuestion(Question):
    """Asks for a conversation's new title."""

    def __init__(self, parent: QWidget, title: str, rename: Callable[[str], None]) -> None:
        super().__init__(parent)
        box = QLineEdit(title, maxLength=MAX_TITLE_CHARACTERS)
        box.setAccessibleName(self.tr("Title"))
        box.setPlaceholderText(self.tr("Its first question"))
        self._lay_out(self.tr("Rename the conversation"), box, self.tr("Save"), lambda: rename(box.text()))
        box.selectAll()
        box.setFocus()


class DeleteQuestion(Question):
    """Confirms deleting one conversation, or all of them if `title` is None."""

    def __init__(self, parent: QWidget, title: str | None, delete: Callable[[], None]) -> None:
        super().__init__(parent)
        if title is None:
            heading = self.tr("Delete all conversations?")
            text = self.tr("They are erased from this computer. This cannot be undone.")
        else:
            heading = self.tr("Delete this conversation?")
            text = self.tr("“{}” is erased from this computer. This cannot be undone.").format(title)
        self._lay_out(heading, label(text), self.tr("Delete"), delete)
        self.cancel.setFocus()


class ExpiryQuestion(Question):
    """Confirms a shorter retention period, which deletes older messages at once."""

    def __init__(self, parent: QWidget, expire: Callable[[], None]) -> None:
        super().__init__(parent)
        text = self.tr("Messages that are older than that are erased now. This cannot be undone.")
        self._lay_out(self.tr("Delete older messages?"), label(text), self.tr("Delete"), expire)
        self.cancel.setFocus()


class ExportQuestion(QFileDialog):
    """Asks for the Markdown or JSON file to export to."""

    def __init__(self, parent: QWidget, title: str, export: Callable[[Path], None]) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(self.tr("Export"))
        self.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        suffixes = {self.tr("Markdown (*.md)"): "md", self.tr("JSON (*.json)"): "json"}
        self.setNameFilters(list(suffixes))
        self.setDefaultSuffix("md")
        self.filterSelected.connect(lambda chosen: self.setDefaultSuffix(suffixes[chosen]))
        self.setDirectory(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation))
        self.selectFile(
            " ".join(re.findall(r"\w+", title))[:_MAX_FILE_NAME_CHARACTERS].strip() or "voicedesk"
        )
        self.fileSelected.connect(lambda path: export(Path(path)))
