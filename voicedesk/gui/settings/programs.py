"""Settings for remote models, their API keys, and MCP servers."""

from collections.abc import Callable
from functools import partial
from threading import Thread

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices, QShowEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.app.model_events import ModelsLoaded
from voicedesk.cancel import CancelToken
from voicedesk.config.addresses import Address, is_address, parse_address
from voicedesk.config.api_keys import store_key
from voicedesk.config.secrets import delete_secret
from voicedesk.errors import VoicedeskError, explain
from voicedesk.events import Event
from voicedesk.gui.models.choosing import choose_models
from voicedesk.gui.settings.section import Chooser, Section
from voicedesk.gui.settings.server_finder import ServerFinder
from voicedesk.gui.widgets import STRETCH, announce, button, column, frame, label, restyle, row
from voicedesk.models.catalogue import Role
from voicedesk.tools.mcp_config import create_mcp_config
from voicedesk.tools.registry import ServerStatus, ToolServersListed


class ProgramsSection(Section):
    """The "Other programs" card."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__(assistant, self.tr("Other programs"))
        about = self.tr(
            "A model can run in any server with OpenAI’s API, such as Ollama, llama.cpp or another "
            "voicedesk. Put the model’s name after #. Nothing is sent until you have finished asking."
        )
        self._fields.addWidget(label(about, "note"))
        rows: dict[Role, tuple[str, str]] = {
            "asr": (self.tr("Speech recogniser"), "http://desktop.local:8765"),
            "llm": (self.tr("Chat model"), "http://localhost:11434#qwen3"),
            "tts": (self.tr("Voice"), "http://desktop.local:8765"),
        }
        self._rows = {role: _AddressRow(role, *rows[role], partial(self._choose, role)) for role in rows}
        finder = ServerFinder()
        finder.picked.connect(self._rows["llm"].use)
        for each in (finder, *self._rows.values()):
            self._fields.addWidget(each)
        skills = Chooser()
        offers = [
            (self.tr("Those near the request, for a local model"), "auto"),
            (self.tr("All, with every request"), "always"),
            (self.tr("Never"), "never"),
        ]
        skills.set_items(offers, self.settings.skill_tools)
        skills.chosen.connect(lambda when: self.save(skill_tools=when))
        self.add_field(self.tr("Offer the skills as tools"), skills)
        self._servers = label(look="muted")
        edit = button(
            self.tr("Edit the list"), self._edit_mcp_config, name=self.tr("Edit the list of MCP servers")
        )
        reload = button(
            self.tr("Reload"), lambda: assistant.tools.connect(), name=self.tr("Reload the MCP servers")
        )
        needs = self.tr("They need a chat model that calls tools. You are asked before any change.")
        heading = label(self.tr("Tools from MCP servers"))
        self._fields.addLayout(
            column(heading, label(needs, "note"), self._servers, row(edit, reload, STRETCH), spacing=6)
        )
        self._show_servers([])

    def show_event(self, event: Event) -> None:
        if isinstance(event, ToolServersListed):
            self._show_servers(list(event.servers))
        elif isinstance(event, ModelsLoaded):
            self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        for role, each in self._rows.items():
            chosen = getattr(self._assistant.choice, role)
            each.show_chosen(chosen if is_address(chosen) else "")

    def _choose(self, role: Role, address: str) -> None:
        def apply(changes: dict[str, str]) -> None:
            self.save(**changes)
            self._refresh()

        try:
            choose_models(self, self._assistant, {role: address}, apply)
        except VoicedeskError as error:
            self.show_problem(str(error))

    def _edit_mcp_config(self) -> None:
        try:
            path = create_mcp_config()
        except VoicedeskError as error:
            self.show_problem(str(error))
            return
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(path)):
            self.show_problem(self.tr("Open {} in a text editor, and then press Reload.").format(path))

    def _show_servers(self, servers: list[ServerStatus]) -> None:
        def line(server: ServerStatus) -> str:
            if server.is_starting:
                return self.tr("{}: starting").format(server.name)
            running = self.tr("{name}: running. Tools: {count}")
            return server.problem or running.format(name=server.name, count=len(server.actions))

        self._servers.setText("\n".join(map(line, servers)) or self.tr("None are listed."))


class _AddressRow(QWidget):
    """The address and API key of one role's server. An address is used only once the server has answered."""

    _done = Signal(str, str, bool)

    def __init__(self, role: Role, name: str, example: str, choose: Callable[[str], None]) -> None:
        super().__init__()
        self._role, self._choose, self._chosen = role, choose, ""
        self._address = QLineEdit(placeholderText=example, maxLength=500)
        self._address.setAccessibleName(self.tr("{}: address").format(name))
        self._key = QLineEdit(
            placeholderText=self.tr("Key, if it needs one"), echoMode=QLineEdit.EchoMode.Password
        )
        self._key.setAccessibleName(self.tr("{}: key").format(name))
        self._use = button(
            self.tr("Use"), self._check_and_use, name=self.tr("{}: use the address").format(name)
        )
        self._stop = button(
            self.tr("Stop"), lambda: choose(""), name=self.tr("{}: stop using it").format(name)
        )
        forget = button(
            self.tr("Forget key"), self._forget_key, "quiet", name=self.tr("{}: forget the key").format(name)
        )
        self._key_row = frame(row(self._key, forget))
        self._note = label(look="note")
        self.setLayout(
            column(
                label(name), row(self._address, self._use, self._stop), self._key_row, self._note, spacing=6
            )
        )
        for each in (self._key_row, self._note, self._stop):
            each.hide()
        self._address.textChanged.connect(lambda text: self._key_row.setVisible(bool(text)))
        self._address.returnPressed.connect(self._use.click)
        self._key.returnPressed.connect(self._use.click)
        self._done.connect(self._finish)

    def show_chosen(self, address: str) -> None:
        if address != self._chosen:
            self._chosen = address
            self._address.setText(address)
            self._stop.setVisible(bool(address))
            self._show_status(self.tr("In use.") if address else "")

    def use(self, address: str) -> None:
        """Fills in the address and uses it. A key that was typed for another address is not sent to it."""
        self._address.setText(address)
        self._key.clear()
        self._check_and_use()

    def _check_and_use(self) -> None:
        key, answers = self._key.text(), self.tr("It answers.")

        def work(address: Address) -> str:
            from voicedesk.engines.remote.server import Server  # the network library is slow to load
            from voicedesk.runtime.event_loop import result_of

            if key:
                store_key(key, address)
            result_of(Server(address, self._role).check(), CancelToken())
            return answers

        self._in_background(work, then_use=True)

    def _forget_key(self) -> None:
        deleted, absent = self.tr("The key is deleted."), self.tr("No key was stored.")
        self._in_background(
            lambda address: deleted if delete_secret(address.origin) else absent, then_use=False
        )

    def _in_background(self, work: Callable[[Address], str], *, then_use: bool) -> None:
        """Runs `work` on a thread and shows its result, since the server and the keyring may both block."""
        text = self._address.text().strip()

        def run() -> None:
            try:
                self._done.emit(work(parse_address(text)), text if then_use else "", False)
            except Exception as error:
                self._done.emit(explain(error), "", True)

        self._use.setEnabled(False)
        self._show_status(self.tr("Checking…"))
        Thread(target=run, name="address", daemon=True).start()

    def _finish(self, message: str, address: str, failed: bool) -> None:
        self._use.setEnabled(True)
        self._show_status(message, failed=failed)
        announce(self, message)
        if not failed:
            self._key.clear()
        if address and address != self._chosen:
            self._choose(address)

    def _show_status(self, text: str, *, failed: bool = False) -> None:
        self._note.setText(text)
        self._note.setVisible(bool(text))
        restyle(self._note, "look", "problem" if failed else "note")
