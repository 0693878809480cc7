"""The header's line on what leaves this machine, and for where."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from voicedesk.app.model_events import ModelsLoaded
from voicedesk.config.addresses import parse_address
from voicedesk.events import Event
from voicedesk.gui.widgets import announce
from voicedesk.tools.registry import ToolServersListed


class OutboundNote(QLabel):
    """A badge that names each remote model and MCP server in use.

    It appears before anything is sent to them.
    """

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setProperty("look", "badge")
        self.setMinimumWidth(1)
        self._models: list[tuple[str, str]] = []
        self._tools: list[tuple[str, str]] = []
        self.hide()

    def show_event(self, event: Event) -> None:
        if isinstance(event, ModelsLoaded):
            names = {
                "asr": self.tr("your speech"),
                "llm": self.tr("the conversation"),
                "tts": self.tr("replies"),
            }
            addresses = {
                role: parse_address(model.id) for role, model in event.models.items() if model.is_remote
            }
            self._models = [
                (names[role], to.server) for role, to in addresses.items() if not to.is_this_machine
            ]
        elif isinstance(event, ToolServersListed):
            self._tools = [
                (self.tr("tool calls"), each.elsewhere) for each in event.servers if each.elsewhere
            ]
        else:
            return
        self._refresh()

    def _refresh(self) -> None:
        pairs = dict.fromkeys([*self._models, *self._tools])
        routes = ", ".join(
            self.tr("{what} to {where}").format(what=what, where=where) for what, where in pairs
        )
        text = self.tr("Leaves this machine: {}").format(routes) if routes else ""
        if text and text != self.text():
            announce(self, text)
        self.setText(text)
        self.setVisible(bool(text))
