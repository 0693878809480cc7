"""The Models page's cards for the models folder and the Hugging Face token."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.app.model_events import ModelsListed
from voicedesk.gui.widgets import STRETCH, button, card, column, label, row
from voicedesk.models.progress import format_size


class FolderCard(QWidget):
    """Shows the models folder and its free space, with buttons to import a model and move the folder."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._assistant = assistant
        self._folder, self._sizes = label(), label(look="note")
        self._folder.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        importing = button(
            self.tr("Import a folder…"), self._import, name=self.tr("Import a model from a folder")
        )
        gguf = button(self.tr("Import GGUF…"), self._import_gguf, name=self.tr("Import a GGUF file"))
        moving = button(self.tr("Move…"), self._move, name=self.tr("Move the models to another folder"))
        where = column(self._folder, self._sizes, spacing=2)
        buttons = column(row(importing, STRETCH), row(gguf, moving, STRETCH))
        self.setLayout(column(label(self.tr("Where they are kept"), "heading"), card(column(where, buttons))))

    def show_listing(self, listing: ModelsListed) -> None:
        used = format_size(sum(each.disk_bytes for each in listing.statuses))
        self._folder.setText(str(listing.folder))
        self._sizes.setText(self.tr("{} used · {} free").format(used, format_size(listing.free_bytes)))

    def _import(self) -> None:
        self._pick(self.tr("The folder that holds the model"), self._assistant.model_tasks.import_folder)

    def _import_gguf(self) -> None:
        title, start = self.tr("The GGUF file of a chat model"), self._assistant.model_tasks.import_folder
        self._pick(title, start, self.tr("GGUF files (*.gguf sha256-*);;All files (*)"))

    def _move(self) -> None:
        self._pick(self.tr("The folder to keep the models in"), self._assistant.model_tasks.move_to)

    def _pick(self, title: str, on_picked: Callable[[Path], None], files: str = "") -> None:
        """Asks for a file that matches the filter `files`, or without one for a folder."""
        mode = QFileDialog.FileMode.ExistingFile if files else QFileDialog.FileMode.Directory
        dialog = QFileDialog(self, title, str(Path.home()), files, fileMode=mode)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.fileSelected.connect(lambda chosen: on_picked(Path(chosen)))
        dialog.open()


class TokenCard(QWidget):
    """Saves or deletes the Hugging Face token."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._assistant = assistant
        title = self.tr("Hugging Face token")
        self._token = QLineEdit(echoMode=QLineEdit.EchoMode.Password, placeholderText="hf_…")
        self._token.setAccessibleName(title)
        self._token.returnPressed.connect(self._save)
        save = button(self.tr("Save"), self._save, name=self.tr("Save the token"))
        forget = button(
            self.tr("Forget"), lambda: assistant.model_tasks.forget_token(), name=self.tr("Forget the token")
        )
        note = self.tr(
            "Only gated models need one. It is kept in the system’s keyring, and sent only to the hub."
        )
        self.setLayout(
            column(label(title, "heading"), card(column(row(self._token, save, forget), label(note, "note"))))
        )

    def _save(self) -> None:
        self._assistant.model_tasks.save_token(self._token.text())
        self._token.clear()
