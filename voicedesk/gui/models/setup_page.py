"""First run: choosing the models, or agreeing to download those already chosen."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent, QShowEvent
from PySide6.QtWidgets import QButtonGroup, QFrame, QLayout, QRadioButton, QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.app.model_events import SetupNeeded
from voicedesk.desktop.executable import localise_commands
from voicedesk.gui.models.facts import describe_figures, facts, list_models, list_terms, total_size
from voicedesk.gui.models.strengths import describe_strengths, describe_wait, listed
from voicedesk.gui.widgets import (
    STRETCH,
    Details,
    ScrollingPage,
    button,
    card,
    centred_column,
    column,
    frame,
    label,
    restyle,
    row,
)
from voicedesk.install.offers import Offer
from voicedesk.models.progress import format_size


class SetupPage(QWidget):
    """Offers the profiles, or lists the missing models, with one button that starts the download."""

    accepted = Signal()
    postponed = Signal()

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._assistant = assistant
        self._profile_id = ""
        self._body = ScrollingPage()
        self._accept = button(self.tr("Download and start"), self._start, "primary")
        self._accept.setAutoDefault(True)  # so that Enter presses it
        later = button(self.tr("Not now"), self.postponed.emit, "quiet")
        later.setToolTip(self.tr("Typed requests for timers, lists and sums need no download."))
        offline_note = label(self.tr("After that, it needs no network."), "note", centred=True)
        footer = column(row(STRETCH, self._accept, later, STRETCH), offline_note, spacing=4)
        self.setLayout(column(self._body, centred_column(footer, top=8, bottom=8), spacing=0))

    def showEvent(self, event: QShowEvent) -> None:
        self._accept.setFocus()

    def show_offers(self, event: SetupNeeded) -> None:
        self._profile_id = ""
        if event.offers:
            title = self.tr("Welcome to voicedesk")
            lead = self.tr("It listens, thinks and speaks on this computer. Choose the models to do it with.")
            choices = self._offer_profiles(event.offers)
        else:
            title = self.tr("One download to go")
            lead = self.tr("The models that you chose come to {}.").format(total_size(event.missing))
            choices = column(card(list_models(event.missing)))
        heading = column(label(title, "title", centred=True), label(lead, "muted", centred=True))
        self._body.fill(column(STRETCH, heading, choices, STRETCH, spacing=16))
        if self.isVisible():
            self._accept.setFocus()

    def _offer_profiles(self, offers: list[Offer]) -> QLayout:
        cards = column(spacing=12)
        group = QButtonGroup(cards)
        if any(offer.disturbed for offer in offers):
            cards.addLayout(self._offer_to_measure_again())
        for offer in sorted(offers, key=lambda offer: not offer.preselected):  # so that it needs no scrolling
            offered = _OfferCard(offer)
            offered.chosen.connect(self._choose)
            group.addButton(offered.radio)
            offered.radio.setChecked(len(group.buttons()) == 1)
            cards.addWidget(offered)
        common = self.tr(
            "Timers, notes and dictation work with all of them. Any chat model can make things up."
        )
        cards.addWidget(label(common, "note", centred=True))
        return cards

    def _offer_to_measure_again(self) -> QLayout:
        doubt = self.tr("Other programs were busy, so this computer may manage more than is shown.")
        again = button(self.tr("Measure again"), lambda: self._assistant.start(download=False))
        layout = row(label(doubt, "note"), again)
        layout.setStretch(0, 1)
        return layout

    def _choose(self, profile_id: str) -> None:
        self._profile_id = profile_id

    def _start(self) -> None:
        if self._profile_id:
            self._assistant.choose_profile(self._profile_id)
        else:
            self._assistant.start(download=True)
        self.accepted.emit()


class _OfferCard(QFrame):
    chosen = Signal(str)

    def __init__(self, offer: Offer) -> None:
        super().__init__()
        self._offer = offer
        self.setProperty("look", "card")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        size = format_size(offer.download_bytes) if offer.download_bytes else self.tr("On disk")
        self.radio = QRadioButton(offer.profile.name)
        self.radio.toggled.connect(self._show_chosen)
        top = row(self.radio, STRETCH, label(size, "heading", wrap=False))
        badges = row(STRETCH)
        accessible_name = [offer.profile.name, size]
        if offer.recommended:
            badges.insertWidget(0, label(self.tr("Recommended"), "badge", wrap=False))
            accessible_name.append(self.tr("Recommended"))
        self.radio.setAccessibleName(", ".join(accessible_name))
        description = f"{offer.profile.description} {describe_wait(offer)}"
        strengths = describe_strengths(offer)
        models = column(spacing=3)
        self._details: list[QWidget] = []
        if offer.stand_ins:
            early = self.tr("You can talk after the first {size}, with {names}, while the rest arrives.")
            early = (
                early if offer.first_bytes else self.tr("You can talk with {names} while the rest arrives.")
            )
            names = listed([model.name for model in offer.stand_ins])
            self._add_detail(
                models, label(early.format(size=format_size(offer.first_bytes), names=names), "note")
            )
        details = [description, *strengths, *(f"{model.name}, {facts(model)}." for model in offer.models)]
        self.radio.setAccessibleDescription(" ".join(details))
        for model in offer.models:
            models.addWidget(label(f"{model.name} · {facts(model)}", "note"))
            if model.terms or model.attribution:
                self._add_detail(models, frame(list_terms(model), margins=(12, 0, 0, 6)))
        passed = self.tr("Not {name} here: {reason}")
        figures = [f"{model.name} · {text}" for model in offer.models if (text := describe_figures(model))]
        figures += [passed.format(name=step.passed.name, reason=step.reason) for step in offer.steps]
        if figures:
            lines = column(*(label(localise_commands(line), "note") for line in figures), spacing=3)
            name = self.tr("Details of {}").format(offer.profile.name)
            self._add_detail(models, Details(self.tr("Details"), lines, name=name))
        body = column(badges, label(description), column(*map(label, strengths), spacing=3), models)
        body.setContentsMargins(28, 0, 0, 0)
        layout = column(top, body)
        layout.setContentsMargins(16, 16, 16, 16)
        self.setLayout(layout)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.radio.click()

    def _add_detail(self, layout: QLayout, widget: QWidget) -> None:
        """Adds a widget that is shown only while this card is selected."""
        layout.addWidget(widget)
        widget.hide()
        self._details.append(widget)

    def _show_chosen(self, is_chosen: bool) -> None:
        for widget in self._details:
            widget.setVisible(is_chosen)
        restyle(self, "chosen", is_chosen)
        if is_chosen:
            self.chosen.emit(self._offer.profile.id)
