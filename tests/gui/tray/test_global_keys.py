"""The real window's settings and cards, with keys grabbed on a private X server."""

import shutil
import subprocess

import pytest

from tests.support.desk import VirtualDesk
from tests.support.keys import registered_keys, use_display
from voicedesk.app.model_events import ModelsLoaded
from voicedesk.config.settings import SettingsStore
from voicedesk.desktop.ports import KeyAction

pytestmark = pytest.mark.skipif(bool(VirtualDesk.missing()), reason=f"needs {VirtualDesk.missing()}")

DEFAULT = "Super+Alt+A"


@pytest.fixture(scope="module")
def desk():
    with VirtualDesk() as desk:
        yield desk


@pytest.fixture
def start(desk, user, monkeypatch):
    keys = user.window.tray_controller.keys

    def start():
        keys.start()
        user.wait_until(lambda: len(keys.bindings) == 2)
        return keys

    use_display(desk, monkeypatch)
    yield start
    keys.pause()


def choose(user, keys, field="Global talk key"):
    user.find(field).setFocus()
    user.find(field).click()
    user.tap(keys)


def hold(user, keys):
    user.assistant.calls.clear()
    subprocess.run(["xdotool", "keydown", keys, "sleep", "0.4", "keyup", keys], check=True)
    user.wait_until(lambda: "release" in user.assistant.calls)
    return [call for call in user.assistant.calls if call in ("press", "release")]


def test_first_run_has_the_user_try_the_key_once(user, start):
    start()
    assert not user.sees("Try it now")
    user.receive(ModelsLoaded({}))
    assert user.sees(f"Try it now: hold {DEFAULT}")
    assert hold(user, "super+alt+a") == ["press", "release"]
    assert user.sees("It works.")
    assert SettingsStore().current.global_key_tried


def test_a_new_key_works_at_once_and_is_saved_and_an_old_or_unwanted_one_is_given_back(user, start):
    start()
    user.click("Settings")
    choose(user, "Ctrl+F9")
    user.wait_until(lambda: SettingsStore().current.global_talk_key == "Ctrl+F9")
    assert hold(user, "ctrl+F9") == ["press", "release"]
    user.find("Turn off: Dictation key").click()
    assert (user.find("Dictation key").text(), SettingsStore().current.dictation_key) == ("Off", "")
    with registered_keys(talk=DEFAULT, dictate="Super+Alt+Z") as other:
        assert all(binding.key for binding in other.bindings.values())


def test_a_new_key_is_not_taken_while_it_still_repeats(user, start, qtbot):
    keys = start()
    user.click("Settings")
    user.find("Global talk key").setFocus()
    user.find("Global talk key").click()
    user.key_down("F9")
    user.key_up("F9", after_ms=500)
    user.key_down("F9", after_ms=0)
    qtbot.wait(100)
    with registered_keys(talk="F9") as other:
        assert other.bindings[KeyAction.TALK].key
    user.key_up("F9")
    user.wait_until(lambda: keys.name(KeyAction.TALK) == "F9")


def test_a_key_that_cannot_work_is_refused_and_the_old_one_goes_on_working(user, start):
    keys = start()
    user.click("Settings")
    with registered_keys(talk="F9"):
        for wanted, reason in [("F9", "is taken"), ("K", "for typing"), ("Meta+Alt+Z", "other global key")]:
            choose(user, wanted)
            user.wait_until(lambda reason=reason: user.sees(reason))
    user.find("Global talk key").click()
    user.key_down("Ctrl+Meta")
    user.key_up("Ctrl+Meta")
    assert user.sees("only modifiers")
    user.wait_until(lambda: len(keys.bindings) == 2)
    assert user.find("Global talk key").text() == SettingsStore().current.global_talk_key == DEFAULT
    assert hold(user, "super+alt+a") == ["press", "release"]


def test_a_bad_key_in_the_file_is_named_and_the_other_still_works(user, start):
    user.assistant.change_settings(dictation_key="Ctrl+Win")
    start()
    assert user.sees("dictation_key: “Ctrl+Win” has only modifiers")
    assert hold(user, "super+alt+a") == ["press", "release"]
    user.find("Change the keys").click()
    user.wait_until(lambda: not user.find("Dictation key").visibleRegion().isEmpty())


@pytest.mark.skipif(not shutil.which("dbus-daemon"), reason="needs dbus-daemon")
def test_wayland_without_the_portal_offers_a_command_and_the_windows_key_still_works(
    user, start, monkeypatch
):
    from tests.support.portal import wayland_session

    with wayland_session(monkeypatch):
        start()
    assert user.sees("The global keys are unavailable")
    assert user.sees("-m voicedesk ctl toggle")
    user.key_down("Ctrl+Space")
    user.key_up("Ctrl+Space")
    assert user.assistant.calls[-2:] == ["press", "release"]
