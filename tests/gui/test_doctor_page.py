from contextlib import ExitStack, closing

import pytest
from PySide6.QtWidgets import QApplication, QLabel

from tests.audio.sounds import tone
from tests.support.devices import FakeDevice, FakeSoundSystem
from tests.support.keyrings import use_keyring
from voicedesk.app.assistant import Assistant
from voicedesk.config.settings import SettingsStore
from voicedesk.doctor import examination
from voicedesk.doctor.checks import Check, ChecksFinished
from voicedesk.gui.doctor_page import DoctorPage
from voicedesk.install.profiles import Choice


@pytest.fixture
def sound():
    with FakeSoundSystem([]) as system:
        yield system


@pytest.fixture
def user(open_window, sound, monkeypatch):
    """A `User` whose window has a real assistant and no models."""
    use_keyring(monkeypatch)
    monkeypatch.setattr("voicedesk.doctor.sound.LEVEL_TEST_S", 0.5)
    monkeypatch.setattr(examination, "check_runtime", lambda backends, cancel: [])
    with ExitStack() as running:
        yield open_window(
            lambda emit: running.enter_context(closing(Assistant(SettingsStore(), Choice(), emit)))
        )


def test_a_problem_is_shown_mended_tested_and_reported(user, sound):
    user.receive_turn(1, "my locker is 214", "Your locker is noted.")
    user.open_settings("Doctor")
    user.wait_until(lambda: user.sees(" your attention."))
    assert user.find_all("Problem: microphone")
    assert user.sees("Plug one in")

    usb = sound.plug(FakeDevice("<b>USB</b>", inputs=1))
    user.click("Check again")
    user.wait_until(lambda: user.sees(" your attention."))
    assert not user.find_all("Problem: microphone")
    user.click("What is in order")
    assert user.find_all("In order: microphone")
    assert not usb.times_opened

    usb.say(tone(2), 16_000)
    user.click("Test the microphone level")
    user.wait_until(lambda: user.find("Microphone level").value() > 4)
    user.wait_until(lambda: user.sees("That is a good level.") and not usb.is_open)

    user.click("Copy report")
    copied = QApplication.clipboard().text()
    assert all(part in copied for part in ("-13 dBFS", "“<b>USB</b>”", "Fix: Plug in a speaker"))
    assert "locker" not in copied


def test_results_are_laid_out_before_they_are_first_painted(open_window):
    user = open_window()
    user.open_settings("Doctor")
    page = user.window.findChild(DoctorPage)
    page.show_event(
        ChecksFinished(tuple(Check("sound", f"device {n}", "warning", "Quiet.") for n in range(30)), False)
    )
    lines = [each for each in page.findChildren(QLabel) if each.text() == "Quiet."]
    assert min(each.height() for each in lines) >= lines[0].fontMetrics().height()
    assert page.widget().height() > 60 * lines[0].fontMetrics().height()


def test_settings_warn_of_one_headset_for_both_until_another_microphone_is_chosen(user, sound):
    for device in (
        FakeDevice("Buds", inputs=1),
        FakeDevice("Buds", outputs=2),
        FakeDevice("Webcam", inputs=1),
    ):
        sound.plug(device)
    user.open_settings("General")
    user.wait_until(lambda: user.sees("one Bluetooth headset"))
    chooser = user.find("Microphone")
    chooser.setCurrentText("Webcam")
    chooser.activated.emit(chooser.currentIndex())
    assert not user.sees("one Bluetooth headset")
    assert (user.assistant.settings.current.microphone, user.assistant.settings.current.speaker) == (
        "Webcam",
        "",
    )
