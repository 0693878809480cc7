"""Holding global keys in a test, and a private X server to hold them on."""

from contextlib import contextmanager

from tests.support.devices import wait_until
from voicedesk.desktop import system
from voicedesk.desktop.keys import parse_global_key
from voicedesk.desktop.ports import KeyAction


def sit_at(desk, monkeypatch):
    """Points this process's global keys and typing at the desk's X server."""
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    for name in ("DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.setenv(name, desk.env[name])


class KeyLog:
    def __init__(self):
        self.bindings, self.moves = {}, []

    def bound(self, bindings):
        self.bindings = dict(bindings)

    def moved(self, action, is_down, at_s):
        self.moves.append((action, is_down))


@contextmanager
def holding(**names):
    log = KeyLog()
    let_go = system.listen({KeyAction(action): parse_global_key(name) for action, name in names.items()}, log)
    try:
        wait_until(lambda: log.bindings)
        yield log
    finally:
        let_go()
