"""The button that looks for a chat server on this machine, and the list of the models that it finds."""

from http import HTTPStatus
from threading import Thread
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from voicedesk.cancel import CancelToken
from voicedesk.errors import explain
from voicedesk.gui.settings.section import Chooser
from voicedesk.gui.widgets import STRETCH, announce, button, column, frame, label, row

if TYPE_CHECKING:
    from voicedesk.engines.remote.discovery import FoundServer


class ServerFinder(QWidget):
    """Looks only when it is clicked, and emits `picked` with the address of the model that the user picks."""

    picked = Signal(str)
    _found = Signal(list)
    _failed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._find = button(self.tr("Find Ollama, LM Studio or llama.cpp"), self._search)
        self._models = Chooser()
        self._models.setAccessibleName(self.tr("Chat models found"))
        use = button(
            self.tr("Use"),
            lambda: self.picked.emit(self._models.currentData()),
            name=self.tr("Use the chat model that was found"),
        )
        choice = row(self._models, use)
        choice.setStretch(0, 1)
        self._choice, self._note = frame(choice), label(look="note")
        self.setLayout(column(row(self._find, STRETCH), self._choice, self._note, spacing=6))
        self._choice.hide()
        self._note.hide()
        self._found.connect(self._show_servers)
        self._failed.connect(self._finish)

    def _search(self) -> None:
        def run() -> None:
            from voicedesk.engines.remote import discovery  # the network library is slow to load
            from voicedesk.runtime.event_loop import result_of

            try:
                self._found.emit(result_of(discovery.find_servers(discovery.USUAL_PORTS), CancelToken()))
            except Exception as error:
                self._failed.emit(explain(error))

        self._find.setEnabled(False)
        self._choice.hide()
        self._note.setText(self.tr("Looking on this machine…"))
        self._note.show()
        Thread(target=run, name="server-finder", daemon=True).start()

    def _show_servers(self, servers: "list[FoundServer]") -> None:
        items = [
            (f"{model} · {server.program}", server.address_of(model))
            for server in servers
            for model in server.models
        ]
        self._models.set_items(items, items[0][1] if items else "")
        self._choice.setVisible(bool(items))
        none = self.tr(
            "None of them answers on this machine. Start one, with its server turned on, and try again. "
            "If it has a port of its own, type its address below."
        )
        self._finish("\n".join(map(self._describe, servers)) or none)

    def _describe(self, server: "FoundServer") -> str:
        if server.status == HTTPStatus.UNAUTHORIZED:
            text = self.tr("{origin}, the usual address of {program}, needs a key. Type both below.")
        elif server.status != HTTPStatus.OK:
            text = self.tr("{origin}, the usual address of {program}, is not ready. Try again in a moment.")
        elif server.models:
            text = self.tr("{program} is running. Chat models: {count}")
        else:
            text = self.tr("{program} is running, but has no chat model on this machine. Add one there.")
        return text.format(origin=server.origin, program=server.program, count=len(server.models))

    def _finish(self, message: str) -> None:
        self._find.setEnabled(True)
        self._note.setText(message)
        announce(self, message)
