import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from voicedesk.app.assistant import DevicesListed
from voicedesk.app.model_events import ModelsLoaded
from voicedesk.audio.device.discovery import Device
from voicedesk.config.settings import DEFAULT_SYSTEM_PROMPT, MAX_PROMPT_CHARACTERS, SettingsStore
from voicedesk.models.catalogue import MODELS


@pytest.fixture
def user(user):
    user.click("Settings")
    return user


def saved():
    return SettingsStore().current


def devices(*names):
    return [Device(name, channels=1, rate_hz=48_000, is_default=False) for name in names]


def choose(user, name, value):
    chooser = user.find(name)
    chooser.setCurrentIndex(chooser.findData(value))
    chooser.activated.emit(chooser.currentIndex())


def test_devices_are_listed_on_opening_and_a_choice_is_saved(user):
    assert user.assistant.calls == ["list_devices"]
    user.receive(DevicesListed(devices("<b>USB</b> & co"), devices("Desk", "Headset")))
    user.find("Microphone").setFocus()
    user.tap("Down")
    choose(user, "Speaker", "Headset")
    assert user.find("Microphone").currentText() == "<b>USB</b> & co"
    assert (saved().microphone, saved().speaker) == ("<b>USB</b> & co", "Headset")


def test_an_unplugged_microphone_stays_chosen_and_a_new_one_appears(user):
    user.receive(DevicesListed(devices("USB"), []))
    choose(user, "Microphone", "USB")
    user.receive(DevicesListed([], []))
    assert user.sees("No microphone was found")
    assert user.find("Microphone").currentText() == "USB (not connected)"
    user.receive(DevicesListed(devices("Webcam"), []))
    assert not user.sees("No microphone was found")
    assert user.find("Microphone").findText("Webcam") > 0


def test_the_microphones_test_ends_with_the_page(user):
    user.click("Test the speaker")
    user.click("Test the microphone")
    user.click("Conversation")
    assert user.assistant.calls[1:] == ["test_speaker", ("test_microphone", True), ("test_microphone", False)]


@pytest.mark.parametrize(
    ("typed", "codes"),
    [("English, polish", "en, pl"), (" UKRAINIAN ,de, ", "uk, de"), ("English, Elvish", "")],
)
def test_languages_are_typed_by_name_or_code_and_saved_as_codes(user, typed, codes):
    user.find("Languages that you speak").setFocus()
    user.type(typed)
    user.tap("Return")
    assert saved().spoken_languages == codes
    assert user.sees("two-letter codes") == (not codes)


def test_a_model_is_downloaded_only_after_its_size_and_licence_are_accepted(user):
    user.click("Models")
    choose(user, "Voice", "piper-cori")
    assert user.sees("Piper Cori (British)")
    assert user.sees("114 MB · Public domain")
    user.click("Cancel")
    assert (saved().tts, user.find("Voice").currentData()) == ("", "")
    choose(user, "Voice", "piper-cori")
    user.click("Download")
    assert (saved().tts, user.find("Voice").currentData()) == ("piper-cori", "piper-cori")


def test_an_installed_model_is_used_without_a_question(user, monkeypatch):
    user.click("Models")
    monkeypatch.setattr(user.assistant.store, "is_installed", lambda model: True)
    choose(user, "Chat model", "smollm2-135m")
    assert saved().llm == "smollm2-135m"


def test_it_says_which_models_are_in_use_and_whether_they_have_been_run(user):
    user.click("Models")
    user.receive(ModelsLoaded({"llm": MODELS["qwen3-4b"]}))
    assert user.sees("In use: Qwen3 4B · 8.1 GB · Apache-2.0 · experimental: we have never run it")


def test_the_rate_is_saved_and_scrolling_past_it_changes_nothing(user):
    slider = user.find("Speaking rate")
    slider.setFocus()
    user.tap("Right")
    buttons = (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(slider, QWheelEvent(QPointF(), QPointF(), QPoint(), QPoint(0, 120), *buttons))
    assert saved().speaking_rate == 1.05
    assert user.sees("1.05×")


def test_the_prompt_is_saved_even_if_the_window_closes_at_once(user):
    user.find("How it should answer").setPlainText("Be <brief>.")
    user.window.close()
    assert saved().system_prompt == "Be <brief>."


def test_a_prompt_that_is_too_long_is_refused_and_stays_in_the_box(user):
    text = "a " * MAX_PROMPT_CHARACTERS
    user.find("How it should answer").setPlainText(text)
    user.wait_until(lambda: user.sees("system_prompt cannot be"))
    assert user.find("How it should answer").toPlainText() == text
    assert saved().system_prompt == DEFAULT_SYSTEM_PROMPT
    user.click("Restore the default")
    user.wait_until(lambda: not user.sees("system_prompt cannot be"))


def test_a_new_talk_key_replaces_the_old_at_once_and_after_a_restart(user, open_window):
    user.click("Talk key")
    user.tap("Alt+T")
    assert saved().talk_key == "Alt+T"
    user.click("Conversation")
    for open_user in (lambda: user, open_window):
        someone = open_user()
        someone.assistant.calls.clear()
        someone.tap("Ctrl+Space")
        someone.tap("Alt+T")
        assert someone.assistant.calls == ["press", "release"]


@pytest.mark.parametrize("keys", ["A", "Ctrl+N", "Ctrl+Q", "Control", "Tab"])
def test_a_key_that_cannot_work_is_refused_and_the_old_one_kept(user, keys):
    user.click("Talk key")
    user.tap(keys)
    assert user.sees("Try a function key")
    assert user.find("Talk key").text() == saved().talk_key == "Ctrl+Space"
    user.tap("Ctrl+Space")
    assert user.assistant.calls[1:] == ["press", "release"]


@pytest.mark.parametrize("keys", ["Esc", "Ctrl+Space"])
def test_keys_pressed_while_choosing_one_do_not_act(user, keys):
    user.click("Talk key")
    user.tap(keys)
    assert user.find("Talk key").text() == "Ctrl+Space"
    assert user.assistant.calls == ["list_devices"]


def test_an_unusable_key_in_the_file_is_named_and_the_default_works(open_window):
    SettingsStore().update(talk_key="Banana")
    user = open_window()
    assert user.sees("talk_key: “Banana” is not a key")
    user.tap("Ctrl+Space")
    assert user.assistant.calls[-2:] == ["press", "release"]
