"""Asking before a download, or a removal."""

from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from voicedesk.gui.dialog import Dialog
from voicedesk.gui.models.facts import facts, list_models, list_terms, total_size
from voicedesk.gui.models.strengths import describe_strengths, describe_wait, listed
from voicedesk.gui.widgets import STRETCH, button, column, label, row
from voicedesk.install.offers import Offer
from voicedesk.models.catalogue import Model
from voicedesk.models.progress import format_size


class DownloadQuestion(Dialog):
    """Confirms a download, showing each model's size and licence."""

    def __init__(self, parent: QWidget, models: list[Model], note: str = "") -> None:
        super().__init__(parent)
        self.setWindowTitle(self.tr("Download models"))
        download = button(self.tr("Download"), self.accept, "primary")
        download.setDefault(True)
        heading = self.tr("Download {}?").format(total_size(models))
        buttons = row(STRETCH, button(self.tr("Cancel"), self.reject), download)
        body = column(list_models(models), *([label(note, "note")] if note else []))
        self.arrange(heading, body, buttons)


class BetterQuestion(Dialog):
    """Asks whether to move to better models, showing what they do, the wait, their sizes and licences."""

    def __init__(self, parent: QWidget, offer: Offer) -> None:
        super().__init__(parent)
        self.setWindowTitle(self.tr("Better models"))
        download = self.tr("Download {}").format(format_size(offer.download_bytes))
        take = button(download if offer.download_bytes else self.tr("Switch"), self.accept, "primary")
        keep = button(self.tr("Keep mine"), self.reject)
        keep.setDefault(True)
        later = self.tr(
            "Yours stay installed. To switch later, choose the profile {} in Settings, under Models."
        )
        body = column(
            *map(label, [*describe_strengths(offer), describe_wait(offer)]),
            list_models(offer.models),
            label(later.format(offer.profile.name), "note"),
            spacing=12,
        )
        heading = self.tr("Switch to {}?").format(listed([model.name for model in offer.models]))
        self.arrange(heading, body, row(STRETCH, keep, take))


class RemovalQuestion(Dialog):
    """Confirms removing a model, showing the space that it frees."""

    def __init__(self, parent: QWidget, model: Model, size_bytes: int) -> None:
        super().__init__(parent)
        self.setWindowTitle(self.tr("Remove a model"))
        keep, remove = button(self.tr("Keep"), self.reject), button(self.tr("Remove"), self.accept, "primary")
        keep.setDefault(True)
        cost = self.tr("This frees {}. To use it again, you would have to download or import it again.")
        body = column(label(cost.format(format_size(size_bytes))))
        self.arrange(self.tr("Remove {}?").format(model.name), body, row(STRETCH, keep, remove))


class TermsQuestion(Dialog):
    """Asks for consent to a model's restrictive terms.

    It may open while the user types, so no key that they might be pressing accepts it.
    """

    def __init__(self, parent: QWidget, model: Model) -> None:
        super().__init__(parent)
        self.setWindowTitle(self.tr("Before the download"))
        read = button(self.tr("Read the licence"), lambda: QDesktopServices.openUrl(model.licence_url))
        read.setToolTip(model.licence_url)
        decline = button(self.tr("Decline"), self.reject)
        accept = button(self.tr("Accept and download"), self.accept, "primary")
        for each in (read, decline, accept):
            each.setAutoDefault(False)
        instead = label(self.tr("If you decline, a profile goes on to its next model."), "note")
        body = column(
            label(facts(model), "note"), list_terms(model, ""), row(read, STRETCH), instead, spacing=12
        )
        heading = self.tr("The terms of {}").format(model.name)
        self.arrange(heading, body, row(STRETCH, decline, accept))
