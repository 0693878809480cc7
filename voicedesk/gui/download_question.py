"""Asking before a download."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from voicedesk.gui.model_facts import list_models, total_size
from voicedesk.gui.widgets import STRETCH, button, column, label, row
from voicedesk.models.catalogue import Model

_QUESTION_WIDTH = 520


class DownloadQuestion(QDialog):
    def __init__(self, parent: QWidget, models: list[Model]) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(self.tr("Download models"))
        download = button(self.tr("Download"), self.accept, "primary")
        download.setDefault(True)
        layout = column(
            label(self.tr("Download {}?").format(total_size(models)), "heading"),
            list_models(models),
            row(STRETCH, button(self.tr("Cancel"), self.reject), download),
            spacing=16,
        )
        layout.setContentsMargins(22, 20, 22, 20)
        self.setLayout(layout)
        self.resize(_QUESTION_WIDTH, layout.totalHeightForWidth(_QUESTION_WIDTH))
