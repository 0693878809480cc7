"""Talking to xdg-desktop-portal, whose slow calls are answered later, by a signal."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import Queue
from typing import Any

from jeepney import (
    DBusAddress,
    DBusErrorResponse,
    HeaderFields,
    MatchRule,
    Message,
    Properties,
    new_method_call,
)
from jeepney.bus_messages import message_bus
from jeepney.io.common import RouterClosed
from jeepney.io.threading import DBusRouter, open_dbus_router
from jeepney.wrappers import unwrap_msg

from voicedesk.cancel import CancelToken
from voicedesk.desktop.executable import APPLICATION_ID

_SERVICE, _PATH = "org.freedesktop.portal.Desktop", "/org/freedesktop/portal/desktop"
_PATIENCE_S = 10.0


class Missing(Exception):
    """The desktop has no such portal, or it has gone."""


class Declined(Exception):
    """By the user, in the desktop's dialog, or by the desktop itself."""


@contextmanager
def session_bus() -> Iterator[DBusRouter]:
    with ExitStack() as stack:
        try:
            router = stack.enter_context(open_dbus_router())
        except (KeyError, OSError, RuntimeError, ValueError) as error:  # no address, no bus, an odd address
            raise Missing from error
        yield router


def ask(router: DBusRouter, message: Message) -> tuple[Any, ...]:
    try:
        return tuple(unwrap_msg(router.send_and_get_reply(message, timeout=_PATIENCE_S)))
    except (DBusErrorResponse, RouterClosed, OSError) as error:
        raise Missing from error


@contextmanager
def opened(name: str, cancel: CancelToken) -> Iterator["Portal"]:
    """The portal's sessions end with the connection."""
    inbox: Queue[Message | None] = Queue()
    with (
        session_bus() as router,
        router.filter(MatchRule(type="signal"), queue=inbox),
        cancel.calling(lambda: inbox.put(None)),
    ):
        yield Portal(name, router, inbox, cancel)


class Portal:
    def __init__(
        self, name: str, router: DBusRouter, inbox: Queue[Message | None], cancel: CancelToken
    ) -> None:
        self._address = DBusAddress(_PATH, _SERVICE, f"org.freedesktop.portal.{name}")
        self._router, self._inbox, self._cancel = router, inbox, cancel
        # An unsandboxed program says who it is, before any other call. Older portals cannot be told.
        registry = DBusAddress(_PATH, _SERVICE, "org.freedesktop.host.portal.Registry")
        with suppress(Missing):
            ask(router, new_method_call(registry, "Register", "sa{sv}", (APPLICATION_ID, {})))
        ask(router, Properties(self._address).get("version"))
        (self._owner,) = ask(router, message_bus.GetNameOwner(_SERVICE))
        ending = MatchRule(type="signal", sender=message_bus.bus_name, member="NameOwnerChanged")
        ending.add_arg_condition(0, _SERVICE)
        for rule in (MatchRule(type="signal", sender=_SERVICE), ending):
            ask(router, message_bus.AddMatch(rule))

    def call(self, method: str, signature: str, *arguments: object) -> tuple[Any, ...]:
        return ask(self._router, new_method_call(self._address, method, signature, arguments))

    def create_session(self) -> str:
        return str(self.request("CreateSession", "", session_handle_token=("s", _token()))["session_handle"])

    def request(self, method: str, signature: str, *arguments: object, **options: object) -> dict[str, Any]:
        """Waits for the results, for as long as the desktop's dialog is open."""
        (handle,) = self.call(
            method, f"{signature}a{{sv}}", *arguments, options | {"handle_token": ("s", _token())}
        )
        while True:
            member, path, body = self.next_signal()
            if (member, path) == ("Response", handle):
                if body[0] != 0:
                    raise Declined
                return plain(body[1])

    def next_signal(self) -> tuple[str, str, tuple[Any, ...]]:
        """Its name, its object's path and its arguments."""
        while True:
            message = self._inbox.get()
            self._cancel.check()
            assert message
            fields = message.header.fields
            sender, member = fields.get(HeaderFields.sender), fields[HeaderFields.member]
            if sender == self._owner:  # any program on the bus can send a signal, and must not press a key
                return member, fields[HeaderFields.path], message.body
            if (sender, member) == (message_bus.bus_name, "NameOwnerChanged"):
                raise Missing


def plain(variants: dict[str, tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, (_, value) in variants.items()}


def _token() -> str:
    return f"voicedesk_{secrets.token_hex(8)}"
