"""Non-blocking dialogs for opening a file, saving what was made of it, and discarding a transcript."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from voicedesk.gui.history.dialogs import Question
from voicedesk.gui.widgets import label


class OpenQuestion(QFileDialog):
    """Asks for a file of any kind, since recordings have too many endings to list."""

    def __init__(self, parent: QWidget, open_file: Callable[[Path], object]) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(self.tr("Open a recording, a video or a text"))
        self.setFileMode(QFileDialog.FileMode.ExistingFile)
        self.fileSelected.connect(lambda path: open_file(Path(path)))


class SaveQuestion(QFileDialog):
    """Asks where to save, starting beside the `source`. `formats` has each suffix's name.

    `save` gets the path, and the suffixes with the chosen one first. The dialog has no default suffix: some
    systems add that after asking whether to replace a file, and so ask about the wrong name.
    """

    def __init__(
        self,
        parent: QWidget,
        source: Path,
        formats: Mapping[str, str],
        save: Callable[[Path, list[str]], object],
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(self.tr("Save"))
        self.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        suffixes = {f"{name} (*{suffix})": suffix for suffix, name in formats.items()}
        self.setNameFilters(list(suffixes))
        self.setDirectory(str(source.parent))
        self.selectFile(source.stem + next(iter(formats)))

        def accept(path: str) -> None:
            chosen = suffixes.get(self.selectedNameFilter())
            save(Path(path), sorted(formats, key=lambda suffix: suffix != chosen))

        self.fileSelected.connect(accept)


class DiscardQuestion(Question):
    """Confirms leaving unfinished audio, or a transcript that has been neither saved nor copied."""

    def __init__(self, parent: QWidget, discard: Callable[[], object], *, is_audio: bool) -> None:
        super().__init__(parent)
        title = self.tr("Discard the unfinished audio?") if is_audio else self.tr("Discard the transcript?")
        text = self.tr("It has not been saved. The file that you opened stays as it is.")
        self._lay_out(title, label(text), self.tr("Discard"), discard)
        self.cancel.setFocus()
