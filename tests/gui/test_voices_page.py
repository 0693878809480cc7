"""The Voices page over the real assistant, with the real recogniser and Piper."""

from contextlib import ExitStack, closing
from datetime import UTC, datetime

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QLineEdit

from tests.support import mimic
from tests.support.devices import FakeSoundSystem
from tests.support.mimic import SENTENCE, is_about
from tests.support.screens import clipped
from voicedesk.app.assistant import Assistant
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.audio.files import AudioWriter
from voicedesk.config.settings import SettingsStore
from voicedesk.conversation.events import Phase
from voicedesk.errors import VoicedeskError
from voicedesk.install.profiles import Choice
from voicedesk.voices.clips import read_clip
from voicedesk.voices.names import PREVIEW_TEXT
from voicedesk.voices.saved import SavedVoices

PIPER = "Piper LJ Speech (American)"


@pytest.fixture
def engines(open_window, monkeypatch, tmp_path, recognizer, voice):
    return mimic.install(monkeypatch, tmp_path, recognizer, voice)


@pytest.fixture
def sound():
    with FakeSoundSystem() as system:
        yield system


@pytest.fixture
def start(open_window, engines, sound):
    def start(overrides=None, **settings):
        SettingsStore().update(microphone_standby=False, **settings)
        user = open_window(lambda emit: Assistant(SettingsStore(), Choice(), emit, overrides=overrides))
        running.enter_context(closing(user.assistant))
        user.assistant.start(download=False)
        user.tap("Ctrl+4")
        user.wait_until(lambda: any(each.accessibleName().startswith("In use") for each in user.visible()))
        return user

    with ExitStack() as running:
        yield start


@pytest.fixture
def recording(speak, tmp_path):
    with AudioWriter(tmp_path / "gran.wav") as file:
        file.write(speak(SENTENCE), SPEECH_RATE_HZ)
    return tmp_path / "gran.wav"


@pytest.fixture
def gran(recording):
    return SavedVoices().add("Gran", read_clip(recording), SENTENCE, datetime.now(UTC))


def voice_options_of_a_turn(user, engine):
    """Runs a turn, and returns the voice options that the engine was given for it."""
    user.wait_until(lambda: user.assistant.phase is Phase.IDLE)
    before = len(engine.voice_options)
    user.assistant.send("Hello")
    user.wait_until(lambda: len(engine.voice_options) > before)
    return engine.voice_options[-1]


def open_new_voice_dialog(user):
    user.click("Add a voice…")
    assert not user.find("Record").isEnabled()
    assert not user.find("Choose a file…").isEnabled()
    user.find("The speaker consents").click()


def pick_file(user, path):
    user.click("Choose a file…")
    (browser,) = user.visible(QFileDialog)
    browser.findChild(QLineEdit).setText(str(path))
    browser.accept()


def save_as(user, name):
    user.find("Name").setText(name)
    user.click("Save")


def test_a_voice_is_recorded_named_used_and_removed(start, sound, speak, engines):
    user = start()
    open_new_voice_dialog(user)
    sound.microphone.say(np.pad(speak(SENTENCE), SPEECH_RATE_HZ // 4), SPEECH_RATE_HZ)
    user.click("Record")
    user.wait_until(lambda: user.sees(" s left") and user.find("Microphone level").value() > 2)
    user.wait_until(lambda: not sound.microphone.is_saying)
    user.click("Finish")
    assert is_about(user.find("Words in the recording").toPlainText())
    user.wait_until(lambda: not sound.microphone.is_open)
    user.find("Words in the recording").setPlainText("The corrected words.")
    save_as(user, "Wren")
    user.wait_until(lambda: user.sees("built-in"))
    save_as(user, "<b>Me</b> & I")
    user.wait_until(lambda: not user.visible(QDialog))

    user.click("Use: <b>Me</b> & I")
    user.find("In use: <b>Me</b> & I")
    assert voice_options_of_a_turn(user, engines["mimic"]).sample.transcript == "The corrected words."
    assert (SettingsStore().current.tts, SettingsStore().current.voice) == ("mimic", "<b>Me</b> & I")

    user.click("Remove <b>Me</b> & I")
    user.click("Remove")
    user.wait_until(lambda: not user.sees("<b>Me</b>") and not SettingsStore().current.voice)
    user.find("In use: Mimic")
    assert voice_options_of_a_turn(user, engines["mimic"]).sample is None
    assert SavedVoices().all() == user.find_all("Dismiss") == []


def test_a_bad_file_is_explained_and_a_good_one_can_follow(start, recording, tmp_path, sound):
    user = start()
    open_new_voice_dialog(user)
    with AudioWriter(tmp_path / "quiet.wav") as file:
        file.write(np.zeros(5 * SPEECH_RATE_HZ, np.float32), SPEECH_RATE_HZ)
    pick_file(user, tmp_path / "quiet.wav")
    user.wait_until(lambda: user.sees("quiet.wav is silent"))
    pick_file(user, recording)
    user.click("Play the recording")
    user.wait_until(lambda: sound.speaker.played.any())
    save_as(user, "Gran")
    user.find("Use: Gran")
    assert is_about(SavedVoices().get("Gran").transcript)


@pytest.mark.parametrize("way_out", ["Cancel", "The speaker consents"])
def test_leaving_or_withdrawing_consent_closes_the_microphone_and_keeps_nothing(start, sound, way_out):
    user = start()
    open_new_voice_dialog(user)
    user.click("Record")
    user.wait_until(lambda: user.sees(" s left"))
    user.find(way_out).click()
    user.wait_until(lambda: not sound.microphone.is_open and not user.sees(" s left"))
    assert not user.sees("silent")
    assert SavedVoices().all() == []


def test_previews_sound_without_changing_the_voice_in_use(start, sound, engines, gran, hear):
    user = start()
    user.click(f"Preview {PIPER}")
    user.wait_until(lambda: not user.find(f"Preview {PIPER}").accessibleDescription())
    played = sound.speaker.played
    assert is_about(hear(played[played != 0], sound.speaker.rate_hz), PREVIEW_TEXT)
    user.find("Speaker of Mimic").setCurrentText("Gran (saved)")
    user.click("Preview Mimic")
    user.wait_until(lambda: engines["mimic"].given == PREVIEW_TEXT.split())
    assert engines["mimic"].sample.transcript == SENTENCE
    assert user.find_all(f"In use: {PIPER}")
    assert not user.find("Preview Piper John (American)").isEnabled()


@pytest.mark.parametrize("keys", ["Esc", "Ctrl+1", "Ctrl+Space"])
def test_a_preview_stops_on_escape_another_page_or_the_talk_key(start, engines, keys):
    user = start()
    engines["mimic"].word_s = 60
    user.click("Preview Mimic")
    preview = user.find("Preview Mimic")
    user.wait_until(lambda: "Playing" in preview.accessibleDescription())
    user.key_down(keys) if keys == "Ctrl+Space" else user.tap(keys)
    user.wait_until(lambda: not preview.accessibleDescription())


def test_a_speaker_is_chosen_by_keyboard_and_the_credit_shows_on_every_page(start, engines, gran):
    user = start()
    user.find("Use: Gran")
    user.find("Add a voice…").setFocus()
    reached = []
    while "Speaker of Mimic" not in reached:
        user.tap("Tab")
        reached.append(QApplication.focusWidget().accessibleName())
        assert len(reached) < 100
    assert reached[:4] == [
        "Correct the words of Gran",
        "Remove Gran",
        "Play the recording of Gran",
        "Use: Gran",
    ]
    assert all(reached)
    for keys in ("Down", "Shift+Tab", "Space"):
        user.tap(keys)
    user.find("In use: Mimic")
    assert voice_options_of_a_turn(user, engines["mimic"]).speaker == "Finch"
    user.tap("Ctrl+1")
    assert user.sees("Built with Mimicry")
    user.tap("Ctrl+4")
    user.click(f"Use: {PIPER}")
    user.find(f"In use: {PIPER}")
    user.tap("Ctrl+1")
    assert not user.sees("Built with Mimicry")
    assert user.find_all("Dismiss") == []


def test_a_corrected_transcript_reaches_the_voice_in_use(start, engines, gran):
    user = start(tts="mimic", voice="Gran")
    user.click("Correct the words of Gran")
    user.find("Words in the recording").setPlainText("Other words.")
    user.click("Save")
    user.wait_until(lambda: engines["mimic"].sample and engines["mimic"].sample.transcript == "Other words.")


def test_a_download_is_asked_for_and_one_that_fails_leaves_the_voice_as_it_was(start, engines):
    user = start(tts="mimic", voice="Finch")
    user.click("Download: Piper John (American)")
    user.click("Cancel")
    assert SettingsStore().current.tts == "mimic"
    user.click("Download: Piper John (American)")
    user.click("Download")
    user.find("Dismiss")
    user.wait_until(lambda: SettingsStore().current.tts == "mimic")
    assert SettingsStore().current.voice == voice_options_of_a_turn(user, engines["mimic"]).speaker == "Finch"


def test_after_a_model_fails_to_load_the_one_before_comes_back(start, engines):
    user = start()
    engines["mimic"] = None
    user.click("Use: Mimic")
    user.find("Dismiss")
    user.wait_until(lambda: user.assistant.phase is Phase.IDLE)
    user.find(f"In use: {PIPER}")
    assert SettingsStore().current.tts != "mimic"


def test_the_page_fits_the_narrowest_window(start, gran):
    user = start()
    user.window.resize(user.window.minimumSize())
    user.find("Use: Gran")
    user.click("More voices")
    user.wait_until(lambda: not clipped(user))


def test_the_option_overrides_the_setting_and_is_not_saved(start, engines):
    user = start({"voice": "Finch"}, tts="mimic", voice="Wren")
    user.assistant.change_settings(speaking_rate=1.5)
    voice_options = voice_options_of_a_turn(user, engines["mimic"])
    assert (voice_options.speaker, voice_options.rate, SettingsStore().current.voice) == (
        "Finch",
        1.5,
        "Wren",
    )


def test_a_voice_that_the_model_lacks_falls_back_to_its_default(start, gran):
    user = start(voice="Gran")
    assert user.sees("cannot speak as “Gran”")
    assert user.find_all(f"In use: {PIPER}")


def test_a_recording_that_the_model_fails_on_falls_back_to_its_default(start, engines, gran, monkeypatch):
    def open_unless_cloning(voice_options, cancel, working=engines["mimic"].open):
        if voice_options.sample:
            raise VoicedeskError("It is too noisy.")
        return working(voice_options, cancel)

    monkeypatch.setattr(engines["mimic"], "open", open_unless_cloning)
    user = start(tts="mimic", voice="Gran")
    assert user.sees("in place of “Gran”. It is too noisy.")
    assert voice_options_of_a_turn(user, engines["mimic"]).sample is None


def test_hear_directly_is_offered_with_a_model_that_accepts_audio(start, engines, sound, speak):
    user, name = start(), "Let the chat model hear directly"
    user.tap("Ctrl+M")
    assert user.find_all(name) == []
    user.tap("Ctrl+4")
    user.click("Use: Parrot")
    user.find("In use: Parrot")
    user.tap("Ctrl+M")
    user.find(name).click()
    parrot = engines["parrot"]
    user.wait_until(lambda: parrot.asked[-1][-1].audio is not None and user.assistant.phase is Phase.IDLE)
    sound.microphone.say(np.pad(speak("Good morning."), (0, 4000)), SPEECH_RATE_HZ)
    user.key_down("Ctrl+Space")
    user.wait_until(lambda: not sound.microphone.is_saying)
    user.key_up("Ctrl+Space")
    user.wait_until(lambda: "morning" in parrot.asked[-1][-1].text)
    assert parrot.asked[-1][-1].audio.any()
    assert SettingsStore().current.hear_directly
