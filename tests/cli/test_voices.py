from datetime import UTC, datetime

import numpy as np
import pytest

from tests.support import mimic
from tests.support.devices import FakeDevice
from tests.support.mimic import SENTENCE, is_about
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.audio.files import AudioWriter, read_audio
from voicedesk.config.settings import SettingsStore
from voicedesk.engines.common.tts_watchdog import VoiceError
from voicedesk.engines.protocols import Line
from voicedesk.voices.names import PREVIEW_TEXT
from voicedesk.voices.saved import SavedVoices

ADD = ("voices", "add", "Gran", "--from", "gran.wav")
CREDIT = "voicedesk: Built with Mimicry\n"
OUT = ("--out", "out.wav")


def write(path, samples):
    with AudioWriter(path) as file:
        file.write(samples, SPEECH_RATE_HZ)


@pytest.fixture(autouse=True)
def engines(monkeypatch, tmp_path, recognizer, voice, speak):
    write(tmp_path / "gran.wav", np.pad(speak(SENTENCE), 2 * SPEECH_RATE_HZ))
    return mimic.install(monkeypatch, tmp_path, recognizer, voice)


@pytest.fixture
def gran(run):
    assert run(*ADD, "--speaker-consents", "--transcript", SENTENCE).status == 0
    return SavedVoices().sample("Gran")


def listed(run):
    return {voice["name"]: voice for voice in run("voices", "list", "--json").json}


def test_a_voice_is_added_with_its_words_chosen_used_and_removed(run, engines):
    began = datetime.now(UTC).replace(microsecond=0)
    assert run(*ADD, "--speaker-consents").status == 0
    saved = listed(run)["Gran"]
    assert is_about(saved["transcript"])
    assert began <= datetime.fromisoformat(saved["consented_at"]) <= datetime.now(UTC)
    assert (saved["kind"], saved["chosen"], "mimic" in saved["models"]) == ("saved", False, True)

    assert run("voices", "use", "gran").status == 0
    assert [name for name, voice in listed(run).items() if voice["chosen"]] == ["Gran"]
    assert run("voices", "correct", "Gran", "Other words.").status == 0
    result = run("ask", "Hello", "--json", *OUT)
    assert (result.json["models"]["tts"], result.err) == ("mimic", CREDIT)
    assert engines["mimic"].sample.transcript == "Other words."

    assert run("voices", "remove", "Gran").status == 0
    assert "Gran" not in listed(run)
    assert run("say", "Hello", *OUT).err == CREDIT
    assert engines["mimic"].sample is None
    assert "no saved voice called “Gran”" in run("voices", "remove", "Gran").cause


def test_the_list_has_models_and_speakers_and_marks_the_one_in_use(run):
    voices = listed(run)
    assert voices["Finch"] == {
        "name": "Finch",
        "kind": "speaker",
        "models": ["mimic"],
        "installed": True,
        "chosen": False,
    }
    assert (voices["piper-john"]["kind"], voices["piper-john"]["installed"]) == ("model", False)
    (marked,) = (line for line in run("voices", "list").out.splitlines() if line.startswith("*"))
    assert "piper-ljspeech" in marked


@pytest.mark.parametrize(
    ("typed", "terminal"), [(b"y\n", False), (b"\n", True), (b"no\n", True), (b"", True)]
)
def test_nothing_but_a_yes_or_its_own_flag_is_consent(run, typed, terminal):
    result = run(*ADD, "--yes", stdin=typed, terminal=terminal)
    assert result.status == 1
    assert "--speaker-consents" in result.err
    assert SavedVoices().all() == []


def test_at_a_terminal_consent_is_asked_and_the_words_can_be_corrected(run):
    result = run(*ADD, "--json", stdin="yes\nGuten Morgen, Zoë.\n".encode(), terminal=True)
    assert "my sister" in result.err.lower()
    assert result.json["transcript"] == SavedVoices().get("Gran").transcript == "Guten Morgen, Zoë."


def test_ten_seconds_at_the_microphone(run, sound, speak):
    assert "--from FILE" in run("voices", "add", "Me", "--speaker-consents").err
    microphone = sound.plug(FakeDevice("Microphone", inputs=2))
    microphone.say(np.pad(speak(SENTENCE), SPEECH_RATE_HZ), SPEECH_RATE_HZ)
    result = run("voices", "add", "Me", "--speaker-consents", "--json")
    assert "Recording: 10 " in result.err
    assert is_about(result.json["transcript"])
    assert result.json["seconds"] < 7
    assert not microphone.is_open


def test_a_bad_clip_or_name_is_refused_before_any_question(run, gran, speak):
    write("short.wav", speak("Hello."))
    for name, file, reason in [
        ("Al", "short.wav", "too short"),
        ("Al", "no.wav", "Cannot read"),
        ("wren", "gran.wav", "built-in"),
    ]:
        assert reason in run("voices", "add", name, "--from", file, terminal=True).cause


def test_sound_without_words_makes_no_voice(run):
    times = np.arange(5 * SPEECH_RATE_HZ) / SPEECH_RATE_HZ
    write("gran.wav", (0.3 * np.sin(2 * np.pi * 440 * times) * np.sin(np.pi * times)).astype(np.float32))
    assert "No words were heard" in run(*ADD, "--speaker-consents").cause


@pytest.mark.parametrize("command", [("say", "Hello"), ("ask", "Hello"), ("demo",)])
def test_every_command_takes_a_speaker_or_a_saved_voice(run, engines, gran, command):
    assert run(*command, "--tts", "mimic", "--voice", "finch", *OUT).status == 0
    assert engines["mimic"].voice_options[-1].speaker == "Finch"
    assert run(*command, "--tts", "mimic", "--voice", "Gran", *OUT).status == 0
    assert engines["mimic"].sample == gran


@pytest.mark.parametrize("command", [("say", "Hello"), ("ask", "Hello"), ()])
def test_a_voice_that_cannot_be_had_is_an_error_if_named(run, gran, command):
    assert "cannot speak as “Wren”. That voice needs mimic." in run(*command, "--voice", "Wren").cause
    assert "cannot speak as “Gran”" in run(*command, "--voice", "Gran").cause
    assert "Did you mean “Gran”?" in run(*command, "--voice", "Grann").cause


@pytest.mark.parametrize("name", ["Wren", "Gran", "Nobody"])
def test_and_only_a_notice_if_it_is_in_the_settings(run, gran, hear, name):
    SettingsStore().update(voice=name)
    result = run("say", SENTENCE, *OUT)
    assert (result.status, result.err.count("\n")) == (0, 1)
    assert "default voice is used" in result.err
    assert is_about(hear(np.concatenate([*read_audio("out.wav")])))


def test_a_preview_finds_the_model_and_changes_no_setting(run, engines, gran, hear):
    assert run("voices", "preview", "Gran", *OUT).status == 0
    assert engines["mimic"].sample == gran
    assert run("voices", "preview", "piper-ljspeech", *OUT).status == 0
    assert is_about(hear(np.concatenate([*read_audio("out.wav")])), PREVIEW_TEXT)
    assert not SettingsStore().path.exists()


def test_a_model_that_is_not_installed_is_not_chosen_without_leave_to_download(run):
    assert "Nothing was downloaded" in run("voices", "use", "piper-john").err
    assert "Piper John" in run("say", "Hello", "--voice", "piper-john", *OUT).err
    assert SettingsStore().current.tts == ""


def test_a_script_is_cast_made_speakable_and_performed(run, engines, gran):
    SettingsStore().update(tts="mimic", speaking_rate=1.5)
    engines["mimic"].word_s = 0.2
    script = "Al: It costs **$5**.\r\nGran: Too much!\r\nAl: 👍\r\nAl: Take it."
    result = run("say", "-", "--voice", "Finch", "--json", *OUT, stdin=script.encode("utf-16"))
    assert result.json["spoken"] == "It costs five dollars. Too much! Take it."
    ((lines, (al, her)),) = engines["mimic"].performed
    assert lines == [Line(0, "It costs five dollars."), Line(1, "Too much!"), Line(0, "Take it.")]
    assert (al.speaker, her.sample) == ("Finch", gran)
    played = np.concatenate([*read_audio("out.wav", engines["mimic"].rate_hz)])
    assert engines["mimic"].words_in(played) == pytest.approx(8 / 1.5, rel=0.1)
    assert run("say", script, "--dry-run").out == (
        "Al (Wren): It costs five dollars.\nGran: Too much!\nAl (Wren): Take it.\n"
    )


def test_a_script_is_ordinary_text_on_request_or_to_a_model_with_one_voice(run):
    script = "Al: Hello.\nBo: Hi."
    for options in (["--tts", "mimic", "--no-script"], []):
        assert run("say", script, "--dry-run", *options).out == "Al: Hello. Bo: Hi.\n"
    result = run("say", script, "--script", *OUT)
    assert result.status == 2
    assert "one voice at a time" in result.err


def test_a_performance_that_fails_leaves_no_file(run, engines, monkeypatch, tmp_path):
    def speak_script(script, cast, cancel):
        yield from engines["mimic"].open(cast[0], cancel).speak("One two")
        raise VoiceError("fell silent")

    monkeypatch.setattr(engines["mimic"], "speak_script", speak_script)
    result = run("say", "Speaker 1: Hello.", "--tts", "mimic", *OUT)
    assert result.status == 1
    assert "fell silent" in result.err
    assert not (tmp_path / "out.wav").exists()
