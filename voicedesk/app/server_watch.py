"""Noticing that a remote model's server is down, and trying it again."""

import socket
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from voicedesk.cancel import CancelToken
from voicedesk.config.addresses import Address, parse_address
from voicedesk.conversation.events import Heard, TurnEnded
from voicedesk.engines.protocols import UnreachableError
from voicedesk.errors import explain
from voicedesk.events import Event, Notice
from voicedesk.models.catalogue import Model, Role

_CONNECT_TIMEOUT_S = 5


@dataclass(frozen=True)
class ServersDown(Event):
    problems: tuple[str, ...]
    """A message for each server that is down. It is empty once they all answer."""


@dataclass(frozen=True)
class ServerFailed(Notice):
    """A turn has failed for a reason that `ServersDown` goes on showing."""


class ServerWatch:
    """Follows the servers of the remote models in use. Its methods return at once.

    `ask_again` gets the question that a server failed to answer, once Retry has found it running.
    """

    def __init__(self, emit: Callable[[Event], None], ask_again: Callable[[str], None]) -> None:
        self._emit, self._ask_again = emit, ask_again
        self._addresses: Mapping[str, Address] = {}
        self._problems: dict[str, str] = {}
        self._unanswered, self._has_turn_failed = "", False
        self._lock = threading.RLock()

    def follow(self, models: Mapping[Role, Model]) -> None:
        """Watches these models' servers, and sees whether those on a private network take a connection."""
        addresses: dict[str, Address] = {
            role: parse_address(model.id) for role, model in models.items() if model.is_remote
        }
        with self._lock:
            for role in [role for role in self._problems if addresses.get(role) != self._addresses[role]]:
                self._record(role, self._addresses[role], "")
            self._addresses = addresses
        for role, address in addresses.items():
            if address.is_private_network:  # a service on the internet hears nothing until the user asks
                _in_background(self._connect, role, address)

    def handle_event(self, event: Event) -> Event:
        """Follows the conversation, and returns the event to pass on."""
        match event:
            case Notice(cause=UnreachableError() as error) if error.role in self._addresses:
                self._has_turn_failed = True
                self._record(error.role, self._addresses[error.role], event.text)
                return ServerFailed(event.text, is_error=True)
            case Heard(final=True):
                self._unanswered, self._has_turn_failed = "", False
            case TurnEnded() if self._has_turn_failed:
                self._unanswered = "" if event.remembered or event.skill else event.heard
            case TurnEnded(skill=None) if event.remembered and self._problems:  # it may be back
                _in_background(self._check_all)
        return event

    def retry(self) -> None:
        """Checks the servers that were down. `ServersDown` follows either way."""

        def check_and_ask() -> None:
            self._check_all()
            if not self._problems:
                question, self._unanswered = self._unanswered, ""
                self._ask_again(question)

        _in_background(check_and_ask)

    def _connect(self, role: str, address: Address) -> None:
        try:
            socket.create_connection((address.host, address.port), _CONNECT_TIMEOUT_S).close()
        except OSError:
            self._check(role, address)  # for its message

    def _check_all(self) -> None:
        with self._lock:
            down = {role: self._addresses[role] for role in self._problems}
        for role, address in down.items():
            self._check(role, address)

    def _check(self, role: str, address: Address) -> None:
        from voicedesk.engines.remote.server import Server  # the network library is slow to load
        from voicedesk.runtime.event_loop import result_of

        try:
            result_of(Server(address, role).check(), CancelToken())
        except Exception as error:
            self._record(role, address, explain(error))
        else:
            self._record(role, address, "")

    def _record(self, role: str, address: Address, problem: str) -> None:
        with self._lock:
            if self._addresses.get(role) == address:
                problems = self._problems | {role: problem}
                self._problems = {each: text for each, text in problems.items() if text}
                self._emit(ServersDown(tuple(self._problems.values())))


def _in_background(call: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=call, args=arguments, name="servers", daemon=True).start()
