"""A D-Bus client for xdg-desktop-portal, whose slow calls are answered later, by a signal."""

import math
import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, Queue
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
from voicedesk.desktop.entries import ensure_menu_entry
from voicedesk.desktop.executable import APPLICATION_ID

_SERVICE, _PATH = "org.freedesktop.portal.Desktop", "/org/freedesktop/portal/desktop"
_REGISTRY = DBusAddress(_PATH, _SERVICE, "org.freedesktop.host.portal.Registry")
_TIMEOUT_S = 10.0
_NEW_ENTRY_TIMEOUT_S = 6.0  # GLib looks for a folder that was missing only every 4 s


class UnavailableError(Exception):
    """The desktop has no such portal, or it has gone."""


class DeclinedError(Exception):
    """The user or the desktop refused a request."""

    def __init__(self, results: dict[str, Any] | None = None) -> None:
        super().__init__()
        self.results = results or {}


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
        self.is_id_refused = not _register(router, cancel)
        """Whether the portal found no menu entry for voicedesk, and so takes it for another or no program."""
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
                    raise DeclinedError(unwrap_variants(body[1]))
                return unwrap_variants(body[1])

    def next_signal(self, deadline_s: float = math.inf) -> tuple[str, str, tuple[Any, ...]]:
        """Waits for the portal's next signal, and returns its name, object path and arguments.

        Raises `TimeoutError` if none has come by `deadline_s`, a `time.monotonic` time.
        """
        while True:
            message = self._receive(deadline_s)
            self._cancel.check()
            assert message
            fields = message.header.fields
            sender, member = fields.get(HeaderFields.sender), fields[HeaderFields.member]
            if sender == self._owner:  # any program on the bus can send a signal, and must not press a key
                return member, fields[HeaderFields.path], message.body
            if (sender, member) == (message_bus.bus_name, "NameOwnerChanged"):
                raise UnavailableError

    def _receive(self, deadline_s: float) -> Message | None:
        with suppress(Empty):
            wait_s = max(0, deadline_s - time.monotonic())
            return self._inbox.get(timeout=wait_s if wait_s < math.inf else None)
        # If it was this process that stalled, signals are on their way, and arrive before this reply.
        call_method(self._router, Properties(self._address).get("version"))
        if self._inbox.empty():
            raise TimeoutError
        return self._inbox.get()


def _register(router: DBusRouter, cancel: CancelToken) -> bool:
    """Gives the portal our id, which must precede any other call. Returns False if it is refused.

    The portal takes only the name of a menu entry, and needs a moment to notice a new one.
    """
    deadline_s = time.monotonic()
    with suppress(OSError):  # the refusal that follows is explained
        deadline_s += _NEW_ENTRY_TIMEOUT_S if ensure_menu_entry() else 0
    while _is_refused(router, new_method_call(_REGISTRY, "Register", "sa{sv}", (APPLICATION_ID, {}))):
        if time.monotonic() >= deadline_s:
            return False
        cancel.sleep(0.2)
    return True


def _is_refused(router: DBusRouter, message: Message) -> bool:
    """Whether a call fails with one of the portal's own errors, as opposed to a method that it lacks."""
    try:
        call_method(router, message)
    except UnavailableError as error:
        cause = error.__cause__
        return isinstance(cause, DBusErrorResponse) and cause.name.startswith("org.freedesktop.portal.Error")
    return False


def unwrap_variants(variants: dict[str, tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, (_, value) in variants.items()}


def _token() -> str:
    return f"voicedesk_{secrets.token_hex(8)}"
