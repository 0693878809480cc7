"""The note under a reply that was shown and not spoken."""

from collections.abc import Callable

from PySide6.QtCore import QLocale
from PySide6.QtWidgets import QFrame

from voicedesk.conversation.events import ConversationReset, Heard, Phase, PhaseChanged
from voicedesk.events import Event
from voicedesk.gui.icons import Icon
from voicedesk.gui.models.download_question import DownloadQuestion
from voicedesk.gui.widgets import announce, button, label, row
from voicedesk.models.catalogue import Model
from voicedesk.voices.router import Unspoken


class VoiceNote(QFrame):
    """Says why a reply was not spoken, and offers a voice to download. It stays until the next turn."""

    def __init__(self, install: Callable[[Model], object]) -> None:
        super().__init__()
        self._install = install
        self._shown: Unspoken | None = None
        self._text = label()
        self._download = button(self.tr("Get a voice…"), self._ask, name=self.tr("Download a voice"))
        self.setProperty("look", "notice")
        layout = row(Icon("information", 20), self._text, self._download, spacing=10)
        layout.setStretchFactor(self._text, 1)
        layout.setContentsMargins(14, 8, 8, 8)
        self.setLayout(layout)
        self.hide()

    def show_event(self, event: Event) -> None:
        match event:
            case Unspoken() if event != self._shown:
                self._shown = event
                self._text.setText(self._describe(event))
                self._download.setVisible(event.offer is not None)
                self.show()
                announce(self, self._text.text())
            case Heard(final=True) | PhaseChanged(Phase.LISTENING) | ConversationReset():
                self._dismiss()

    def _describe(self, unspoken: Unspoken) -> str:
        if not unspoken.language:
            return self.tr("Words in another script are shown and not spoken: this voice cannot say them.")
        language = QLocale.codeToLanguage(unspoken.language)
        is_known = language != QLocale.Language.AnyLanguage
        name = QLocale.languageToString(language) if is_known else unspoken.language
        return self.tr("This reply is shown and not spoken: no installed voice speaks {}.").format(name)

    def _ask(self) -> None:
        if self._shown and (model := self._shown.offer):
            question = DownloadQuestion(self.window(), [model])
            question.accepted.connect(lambda: self._install(model))
            question.accepted.connect(self._dismiss)
            question.open()

    def _dismiss(self) -> None:
        self._shown = None
        self.hide()
