"""A D-Bus client for xdg-desktop-portal, whose slow calls are answered later, by a signal."""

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
_TIMEOUT_S = 10.0


class UnavailableError(Exception):
    """The desktop has no such portal, or it has gone."""


class DeclinedError(Exception):
    """The user or the desktop refused a request."""


@contextmanager
def session_bus() -> Iterator[DBusRouter]:
    with ExitStack() as stack:
        try:
            router = stack.enter_context(open_dbus_router())
        except (KeyError, OSError, RuntimeError, ValueError) as error:  # no address, no bus, an odd address
            raise UnavailableError from error
        yield router


def call_method(router: DBusRouter, message: Message) -> tuple[Any, ...]:
    """Sends a D-Bus method call and returns the reply's body. Raises `UnavailableError` if it fails."""
    try:
        return tuple(unwrap_msg(router.send_and_get_reply(message, timeout=_TIMEOUT_S)))
    except (DBusErrorResponse, RouterClosed, OSError) as error:
        raise UnavailableError from error


@contextmanager
def open_portal(name: str, cancel: CancelToken) -> Iterator["Portal"]:
    """Connects to the named portal. Its sessions end with the connection."""
    inbox: Queue[Message | None] = Queue()
    with (
        session_bus() as router,
        router.filter(MatchRule(type="signal"), queue=inbox),
        cancel.calling(lambda: inbox.put(None)),
    ):
        yield Portal(name, router, inbox, cancel)


class Portal:
    """One portal interface, such as GlobalShortcuts, on an open connection."""

    def __init__(
        self, name: str, router: DBusRouter, inbox: Queue[Message | None], cancel: CancelToken
    ) -> None:
        self._address = DBusAddress(_PATH, _SERVICE, f"org.freedesktop.portal.{name}")
        self._router, self._inbox, self._cancel = router, inbox, cancel
        # An unsandboxed program registers its id before any other call. Older portals have no registry.
        registry = DBusAddress(_PATH, _SERVICE, "org.freedesktop.host.portal.Registry")
        with suppress(UnavailableError):
            call_method(router, new_method_call(registry, "Register", "sa{sv}", (APPLICATION_ID, {})))
        call_method(router, Properties(self._address).get("version"))
        (self._owner,) = call_method(router, message_bus.GetNameOwner(_SERVICE))
        owner_changed = MatchRule(type="signal", sender=message_bus.bus_name, member="NameOwnerChanged")
        owner_changed.add_arg_condition(0, _SERVICE)
        for rule in (MatchRule(type="signal", sender=_SERVICE), owner_changed):
            call_method(router, message_bus.AddMatch(rule))

    def call(self, method: str, signature: str, *arguments: object) -> tuple[Any, ...]:
        return call_method(self._router, new_method_call(self._address, method, signature, arguments))

    def create_session(self) -> str:
        return str(self.request("CreateSession", "", session_handle_token=("s", _token()))["session_handle"])

    def request(self, method: str, signature: str, *arguments: object, **options: object) -> dict[str, Any]:
        """Makes a portal request and returns its results. It waits while the desktop's dialog is open."""
        (handle,) = self.call(
            method, f"{signature}a{{sv}}", *arguments, options | {"handle_token": ("s", _token())}
        )
        while True:
            member, path, body = self.next_signal()
            if (member, path) == ("Response", handle):
                if body[0] != 0:
                    raise DeclinedError
                return unwrap_variants(body[1])

    def next_signal(self) -> tuple[str, str, tuple[Any, ...]]:
        """Waits for the portal's next signal, and returns its name, object path and arguments."""
        while True:
            message = self._inbox.get()
            self._cancel.check()
            assert message
            fields = message.header.fields
            sender, member = fields.get(HeaderFields.sender), fields[HeaderFields.member]
            if sender == self._owner:  # any program on the bus can send a signal, and must not press a key
                return member, fields[HeaderFields.path], message.body
            if (sender, member) == (message_bus.bus_name, "NameOwnerChanged"):
                raise UnavailableError


def unwrap_variants(variants: dict[str, tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, (_, value) in variants.items()}


def _token() -> str:
    return f"voicedesk_{secrets.token_hex(8)}"
