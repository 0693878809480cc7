import numpy as np
import pytest

from tests.support import mimic
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.audio.files import AudioWriter, read_audio
from voicedesk.config.settings import SettingsStore
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.results import HEARING, CheckResult
from voicedesk.models.store import ModelStore
from voicedesk.paths import QUESTION_CLIP

ASK = ("ask", "--audio", QUESTION_CLIP, "--out", "out.wav", "--json")
QUESTION = np.concatenate([*read_audio(QUESTION_CLIP)])


@pytest.fixture(autouse=True)
def parrot(monkeypatch, tmp_path, recognizer, voice):
    return mimic.install(monkeypatch, tmp_path, recognizer, voice)["parrot"]


@pytest.mark.parametrize(
    ("setting", "options", "hears"),
    [
        (False, [], False),
        (False, ["--hear-directly"], True),
        (True, [], True),
        (True, ["--no-hear-directly"], False),
    ],
)
def test_the_option_wins_over_the_setting(run, parrot, setting, options, hears):
    SettingsStore().update(hear_directly=setting)
    result = run(*ASK, "--llm", "parrot", *options)
    question = parrot.asked[-1][-1]
    assert question.text == result.json["heard"] != ""
    assert np.array_equal(question.audio, QUESTION if hears else None)


@pytest.mark.parametrize("command", [ASK, ("demo",), ()])
def test_a_model_that_only_reads_is_a_usage_error_before_any_download(run, command):
    result = run(*command, "--llm", "smollm2-1.7b", "--hear-directly")
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert "reads only text" in result.err


def test_the_setting_gives_way_to_the_transcript_with_a_notice(run):
    SettingsStore().update(hear_directly=True)
    result = run(*ASK)
    assert result.json["reply"] == f"You said {result.json['heard']}"
    assert "The transcript is used instead" in result.err


def test_hearing_that_failed_its_check_is_not_used(run, parrot):
    finding = CheckResult(failed_parts={HEARING: "Its hearing failed."})
    Measurements(ModelStore()).add_findings(mimic.PARROT, "cpu", {"llm": finding})
    refused = run(*ASK, "--llm", "parrot", "--hear-directly")
    assert (refused.status, "Its hearing failed." in refused.err) == (2, True)
    SettingsStore().update(hear_directly=True)
    assert "Its hearing failed. The transcript is used instead" in run(*ASK, "--llm", "parrot").err
    assert parrot.asked[-1][-1].audio is None


def test_speech_too_long_to_hear_goes_by_transcript_and_says_so(run, parrot):
    with AudioWriter("long.wav") as file:
        file.write(np.pad(QUESTION, (0, 5 * SPEECH_RATE_HZ)), SPEECH_RATE_HZ)
    result = run("ask", "--audio", "long.wav", "--out", "out.wav", "--llm", "parrot", "--hear-directly")
    assert "at most 5 seconds" in result.err
    assert parrot.asked[-1][-1].audio is None


def test_a_model_that_speaks_for_itself_is_reported_like_any_other(run):
    report = run("ask", "2 cats", "--out", "out.wav", "--json", "--llm", "parrot", "--tts", "parrot").json
    assert report["spoken"] == report["reply"] == "You said 2 cats"
    assert report["models"] == {"asr": None, "llm": "parrot", "tts": "parrot"}
    *stages, wait = report["timings_ms"].values()
    assert min(stages) >= 0
    assert sum(stages) == wait
    assert len(np.concatenate([*read_audio("out.wav", 48_000)])) == 4 * 1000
