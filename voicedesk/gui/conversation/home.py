"""The first place: the conversation, or the first-run page until that is answered or put off."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.app.model_events import Installing, ModelsLoaded, SetupNeeded
from voicedesk.events import Event
from voicedesk.gui.conversation.page import ConversationPage
from voicedesk.gui.widgets import column

if TYPE_CHECKING:
    from voicedesk.gui.models.setup_page import SetupPage


class Home(QWidget):
    """Shows one of the two. The first-run page is built only if it is needed."""

    def __init__(self, assistant: Assistant, conversation: ConversationPage) -> None:
        super().__init__()
        self._assistant, self._conversation = assistant, conversation
        self._setup: SetupPage | None = None
        self.needs_setup = False
        self._layout = column(conversation)
        self.setLayout(self._layout)
        conversation.setup_requested.connect(self._show_setup)

    def show_event(self, event: Event) -> None:
        self._conversation.show_event(event)
        match event:
            case SetupNeeded():
                self._set_needs_setup(True)
                self._show_setup().show_offers(event)
            case Installing() | ModelsLoaded() if self.needs_setup:
                self._end_setup()

    def show_conversation(self) -> None:
        if self._setup:
            self._setup.hide()
        self._conversation.show()

    def _show_setup(self) -> "SetupPage":
        from voicedesk.gui.models.setup_page import SetupPage

        if not self._setup:
            self._setup = SetupPage(self._assistant)
            self._setup.accepted.connect(self._leave_setup)
            self._setup.postponed.connect(self.show_conversation)
            self._layout.addWidget(self._setup)
        self._conversation.hide()
        self._setup.show()
        return self._setup

    def _leave_setup(self) -> None:
        self._conversation.set_needs_setup(False)
        self.show_conversation()

    def _end_setup(self) -> None:
        self._set_needs_setup(False)
        self.show_conversation()

    def _set_needs_setup(self, needs_setup: bool) -> None:
        self.needs_setup = needs_setup
        self._conversation.set_needs_setup(needs_setup)
