"""A real, private D-Bus session, with fakes of the desktop's portals and its notification service."""

import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from jeepney import DBusAddress, HeaderFields, MessageType, new_error, new_method_return, new_signal
from jeepney.bus_messages import message_bus
from jeepney.io.threading import ReceiveStopped, open_dbus_connection

_PATH = "/org/freedesktop/portal/desktop"
# It lists no services, so that the bus cannot start the developer's real portals.
_CONFIGURATION = """<busconfig><type>session</type><listen>unix:path={}/bus</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""
# As the portal's and the notification specification's interface files declare them.
_SIGNATURES = {
    "Register": "sa{sv}",
    "Get": "ss",
    "CreateSession": "a{sv}",
    "BindShortcuts": "oa(sa{sv})sa{sv}",
    "SelectDevices": "oa{sv}",
    "Start": "osa{sv}",
    "NotifyKeyboardKeysym": "oa{sv}iu",
    "Notify": "susssasa{sv}i",
    "CloseNotification": "u",
}


@contextmanager
def private_session(monkeypatch):
    """Gives this process a session bus and a runtime folder of its own, and yields the folder."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bus-")))
        (folder / "bus.conf").write_text(_CONFIGURATION.format(folder))
        command = ["dbus-daemon", f"--config-file={folder}/bus.conf", "--nofork", "--print-address"]
        daemon = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(daemon.terminate)
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", daemon.stdout.readline().strip())
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(folder))
        yield folder


@contextmanager
def wayland_session(monkeypatch):
    """Makes this process see a Wayland desktop that has a session bus and no wtype."""
    with private_session(monkeypatch) as folder, socket.socket(socket.AF_UNIX) as display:
        display.bind(str(folder / "wayland-0"))
        monkeypatch.setenv("XDG_DATA_HOME", str(folder / "share"))
        monkeypatch.setenv("XDG_DATA_DIRS", str(folder / "system"))
        monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-0")
        monkeypatch.setenv("PATH", str(folder))
        for name in ("QT_QPA_PLATFORM", "DISPLAY", "XDG_CURRENT_DESKTOP"):
            monkeypatch.delenv(name, raising=False)
        yield folder


class FakePortal:
    """Serves the named portals and notifications on the session bus, and records the calls."""

    def __init__(self, *portals):
        self._interfaces = {f"org.freedesktop.portal.{name}" for name in portals}
        self.calls = []
        """Pairs of a method's name and its arguments."""
        self.declines = False
        self.triggers = {}
        """The desktop's own choice, by the preferred trigger."""
        self.shortcuts = {}
        self.session = self.client = ""
        self._bus = open_dbus_connection()
        for name in ("org.freedesktop.portal.Desktop", "org.freedesktop.Notifications"):
            self._bus.send(message_bus.RequestName(name))
            while self._bus.receive(timeout=10).header.message_type is not MessageType.method_return:
                pass
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self):
        if self._thread.is_alive():
            self._bus.interrupt()
            self._thread.join()
            self._bus.close()

    def called(self, method):
        return [arguments for name, arguments in self.calls if name == method]

    def send_key(self, trigger, signal):
        self._bus.send(self.key_signal(trigger, signal))

    def key_signal(self, trigger, signal):
        body = (self.session, self.shortcuts[trigger], 0, {})
        return self._signal(_PATH, "GlobalShortcuts", signal, "osta{sv}", body)

    def reassign(self, trigger, description):
        changed = [(self.shortcuts[trigger], {"trigger_description": ("s", description)})]
        body = (self.session, changed)
        self._bus.send(self._signal(_PATH, "GlobalShortcuts", "ShortcutsChanged", "oa(sa{sv})", body))

    def _signal(self, path, portal, name, signature, body):
        message = new_signal(
            DBusAddress(path, interface=f"org.freedesktop.portal.{portal}"), name, signature, body
        )
        message.header.fields[HeaderFields.destination] = self.client
        return message

    def _serve(self):
        with suppress(ReceiveStopped):
            while True:
                if (message := self._bus.receive()).header.message_type is MessageType.method_call:
                    self._answer(message)

    def _answer(self, call):
        fields, body = call.header.fields, call.body
        method = fields[HeaderFields.member]
        self.calls.append((method, body))
        is_missing = method == "Get" and body[0] not in self._interfaces
        if is_missing or fields.get(HeaderFields.signature) != _SIGNATURES.get(method):
            self._bus.send(new_error(call, "org.freedesktop.DBus.Error.InvalidArgs"))
        elif method in ("CreateSession", "BindShortcuts", "SelectDevices", "Start"):
            self._answer_request(call, method)
        else:
            result = {"Get": ("v", (("u", 2),)), "Notify": ("u", (7,))}.get(method, ())
            self._bus.send(new_method_return(call, *result))

    def _answer_request(self, call, method):
        self.client, options, results = call.header.fields[HeaderFields.sender], call.body[-1], {}
        sender = self.client.removeprefix(":").replace(".", "_")
        if method == "CreateSession":
            self.session = f"{_PATH}/session/{sender}/{options['session_handle_token'][1]}"
            results = {"session_handle": ("s", self.session)}
        elif method == "BindShortcuts":
            self.shortcuts = {details["preferred_trigger"][1]: name for name, details in call.body[1]}
            given = [(name, self.triggers.get(trigger, trigger)) for trigger, name in self.shortcuts.items()]
            described = [(name, {"trigger_description": ("s", key)}) for name, key in given]
            results = {} if self.declines else {"shortcuts": ("a(sa{sv})", described)}
        elif method == "Start":
            results = {"devices": ("u", 1), "restore_token": ("s", f"token-{len(self.called('Start'))}")}
        request = f"{_PATH}/request/{sender}/{options['handle_token'][1]}"
        is_declined = self.declines and method in ("BindShortcuts", "Start")
        # The answer can overtake the reply that says which request it is.
        self._bus.send(self._signal(request, "Request", "Response", "ua{sv}", (int(is_declined), results)))
        self._bus.send(new_method_return(call, "o", (request,)))
