"""The window and the real assistant, on a machine that has no models yet."""

from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QDialog

from tests.support.devices import FakeDevice, FakeSoundSystem
from tests.support.hub import Fault, Hub
from tests.support.machines import pretend
from voicedesk.app.assistant import Assistant
from voicedesk.config.settings import SettingsStore
from voicedesk.install.profiles import Choice
from voicedesk.models.catalogue import MODELS, PROFILES
from voicedesk.models.store import ModelStore


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A fake Hugging Face hub that has no files."""
    with Hub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
        monkeypatch.delenv("HF_HUB_CACHE", raising=False)
        yield hub


@pytest.fixture
def sound():
    with FakeSoundSystem([]) as system:
        yield system


@pytest.fixture
def start(open_window, hub, sound):
    def start(**chosen):
        user = open_window(lambda emit: Assistant(SettingsStore(), Choice(**chosen), emit))
        running.enter_context(closing(user.assistant))
        user.assistant.start(download=False)
        return user

    with ExitStack() as running:
        yield start


def test_first_run_downloads_nothing_until_asked_and_explains_a_failure(start, hub, monkeypatch):
    pretend(ModelStore(), monkeypatch, 16, cpu_gb_per_s=24)
    user = start()
    user.find("Download and start")
    assert user.sees("Recommended")
    assert hub.requests == []
    user.click("Download and start")
    user.find("Try again")
    assert user.sees("The download did not finish.")
    assert not user.find_all("Dismiss")
    assert SettingsStore().current.profile == "auto"


def test_a_first_download_with_no_connection_shows_one_message_and_one_next_step(start, monkeypatch):
    pretend(ModelStore(), monkeypatch, 16, cpu_gb_per_s=24)
    with Hub() as stopped:
        monkeypatch.setenv("HF_ENDPOINT", stopped.url)
    monkeypatch.setattr("voicedesk.install.download.RETRY_DELAYS_S", ())
    user = start()
    user.click("Download and start")
    user.find("Try again")
    assert user.sees("Check the connection")
    assert not user.find_all("Dismiss")
    assert not user.sees("Stepping down")


def test_a_model_named_on_the_command_line_is_confirmed_and_shown_in_settings(start):
    user = start(llm="smollm2-135m")
    user.wait_until(lambda: user.sees("SmolLM2 135M"))
    assert not user.sees("Recommended")
    user.open_settings("Models")
    assert user.find("Chat model").currentData() == "smollm2-135m"


def test_talking_too_early_is_explained(start):
    user = start()
    user.tap("Ctrl+Space")
    user.wait_until(lambda: user.sees("not ready yet"))


def test_a_mistake_in_the_settings_file_is_shown(start, home):
    home.mkdir()
    (home / "settings.toml").write_text('speaking_rate = "<b>fast</b>"')
    user = start()
    user.wait_until(lambda: user.sees("speaking_rate cannot be '<b>fast</b>'"))


def test_settings_outlast_the_window(start):
    user = start()
    user.click("Settings")
    user.click("Talk key")
    user.tap("F9")
    user.find("Keep the microphone on standby").click()
    user.window.close()
    user = start()
    user.click("Settings")
    assert user.find("Talk key").text() == "F9"
    assert not user.find("Keep the microphone on standby").isChecked()


def test_a_missing_microphone_is_named_and_one_plugged_in_later_works(start, sound):
    user = start()
    user.click("Settings")
    user.wait_until(lambda: user.sees("No microphone was found"))
    usb = sound.plug(FakeDevice("USB", inputs=1))
    user.click("Conversation")
    user.click("Settings")
    user.wait_until(lambda: user.find("Microphone").findText("USB") > 0)
    assert not user.sees("No microphone was found")
    usb.say(0.3 * np.sin(np.arange(30 * usb.rate_hz, dtype=np.float32) / 20), usb.rate_hz)
    user.click("Test the microphone")
    user.wait_until(lambda: user.find("Microphone level").value() > 3)


class TestRestrictiveTerms:
    @pytest.fixture
    def asked(self, start, hub, monkeypatch):
        """A `User` who is being asked to accept the terms of their profile's first recogniser."""
        terms = {
            "terms": ("For <b>research</b> only.",),
            "attribution": "Built with Toys",
            "restrictive": True,
        }
        strict = replace(
            MODELS["whisper-tiny"], id="strict", name="Strict", repository="maker/strict", **terms
        )
        monkeypatch.setitem(MODELS, "strict", strict)
        monkeypatch.setitem(PROFILES, "tiny", replace(PROFILES["tiny"], asr=("strict", "whisper-tiny")))
        hub.always = Fault(silent=True)
        user = start(profile="tiny")
        user.wait_until(lambda: user.sees("For <b>research</b> only.") and user.sees("Built with Toys"))
        user.click("Download and start")
        user.find("Accept and download")
        user.visible(QDialog)[0].activateWindow()
        assert hub.requests == []
        return user

    def test_the_download_waits_for_a_deliberate_yes(self, asked, hub, qtbot):
        (question,) = asked.visible(QDialog)
        qtbot.keyClicks(question.focusWidget() or question, "a b\r")
        assert question.isVisible()
        asked.click("Accept and download")
        asked.wait_until(lambda: hub.requests and asked.sees("Built with Toys"))
        assert hub.requests[0].path.startswith("/maker/strict/")

    def test_declining_falls_back_to_the_profiles_next_model(self, asked, hub):
        asked.click("Decline")
        asked.wait_until(lambda: hub.requests and asked.sees("Stepping down from Strict to Whisper tiny"))
        assert hub.requests[0].path.startswith("/openai/whisper-tiny/")

    def test_closing_does_not_wait_for_an_answer(self, asked, hub):
        asked.assistant.close()
        assert hub.requests == []
