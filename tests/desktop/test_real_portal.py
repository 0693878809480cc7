"""Global keys and typing through xdg-desktop-portal itself."""

import shutil
import subprocess
import sys

import pytest

if sys.platform != "linux" or not shutil.which("dbus-daemon"):
    pytest.skip("needs Linux and dbus-daemon", allow_module_level=True)

from tests.support.devices import wait_until
from tests.support.keys import registered_keys
from tests.support.portal import wayland_session
from tests.support.portal_backend import PROGRAM, real_portal
from voicedesk.cancel import CancelToken
from voicedesk.desktop import entries, system
from voicedesk.desktop.ports import Binding, KeyAction
from voicedesk.desktop.wayland import injection, remote_desktop

pytestmark = pytest.mark.skipif(not PROGRAM.exists(), reason="needs xdg-desktop-portal")
TALK = KeyAction.TALK


@pytest.fixture
def desktop(monkeypatch):
    with wayland_session(monkeypatch) as folder, real_portal(folder) as backend:
        yield backend
        remote_desktop.close_idle()


@pytest.fixture
def registry():
    version = subprocess.run([PROGRAM, "--version"], capture_output=True, text=True).stdout.split()[-1]
    if tuple(map(int, version.split(".")[:2])) < (1, 20):
        pytest.skip("needs xdg-desktop-portal 1.20")


def test_keys_are_bound_named_and_pressed(desktop):
    assert "portal" in system.check_keys()
    with registered_keys(talk="Super+Alt+A", dictate="F9") as log:
        assert log.bindings == {TALK: Binding("Super+Alt+A"), KeyAction.DICTATE: Binding("F9")}
        desktop.send("Activated", "Activated", "Activated", "Deactivated", "Activated")
        wait_until(lambda: log.events == [(TALK, True), (TALK, False), (TALK, True)])


def test_a_hold_ends_when_its_repeats_do(desktop):
    with registered_keys(talk="Super+Alt+A") as log:
        desktop.send("Activated", "Activated")
        wait_until(lambda: log.events == [(TALK, True), (TALK, False)])


def test_a_hold_ends_when_the_portal_does(desktop):
    with registered_keys(talk="F9") as log:
        desktop.send("Activated")
        wait_until(lambda: log.events)
        desktop.portal.kill()
        wait_until(lambda: "has stopped" in log.bindings[TALK].problem)
        assert log.events == [(TALK, True), (TALK, False)]


def test_keys_that_were_given_count_whatever_the_response_code(desktop):
    desktop.response = 2
    with registered_keys(talk="F9") as log:
        assert log.bindings[TALK] == Binding("F9")
    desktop.accepts = False
    with registered_keys(talk="F9") as log:
        assert "declined" in log.bindings[TALK].problem


def test_the_desktop_learns_our_id_although_nothing_installed_us(registry, desktop):
    with registered_keys(talk="F9"):
        assert desktop.application_id == "org.voicedesk.voicedesk"


def test_a_menu_entry_that_the_portal_refuses_is_named(registry, desktop):
    entry = entries.user_menu_entry()
    entry.parent.mkdir(parents=True)
    entry.write_bytes(entries.desktop_entry(["/moved/AppRun"]))
    desktop.response, desktop.accepts = 2, False  # as GNOME treats a program without an id
    with registered_keys(talk="F9") as log:
        assert f"Delete {entry}" in log.bindings[TALK].problem


@pytest.mark.parametrize(("name", "typed"), [("GNOME", ["a", "b", "c"]), ("KDE", ["ab", "c"])])
def test_kde_keeps_one_typing_session_until_the_user_ends_it(desktop, monkeypatch, name, typed):
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", name)
    monkeypatch.setattr(injection, "_KEY_RELEASE_DELAY_S", 0)
    for count, text in enumerate("abc", 1):
        if text == "c":
            desktop.end_session()
        with system.keyboard(cancel := CancelToken()) as keyboard:
            keyboard.type(text)
            wait_until(lambda count=count: len("".join(desktop.typed)) == count)
        cancel.cancel()
    assert desktop.typed == typed
