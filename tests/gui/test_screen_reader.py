"""The whole program with no models, used by keyboard and through a real accessibility bus."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("jeepney", reason="needs Linux")

from tests.support.desk import VirtualDesk
from tests.support.devices import wait_until
from tests.support.portal import private_session
from tests.support.screen_reader import LAUNCHER, screen_reader
from voicedesk.config.settings import SettingsStore
from voicedesk.desktop.wayland.focus import focus

pytestmark = pytest.mark.skipif(
    bool(VirtualDesk.missing()) or not LAUNCHER.exists(), reason="needs a virtual desk and at-spi2-core"
)


@pytest.fixture
def running(tmp_path, monkeypatch):
    monkeypatch.setenv("VOICEDESK_MODELS", str(tmp_path / "models"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with private_session(monkeypatch), VirtualDesk() as desk:
        env = desk.env | {"DBUS_SESSION_BUS_ADDRESS": os.environ["DBUS_SESSION_BUS_ADDRESS"]}
        with (
            screen_reader(env) as reader,
            subprocess.Popen([sys.executable, "-m", "voicedesk"], env=env) as ours,
        ):
            try:
                reader.find("Not now")
                window = ["xdotool", "search", "--sync", "--onlyvisible", "--name", "^voicedesk"]
                subprocess.run([*window, "windowfocus", "--sync"], env=env, check=True, timeout=60)
                yield desk, reader
            finally:
                ours.kill()


def unnamed(reader):
    return [node.role for node in reader.nodes() if {"focusable", "enabled"} <= node.states and not node.name]


def test_a_new_user_keeps_a_list_and_visits_every_place_without_sight(running):
    desk, reader = running
    assert unnamed(reader) == []
    wait_until(lambda: focus().program == "voicedesk", 30)  # as dictation asks on Wayland
    reader.press("Not now")
    wait_until(lambda: "focused" in reader.find("Message").states, 30)
    desk.type_line("Add milk to my shopping list")
    wait_until(lambda: any("milk" in text for text in reader.announcements()), 60)

    reader.press("Lists")
    assert reader.find("milk").role == "check box"
    reader.press("milk")
    wait_until(lambda: "checked" in reader.find("milk").states, 30)

    reader.press("Settings")
    reader.press("Save conversations")
    wait_until(lambda: not SettingsStore().current.keep_history, 30)

    for place in ("Files", "Voices", "Settings", "Models", "Hardware", "Doctor", "Conversation"):
        reader.press(place)
        wait_until(lambda place=place: "checked" in reader.find(place).states, 30)
        assert unnamed(reader) == [], place
