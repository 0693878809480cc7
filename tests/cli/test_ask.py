import numpy as np
import pytest

from tests.support.devices import FakeDevice
from tests.support.engines import ScriptedChat, words
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.audio.files import AudioWriter, read_audio
from voicedesk.errors import VoicedeskError
from voicedesk.paths import QUESTION_CLIP

QUESTION = "What is the capital of France?"


def write_silence(path, seconds):
    with AudioWriter(path) as file:
        file.write(np.zeros(seconds * SPEECH_RATE_HZ, np.float32), SPEECH_RATE_HZ)


def test_a_recorded_question_gives_every_field_and_the_reply_of_a_typed_one(run, loaded):
    result = run("ask", "--audio", QUESTION_CLIP, "--out", "a.wav", "--json")
    turn = result.json
    timings = turn.pop("timings_ms")
    assert (result.status, result.err) == (0, "")
    assert "Paris" in turn["reply"]
    assert turn == {
        "heard": QUESTION,
        "reply": run("ask", "-", "--out", "b.wav", stdin=QUESTION.encode()).out.removesuffix("\n"),
        "spoken": turn["reply"],
        "skill": None,
        "changed": False,
        "cut": None,
        "models": {"asr": "parakeet", "llm": "smollm2-360m", "tts": "piper-ljspeech"},
        "backend": {"asr": "cpu", "llm": "cpu", "tts": "cpu"},
    }
    assert timings.pop("wait") == sum(timings.values())
    assert timings.keys() == {"asr", "llm", "tts"}
    assert min(timings.values()) > 0


def test_the_reply_keeps_what_the_voice_is_not_given(run, loaded, chat, monkeypatch, hear):
    reply = "**Good** morning! 🎉 There are 20 people here."
    monkeypatch.setattr(chat, "reply", ScriptedChat(f"<think>Hm.</think> {reply}").reply)
    turn = run("ask", "Hello", "--out", "a.wav", "--json").json
    assert (turn["heard"], turn["reply"]) == ("Hello", reply)
    assert turn["spoken"] == "Good morning! There are twenty people here."
    assert turn["models"]["asr"] is turn["backend"]["asr"] is None
    assert words(hear(np.concatenate([*read_audio("a.wav")])))[:2] == ["good", "morning"]


def test_a_reply_cannot_drive_the_terminal(run, loaded, chat, monkeypatch):
    monkeypatch.setattr(chat, "reply", ScriptedChat("Hi\x1b[2J\x07.").reply)
    assert run("ask", "Hello", "--out", "a.wav").out == "Hi[2J.\n"


def test_a_failed_turn_leaves_the_old_file_alone(run, loaded, chat, monkeypatch, tmp_path):
    monkeypatch.setattr(chat, "reply", ScriptedChat(["One. Two", VoicedeskError("It broke.")]).reply)
    (tmp_path / "a.wav").write_bytes(b"old")
    result = run("ask", "Hello", "--out", "a.wav")
    assert (result.status, result.out, result.err) == (1, "One. Two\n", "voicedesk: It broke.\n")
    assert (tmp_path / "a.wav").read_bytes() == b"old"


def test_without_a_speaker_the_reply_is_still_printed(run, loaded):
    result = run("ask", QUESTION)
    assert result.status == 0
    assert "Paris" in result.out
    assert "--out" in result.err


def test_a_recording_without_speech_gets_no_reply(run, loaded):
    write_silence("quiet.wav", 2)
    result = run("ask", "--audio", "quiet.wav", "--out", "a.wav", "--json")
    assert (result.status, result.json["heard"], result.json["reply"]) == (0, "", "")
    assert "no speech in quiet.wav" in result.err


@pytest.mark.parametrize(
    ("given", "cause"),
    [([" "], "is empty"), (["a" * 20_001], "limit is 20,000"), (["--audio", "gone.wav"], "gone.wav")],
    ids=["blank", "long", "missing"],
)
def test_a_bad_question_is_refused_before_any_download(run, no_models, given, cause):
    assert cause in run("ask", *given).cause


def test_a_recording_past_the_limit_is_refused(run, no_models):
    write_silence("long.wav", 301)
    assert "long.wav is over 5 minutes" in run("ask", "--audio", "long.wav").cause


def test_the_demo_names_the_file_that_it_wrote_for_want_of_a_speaker(run, loaded, home):
    result = run("demo")
    heard, reply, timings, file = result.out.splitlines()
    assert (result.status, result.err) == (0, "")
    assert heard.endswith(QUESTION)
    assert "Paris" in reply
    assert "wait" in timings
    assert file.endswith(str(home / "demo.wav"))
    assert np.concatenate([*read_audio(home / "demo.wav")]).max() > 0.05


def test_the_demo_plays_its_reply_with_the_light_profile_whatever_is_saved(run, loaded, sound, home):
    home.mkdir()
    (home / "settings.toml").write_text('profile = "standard"\nllm = "qwen3-4b"\n')
    speaker = sound.plug(FakeDevice("Speaker", outputs=2))
    assert run("demo", "--json").json["models"]["llm"] == "smollm2-360m"
    assert speaker.played.max() > 0.05
    assert not (home / "demo.wav").exists()
