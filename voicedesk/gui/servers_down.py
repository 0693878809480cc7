"""The header's line on other programs' servers that do not answer."""

from PySide6.QtWidgets import QFrame

from voicedesk.app.assistant import Assistant
from voicedesk.app.server_watch import ServersDown
from voicedesk.desktop.executable import localise_commands
from voicedesk.events import Event
from voicedesk.gui.widgets import announce, button, label, row
from voicedesk.tools.registry import ToolServersListed


class ServersDownNote(QFrame):
    """Names each model's server and MCP server that is down, with Retry."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._assistant = assistant
        self._models: tuple[str, ...] = ()
        self._tools: list[str] = []
        self._text = label(look="problem")
        self._retry = button(self.tr("Retry"), self._try_again, "small")
        layout = row(self._text, self._retry)
        layout.setStretch(0, 1)
        layout.setContentsMargins(10, 4, 6, 4)
        self.setLayout(layout)
        self.setProperty("look", "error")
        self.hide()

    def show_event(self, event: Event) -> None:
        match event:
            case ServersDown(problems):
                self._models = problems
            case ToolServersListed(servers):
                self._tools = [each.name for each in servers if each.problem]
            case _:
                return
        tools = self.tr("These tool servers are not running: {}.").format(", ".join(self._tools))
        text = localise_commands(" ".join([*self._models, *[tools] * bool(self._tools)]))
        if text and text != self._text.text():
            announce(self, text)
        self._text.setText(text)
        self._retry.setAccessibleDescription(text)
        self.setVisible(bool(text))

    def _try_again(self) -> None:
        self._text.setText(self.tr("Trying again…"))
        if self._models:
            self._assistant.servers.retry()
        if self._tools:
            self._assistant.tools.connect()
