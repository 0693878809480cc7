"""X11 hotkeys and typing, against a real X server with a second program in focus."""

import os
import shutil
import signal
import subprocess
import threading
import time

import pytest

from tests.support.desk import VirtualDesk

if missing := VirtualDesk.missing() + ["setxkbmap"] * (not shutil.which("setxkbmap")):
    pytest.skip(f"needs {missing}", allow_module_level=True)

from Xlib import X

from tests.support.devices import wait_until
from tests.support.keys import registered_keys, use_display
from tests.support.notepad import open_notepad
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.desktop import ports, system
from voicedesk.desktop.ports import Binding, DesktopError, KeyAction
from voicedesk.desktop.x11.server import Layout, connected

SCROLL_LOCK, KEY_F = 78, 41
ONE_PRESS = [(KeyAction.TALK, True), (KeyAction.TALK, False)]
SCRIPTS = (
    "Zażółć gęślą jaźń, Straße É! Привет, Мир. Γειά σου 你好，世界 こんにちは مرحبا नमस्ते 안녕 🙂 <y@z> 1.5"
)


@pytest.fixture(scope="module")
def desk():
    with VirtualDesk() as desk:
        yield desk


@pytest.fixture(scope="module")
def running_notepad(desk):
    with open_notepad(desk.env) as notepad:
        yield notepad


@pytest.fixture(autouse=True)
def notepad(desk, running_notepad, home, monkeypatch):
    use_display(desk, monkeypatch)
    yield running_notepad
    use_display(desk, monkeypatch)
    run("setxkbmap us")
    running_notepad.clear()


def run(command):
    subprocess.run(command.split(), check=True)


def type_text(text):
    with system.keyboard(CancelToken()) as keyboard:
        keyboard.type(text)


def wait_for_text(notepad, text):
    wait_until(lambda: len(notepad.text) >= len(text))
    assert notepad.text == text


def tap(*codes):
    """Presses and releases key codes through XTEST, since xdotool would reset the layout's group."""
    with connected() as display:
        for code in codes:
            display.xtest_fake_input(X.KeyPress, code)
            display.xtest_fake_input(X.KeyRelease, code)
        display.sync()


def keymap():
    with connected() as display:
        return {code: row[:2] for code, row in Layout(display).keysyms.items()}


def test_a_held_key_is_one_press_however_it_repeats_and_the_program_never_sees_it(notepad):
    with registered_keys(talk="Super+Alt+A", dictate="F9") as log:
        assert log.bindings == {KeyAction.TALK: Binding("Super+Alt+A"), KeyAction.DICTATE: Binding("F9")}
        run("xdotool keydown super+alt+a sleep 0.1 keyup super keyup alt sleep 0.9")
        assert log.events == ONE_PRESS[:1]
        run("xdotool keyup a key b key F9")
        wait_until(lambda: len(log.events) >= 4)
    assert log.events == [*ONE_PRESS, (KeyAction.DICTATE, True), (KeyAction.DICTATE, False)]
    wait_for_text(notepad, "b")


def test_the_key_works_with_the_locks_on():
    with registered_keys(talk="Ctrl+F9") as log:
        run("xdotool key Caps_Lock Num_Lock ctrl+F9 Caps_Lock Num_Lock")
        wait_until(lambda: log.events == ONE_PRESS)


def test_a_key_that_another_program_has_is_refused_until_it_lets_go():
    with registered_keys(talk="F9"), registered_keys(talk="F9", dictate="F10") as second:
        assert "taken" in second.bindings[KeyAction.TALK].problem
        assert second.bindings[KeyAction.DICTATE] == Binding("F10")
    with registered_keys(talk="F9") as third:
        assert third.bindings[KeyAction.TALK] == Binding("F9")


def test_the_key_follows_the_layout():
    with registered_keys(talk="Ctrl+Alt+Ö") as log:
        assert "no key for" in log.bindings[KeyAction.TALK].problem
        run("xdotool key shift")
        run("setxkbmap de")
        wait_until(lambda: log.bindings[KeyAction.TALK].key)
        run("xdotool key ctrl+alt+odiaeresis")
        wait_until(lambda: log.events == ONE_PRESS)


@pytest.mark.parametrize("layout", ["us", "de", "fr", "ru"])
def test_any_script_is_typed_on_any_layout_and_nothing_else_changes(notepad, layout):
    run(f"setxkbmap {layout}")
    before = keymap()
    type_text(SCRIPTS)
    wait_for_text(notepad, SCRIPTS)
    assert keymap() == before
    assert not notepad.lost_clipboard


def test_typing_follows_the_second_layout_when_that_is_active(notepad):
    run("setxkbmap us,ru -option grp:sclk_toggle")
    tap(SCROLL_LOCK, KEY_F)
    type_text(" Hello, Мир.")
    wait_for_text(notepad, "а Hello, Мир.")
    tap(SCROLL_LOCK)
    run("setxkbmap us -option")


@pytest.mark.parametrize(("option", "keys"), [("", "66"), ("caps:escape_shifted_capslock", "50+66")])
def test_caps_lock_changes_no_letter_and_stays_on(notepad, option, keys):
    run(f"setxkbmap us -option {option}")
    run(f"xdotool key {keys}")
    type_text("Hello Éé")
    run(f"xdotool key 38 key {keys}")
    run("setxkbmap us -option")
    wait_for_text(notepad, "Hello ÉéA")


def test_a_program_that_is_busy_gets_the_right_letters(notepad):
    os.kill(notepad.pid, signal.SIGSTOP)
    threading.Timer(0.5, os.kill, [notepad.pid, signal.SIGCONT]).start()
    type_text(SCRIPTS)
    wait_for_text(notepad, SCRIPTS)


def test_typing_waits_for_the_users_modifiers(notepad, monkeypatch):
    run("xdotool keydown ctrl")
    with monkeypatch.context() as patch, pytest.raises(DesktopError, match="held down"):  # noqa: PT012
        patch.setattr(ports, "_KEY_RELEASE_TIMEOUT_S", 0.05)
        type_text("lost")
    with system.keyboard(cancel := CancelToken()) as keyboard:
        cancel.cancel()
        with pytest.raises(Cancelled):
            keyboard.type("stopped")
    typing = threading.Thread(target=type_text, args=["avx"])
    typing.start()
    time.sleep(0.2)
    run("xdotool keyup ctrl")
    typing.join()
    wait_for_text(notepad, "avx")


def test_combinations_and_media_keys_can_be_pressed(notepad):
    type_text("old")
    system.press_keys("Ctrl+A")
    type_text("newer")
    wait_for_text(notepad, "newer")
    with registered_keys(talk="Volume Up") as log:
        system.press_keys("Volume Up")
        wait_until(lambda: log.events == ONE_PRESS)


def test_the_checks_tell_a_server_from_none(monkeypatch):
    assert (system.check_keys(), "XTEST" in system.check_typing()) == ("X11", True)
    monkeypatch.setenv("DISPLAY", "nonsense")
    with pytest.raises(DesktopError, match="Check DISPLAY"):
        system.check_keys()
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    with pytest.raises(DesktopError, match="no desktop"):
        system.check_typing()
