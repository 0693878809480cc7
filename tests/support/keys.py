"""Registering global hotkeys in a test, on a private X server."""

from contextlib import contextmanager

from tests.support.devices import wait_until
from voicedesk.desktop import system
from voicedesk.desktop.keys import parse_global_key
from voicedesk.desktop.ports import KeyAction


def use_display(desk, monkeypatch):
    """Points this process's global keys and typing at the desk's X server."""
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    for name in ("DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.setenv(name, desk.env[name])


class KeyLog:
    """A `KeyListener` that records the bindings, and each press and release."""

    def __init__(self):
        self.bindings, self.events = {}, []

    def bindings_changed(self, bindings):
        self.bindings = dict(bindings)

    def key_changed(self, action, is_down, at_s):
        self.events.append((action, is_down))


@contextmanager
def registered_keys(**names):
    """Registers hotkeys, given by action, and yields their `KeyLog`."""
    log = KeyLog()
    unregister = system.listen(
        {KeyAction(action): parse_global_key(name) for action, name in names.items()}, log
    )
    try:
        wait_until(lambda: log.bindings)
        yield log
    finally:
        unregister()
