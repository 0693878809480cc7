"""What a screen reader finds and hears on a real AT-SPI accessibility bus."""

import subprocess
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from jeepney import DBusAddress, DBusErrorResponse, HeaderFields, MatchRule, Properties, new_method_call
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from tests.support.devices import wait_until

LAUNCHER = Path("/usr/libexec/at-spi-bus-launcher")
_BUS = DBusAddress("/org/a11y/bus", "org.a11y.Bus", "org.a11y.Bus")
_REGISTRY = DBusAddress("/org/a11y/atspi/registry", "org.a11y.atspi.Registry", "org.a11y.atspi.Registry")
_DESKTOP = ("org.a11y.atspi.Registry", "/org/a11y/atspi/accessible/root")
_STATES = {"checked": 4, "enabled": 8, "focusable": 11, "focused": 12, "showing": 25}


@dataclass(frozen=True)
class Node:
    reference: tuple[str, str]
    name: str
    role: str
    states: set[str]


class ScreenReader:
    def __init__(self, bus):
        self._bus = bus
        rule = MatchRule(type="signal", interface="org.a11y.atspi.Event.Object")
        self._events = bus.filter(rule, queue=deque()).queue
        self._ask(message_bus.AddMatch(rule))
        self._ask(new_method_call(_REGISTRY, "RegisterEvent", "sass", ("object:", [], "")))

    def nodes(self):
        """Returns all that is showing, in reading order."""
        return [*self._below(_DESKTOP, depth=0)]

    def find(self, name):
        def matches():
            return [node for node in self.nodes() if node.name == name and "focusable" in node.states]

        wait_until(matches, 60)
        return matches()[0]

    def press(self, name):
        self._ask(new_method_call(_address(self.find(name).reference, "Action"), "DoAction", "i", (0,)))

    def announcements(self):
        self._ask(message_bus.GetId())  # takes in the signals that have arrived
        return [
            event.body[3][1]
            for event in self._events
            if event.header.fields[HeaderFields.member] == "Announcement"
        ]

    def _below(self, parent, depth):
        with suppress(DBusErrorResponse):  # it has just been deleted
            for reference in self._ask(new_method_call(_address(parent), "GetChildren")):
                node = self._node(reference)
                if not depth or "showing" in node.states:  # a program is no thing that shows
                    yield node
                    yield from self._below(reference, depth + 1)

    def _node(self, reference):
        address = _address(reference)
        bits = self._ask(new_method_call(address, "GetState"))[0]
        return Node(
            reference,
            self._ask(Properties(address).get("Name"))[1],
            self._ask(new_method_call(address, "GetRoleName")),
            {state for state, bit in _STATES.items() if bits >> bit & 1},
        )

    def _ask(self, message):
        return next(iter(unwrap_msg(self._bus.send_and_get_reply(message, timeout=60))), None)


@contextmanager
def screen_reader(env):
    """Starts the accessibility bus on this process's session bus, and turns it on as Orca does."""
    command = [LAUNCHER, "--launch-immediately", "--a11y=1", "--screen-reader=1"]
    with (
        subprocess.Popen(command, env=env | {"GSETTINGS_BACKEND": "memory"}) as launcher,
        open_dbus_connection() as session,
    ):
        try:
            wait_until(
                lambda: session.send_and_get_reply(message_bus.NameHasOwner(_BUS.bus_name)).body[0], 60
            )
            (address,) = unwrap_msg(session.send_and_get_reply(new_method_call(_BUS, "GetAddress")))
            with open_dbus_connection(address) as bus:
                yield ScreenReader(bus)
        finally:
            launcher.terminate()


def _address(reference, interface="Accessible"):
    return DBusAddress(reference[1], reference[0], f"org.a11y.atspi.{interface}")
