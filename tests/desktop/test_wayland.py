"""Wayland hotkeys and typing, against a real, private D-Bus session with a fake portal."""

import shutil
import sys
from contextlib import closing

import pytest

if sys.platform != "linux" or not shutil.which("dbus-daemon"):
    pytest.skip("needs Linux and dbus-daemon", allow_module_level=True)

from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

from tests.support.devices import wait_until
from tests.support.keys import registered_keys
from tests.support.portal import FakePortal, wayland_session
from voicedesk.cancel import CancelToken
from voicedesk.desktop import system
from voicedesk.desktop.ports import Binding, DesktopError, KeyAction
from voicedesk.desktop.wayland import injection
from voicedesk.desktop.wayland.notification import TransientNotification


@pytest.fixture(autouse=True)
def session(home, monkeypatch):
    monkeypatch.setattr(injection, "_KEY_RELEASE_DELAY_S", 0)
    with wayland_session(monkeypatch) as folder:
        yield folder


@pytest.fixture
def portal(session):
    with closing(FakePortal("GlobalShortcuts", "RemoteDesktop")) as portal:
        yield portal


def type_text(text):
    with system.keyboard(CancelToken()) as keyboard:
        keyboard.type(text)


def pressed(portal):
    return [symbol for _, _, symbol, is_down in portal.called("NotifyKeyboardKeysym") if is_down]


def test_the_portal_is_asked_for_both_keys_and_its_signals_are_presses(portal):
    portal.triggers = {"F9": "Press F7"}
    with registered_keys(talk="Super+Alt+A", dictate="F9") as log:
        assert log.bindings == {KeyAction.TALK: Binding("ALT+LOGO+a"), KeyAction.DICTATE: Binding("F7")}
        portal.send_key("F9", "Activated")
        portal.send_key("F9", "Deactivated")
        wait_until(lambda: log.events == [(KeyAction.DICTATE, True), (KeyAction.DICTATE, False)])
        portal.reassign("F9", "F6")
        wait_until(lambda: log.bindings[KeyAction.DICTATE] == Binding("F6"))
    assert portal.calls[0] == ("Register", ("org.voicedesk.voicedesk", {}))
    assert "portal" in system.check_keys()


@pytest.mark.parametrize(
    ("description", "name"),
    [
        ("Press <Alt><Super>a", "Super+Alt+A"),
        ("<Shift><Control>comma drücken", "Ctrl+Shift+,"),
        ("按<Super>Page_Up键", "Super+PageUp"),
        ("Press <Super>space or F9", "Super+Space"),
        ("Press Scroll_Lock", "ScrollLock"),
        ("Meta+Alt+F9", "Meta+Alt+F9"),
    ],
)
def test_the_key_is_taken_out_of_the_desktops_description(portal, description, name):
    portal.triggers = {"F9": description}
    with registered_keys(talk="F9") as log:
        assert log.bindings[KeyAction.TALK] == Binding(name)


def test_only_the_portal_can_press_a_key(portal):
    with registered_keys(talk="F8", dictate="F9") as log, open_dbus_connection() as other:
        other.send(portal.key_signal("F8", "Activated"))
        other.send_and_get_reply(message_bus.GetId())
        portal.send_key("F9", "Activated")
        wait_until(lambda: log.events)
        assert log.events == [(KeyAction.DICTATE, True)]


@pytest.mark.parametrize("lacking", ["the shortcuts portal", "any portal", "a bus"])
def test_without_the_portal_it_says_so_and_offers_a_command(lacking, monkeypatch):
    with closing(FakePortal("RemoteDesktop")) as portal:
        if lacking == "any portal":
            portal.close()
        if lacking == "a bus":
            monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS")
        with registered_keys(talk="F9") as log, pytest.raises(DesktopError, match="ctl toggle"):
            system.check_keys()
    assert not log.bindings[KeyAction.TALK].key
    assert "unavailable: this desktop has no shortcuts portal" in log.bindings[KeyAction.TALK].problem


def test_a_request_that_is_declined_or_gets_no_key_is_no_success(portal):
    portal.triggers = {"F9": ""}
    with registered_keys(talk="F9") as log:
        assert "no key" in log.bindings[KeyAction.TALK].problem
    portal.declines = True
    with registered_keys(talk="F9") as log:
        assert "declined" in log.bindings[KeyAction.TALK].problem


def test_a_portal_that_stops_is_noticed(portal):
    with registered_keys(talk="F9") as log:
        portal.close()
        wait_until(lambda: "has stopped" in log.bindings[KeyAction.TALK].problem)


def test_text_is_sent_as_key_symbols_and_the_permission_is_remembered(portal, home):
    type_text("Hé")
    type_text("ж你")
    assert pressed(portal) == [0x48, 0xE9, 0x6D6, 0x1004F60]
    first, second = (options for _, options in portal.called("SelectDevices"))
    assert (first["types"], first.get("restore_token")) == (("u", 1), None)
    assert second["restore_token"] == ("s", "token-1")
    assert (home / "typing-permission.json").stat().st_mode & 0o77 == 0


def test_gnome_gets_by_number_what_its_layout_may_lack(portal, monkeypatch):
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", "ubuntu:GNOME")
    type_text("aж")
    assert pressed(portal) == [ord("a"), 0xFFE3, 0xFFE1, *b"u436 "]


def test_a_missing_permission_is_named(portal):
    portal.declines = True
    assert "Remote Desktop" in system.check_typing()
    with pytest.raises(DesktopError, match="lacks the Remote Desktop permission"):
        type_text("hello")
    portal.close()
    with pytest.raises(DesktopError, match="Install wtype"):
        system.check_typing()


def test_wtype_comes_first_and_gets_the_text_as_input(portal, session):
    (session / "wtype").write_text(f'#!/bin/sh\n/bin/cat >> {session}/typed\necho "|$*" >> {session}/typed\n')
    (session / "wtype").chmod(0o755)
    type_text("-M ctrl é")
    system.press_keys("Ctrl+C")
    assert (session / "typed").read_text().splitlines() == [
        "|-",
        "-M ctrl é|-p VoidSymbol -",
        "|-",
        "|-M ctrl -k c -",
    ]
    assert not portal.calls


def test_wtype_puts_no_punctuation_in_the_place_of_esc_backspace_or_enter(monkeypatch):
    runs = []
    monkeypatch.setattr(injection, "_wtype", lambda *options, text="": runs.append((options, text)) or True)
    text = "let's just keep it open. Why, Max? Съешь же ещё этих мягких французских булок. "
    type_text(text)
    assert "".join(chunk for _, chunk in runs) == text
    for options, chunk in runs[1:]:
        assert options or chunk[0].encode().isalnum()
        assert len(set(chunk)) + bool(options) < 14


def test_a_notification_is_updated_in_place_and_its_text_is_escaped(portal):
    notification = TransientNotification()
    for count, text in enumerate(("<b>a", "<b>a & b"), 1):
        notification.show("Listening", text)
        wait_until(lambda count=count: len(portal.called("Notify")) == count)
    notification.hide()
    wait_until(lambda: portal.called("CloseNotification") == [(7,)])
    shown = [(call[1], call[4]) for call in portal.called("Notify")]
    assert shown == [(0, "&lt;b&gt;a"), (7, "&lt;b&gt;a &amp; b")]
