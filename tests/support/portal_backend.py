"""The real xdg-desktop-portal on a private bus, with a stand-in for the desktop behind it."""

import os
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from jeepney import (
    DBusAddress,
    HeaderFields,
    MessageType,
    Properties,
    new_error,
    new_method_return,
    new_signal,
)
from jeepney.bus_messages import message_bus
from jeepney.io import blocking
from jeepney.io.threading import ReceiveStopped, open_dbus_connection

from tests.support.devices import wait_until

PROGRAM = Path(os.environ.get("XDG_DESKTOP_PORTAL", "/usr/libexec/xdg-desktop-portal"))
_PORTAL = "org.freedesktop.portal.Desktop"
_NAME = "org.freedesktop.impl.portal.desktop.test"
_SHORTCUTS = "org.freedesktop.impl.portal.GlobalShortcuts"
_REMOTE_DESKTOP = "org.freedesktop.impl.portal.RemoteDesktop"
_GTK_NAMES = {"LOGO": "<Super>", "ALT": "<Alt>", "CTRL": "<Control>", "SHIFT": "<Shift>"}


@contextmanager
def real_portal(folder):
    """Starts the portal on the session bus, and yields the `GnomeBackend` that it calls."""
    interfaces = f"Interfaces={_SHORTCUTS};{_REMOTE_DESKTOP};"
    (folder / "test.portal").write_text(f"[portal]\nDBusName={_NAME}\n{interfaces}\nUseIn=test\n")
    (folder / "portals.conf").write_text("[preferred]\ndefault=test\n")
    env = os.environ | {"XDG_DESKTOP_PORTAL_DIR": str(folder), "XDG_CURRENT_DESKTOP": "test"}
    env["DBUS_SYSTEM_BUS_ADDRESS"] = env["DBUS_SESSION_BUS_ADDRESS"]
    with ExitStack() as stack:
        backend = GnomeBackend()
        stack.callback(backend.close)
        backend.portal = stack.enter_context(subprocess.Popen([PROGRAM], env=env, stderr=subprocess.DEVNULL))
        stack.callback(backend.portal.kill)
        with open_dbus_connection() as bus:
            wait_until(lambda: _ask(bus, message_bus.NameHasOwner(_PORTAL)))
        yield backend


def _ask(bus, message):
    bus.send(message)
    while (reply := bus.receive(timeout=10)).header.message_type is not MessageType.method_return:
        pass
    return reply.body[0]


class GnomeBackend:
    """Binds the preferred keys, describes them as xdg-desktop-portal-gnome does, and allows typing."""

    def __init__(self):
        self.response, self.accepts = 0, True
        self.application_id = self._session = None
        self.typed = []
        """The text that each Remote Desktop session has typed."""
        self._ids = []
        self._bus = open_dbus_connection()
        _ask(self._bus, message_bus.RequestName(_NAME))
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self):
        self._bus.interrupt()
        self._thread.join()
        self._bus.close()

    def send(self, *signals):
        """Sends signals for the first shortcut."""
        address = DBusAddress("/org/freedesktop/portal/desktop", interface=_SHORTCUTS)
        for signal in signals:
            self._bus.send(new_signal(address, signal, "osta{sv}", (self._session, self._ids[0], 0, {})))

    def end_session(self):
        address = DBusAddress(self._session, interface="org.freedesktop.impl.portal.Session")
        self._bus.send(new_signal(address, "Closed"))
        session = DBusAddress(self._session, _PORTAL, "org.freedesktop.portal.Session")
        with blocking.open_dbus_connection() as bus:
            wait_until(
                lambda: (
                    bus.send_and_get_reply(Properties(session).get("version")).header.message_type
                    is MessageType.error
                )
            )

    def _serve(self):
        with suppress(ReceiveStopped):
            while True:
                if (call := self._bus.receive()).header.message_type is MessageType.method_call:
                    self._bus.send(self._answer(call))

    def _answer(self, call):
        match call.header.fields[HeaderFields.member]:
            case "GetAll":
                return new_method_return(call, "a{sv}", ({"version": ("u", 1)},))
            case "CreateSession":
                _, self._session, self.application_id, _ = call.body
                return new_method_return(call, "ua{sv}", (0, {}))
            case "SelectDevices":
                return new_method_return(call, "ua{sv}", (0, {}))
            case "Start":
                self.typed.append("")
                return new_method_return(call, "ua{sv}", (0, {"devices": ("u", 1)}))
            case "NotifyKeyboardKeysym":
                self.typed[-1] += chr(call.body[2]) * call.body[3]
                return new_method_return(call)
            case "BindShortcuts":
                self._ids = [name for name, _ in call.body[2]]
                bound = [
                    (name, _described(details["preferred_trigger"][1])) for name, details in call.body[2]
                ]
                results = {"shortcuts": ("a(sa{sv})", bound)} if self.accepts else {}
                return new_method_return(call, "ua{sv}", (self.response, results))
        return new_error(call, "org.freedesktop.DBus.Error.UnknownMethod")


def _described(trigger):
    accelerator = "".join(_GTK_NAMES.get(part, part) for part in trigger.split("+"))
    return {"trigger_description": ("s", f"Press {accelerator}")}
