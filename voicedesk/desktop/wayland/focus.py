"""Which program has the keyboard. Wayland does not tell, so the accessibility bus is asked."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse, Message, Properties, new_method_call
from jeepney.io.blocking import DBusConnection, open_dbus_connection
from jeepney.wrappers import unwrap_msg

from voicedesk.desktop.ports import DesktopError, Focus

_LAUNCHER = DBusAddress("/org/a11y/bus", "org.a11y.Bus", "org.a11y.Bus")
_ACCESSIBLE = "org.a11y.atspi.Accessible"
_DESKTOP = DBusAddress("/org/a11y/atspi/accessible/root", "org.a11y.atspi.Registry", _ACCESSIBLE)
_STATE_ACTIVE = 1 << 1
_TIMEOUT_S = 0.5


def focus() -> Focus:
    # No address, no bus, an odd address, or no answer.
    with suppress(KeyError, OSError, RuntimeError, ValueError, DBusErrorResponse):
        with open_dbus_connection() as session:
            address = _ask(session, new_method_call(_LAUNCHER, "GetAddress"))
        with open_dbus_connection(address) as bus:
            if len(active := [*_active_windows(bus)]) == 1:
                return active[0]
    return Focus()


def idle_timer() -> AbstractContextManager[Callable[[], float]]:
    raise DesktopError("Wayland has no idle timer that a program can read.", "")


def _active_windows(bus: DBusConnection) -> Iterator[Focus]:
    for program in _children(bus, _DESKTOP):
        with suppress(TimeoutError, DBusErrorResponse):  # it hangs, or has just quit
            for window in _children(bus, program):
                if _ask(bus, new_method_call(window, "GetState"))[0] & _STATE_ACTIVE:
                    yield Focus(*(_ask(bus, Properties(each).get("Name"))[1] for each in (program, window)))


def _children(bus: DBusConnection, parent: DBusAddress) -> list[DBusAddress]:
    found = _ask(bus, new_method_call(parent, "GetChildren"))
    return [DBusAddress(path, name, _ACCESSIBLE) for name, path in found if name]


def _ask(bus: DBusConnection, message: Message) -> Any:
    return unwrap_msg(bus.send_and_get_reply(message, timeout=_TIMEOUT_S))[0]
