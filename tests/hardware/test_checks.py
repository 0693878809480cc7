"""The check at install. Voices are transcribed by the real recogniser."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.engines.common.tts_watchdog import VoiceError
from voicedesk.engines.protocols import AudioChunk
from voicedesk.hardware import checks
from voicedesk.hardware.results import HEARING
from voicedesk.models.catalogue import MODELS
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import CPU, BackendError

NOISE = 0.1 * np.random.default_rng(0).standard_normal(4 * SPEECH_RATE_HZ, np.float32)


@pytest.fixture
def check_voice(recognizer, monkeypatch):
    """Checks a voice whose attempts give these sounds or errors, and last `work_s` by the check's clock."""

    def check_voice(*attempts, work_s=(1, 1)):
        attempts, work_s, now_s = list(attempts), list(work_s), [0.0]
        said = []

        def speak(text):
            if text == checks.QUESTION:  # the warm-up
                return
            assert text not in said, "a seeded voice would make the same attempt again"
            said.append(text)
            now_s[0] += work_s.pop(0)
            if isinstance(attempt := attempts.pop(0), Exception):
                raise attempt
            yield AudioChunk(attempt, SPEECH_RATE_HZ, range(0))

        voice = SimpleNamespace(open=lambda voice_options, cancel: SimpleNamespace(speak=speak))
        monkeypatch.setattr(checks, "time", SimpleNamespace(perf_counter=lambda: now_s[0]))
        monkeypatch.setattr(checks, "load", lambda model, *_: voice if model.role == "tts" else recognizer)
        return checks.check_model(MODELS["piper-ljspeech"], None, ModelStore(), CPU)["tts"]

    return check_voice


def test_speed_is_speech_over_work_and_a_slow_start_is_forgiven(check_voice, speak):
    speech = speak(checks.SENTENCE)
    speech_s = len(speech) / SPEECH_RATE_HZ
    assert check_voice(speech, work_s=[speech_s / 5]).speed == pytest.approx(5)
    assert check_voice(speech, speech, work_s=[speech_s * 9, speech_s * 2]).speed == pytest.approx(0.5)


def test_one_bad_attempt_is_forgiven(check_voice, speak):
    assert check_voice(VoiceError("fell silent"), speak(checks.SENTENCE)).problem == ""
    assert check_voice(speak(checks.SENTENCE), VoiceError("fell silent"), work_s=(9, 9)).problem == ""


def test_the_wrong_words_fail_with_what_was_heard(check_voice, speak):
    wrong = speak("The weather is dreadful, and my train has been cancelled.")
    assert (
        "failed its check on cpu: it was heard as 'The weather is dreadful"
        in check_voice(wrong, wrong).problem
    )


@pytest.mark.parametrize(
    ("attempt", "finding"),
    [
        (NOISE, "it was heard as"),
        (NOISE * 0, "does not sound like speech"),
        (NOISE[:0], "made no sound"),
        (NOISE * np.nan, "not numbers"),
        (VoiceError("ran on past its text"), "ran on past its text"),
    ],
)
def test_what_is_not_speech_fails_with_the_reason(check_voice, attempt, finding):
    assert finding in check_voice(attempt, attempt).problem


def test_speech_without_its_last_word_fails(check_voice, speak):
    cut = speak(checks.SENTENCE.removesuffix(" lunch."))
    assert "it was heard as" in check_voice(cut, cut).problem


@pytest.fixture
def check_speakers(monkeypatch):
    """Checks a model whose `bad` speaker always fails. Returns the result, and the speakers heard."""

    def check_speakers(model, bad=None):
        heard = []

        def open_voice(voice_options, cancel):
            heard.append(voice_options.speaker or model.speakers[0])
            sound = NOISE * (heard[-1] != bad)
            return SimpleNamespace(speak=lambda text: [AudioChunk(sound, SPEECH_RATE_HZ, range(0))])

        monkeypatch.setattr(checks, "load", lambda *arguments: SimpleNamespace(open=open_voice))
        return checks.check_model(model, None, ModelStore(), CPU)["tts"], tuple(dict.fromkeys(heard))

    return check_speakers


@pytest.mark.parametrize(("model_id", "bad"), [("vibevoice", "cedar"), ("moss-nano", "Nathan")])
def test_every_speaker_of_an_unproven_model_is_heard_and_must_pass(check_speakers, model_id, bad):
    result, heard = check_speakers(model := MODELS[model_id])
    assert (result.problem, result.failed_parts, heard) == ("", {}, model.speakers)
    assert f"with the speaker {bad}, what it made" in check_speakers(model, bad)[0].problem


def test_a_speaker_of_another_language_that_fails_in_english_is_only_reported(check_speakers):
    result, _ = check_speakers(MODELS["moss-nano"], "Junhao")
    assert (result.problem, list(result.failed_parts)) == ("", ["Junhao"])


def test_of_a_proven_models_speakers_the_first_and_last_are_heard(check_speakers):
    model = replace(MODELS["piper-ljspeech"], options={"speakers": [f"speaker {n}" for n in range(50)]})
    assert check_speakers(model)[1] == ("speaker 0", "speaker 49")


@pytest.mark.parametrize("hears", [True, False])
@pytest.mark.parametrize("fault", [BackendError(CPU, "a kernel failed"), KeyError("vocoder.units")])
def test_hearing_is_checked_and_neither_it_nor_the_voice_refuses_chat(monkeypatch, hears, fault):
    def reply(messages, seed, cancel):
        understood = messages[0].text or (hears and len(messages[0].audio))
        yield "Tokyo, Earth, Paris." if understood else "Pardon?"

    def open_voice(voice_options, cancel):
        raise fault

    engine = SimpleNamespace(reply=reply, open=open_voice, max_speech_s=30)
    monkeypatch.setattr(checks, "load", lambda *arguments: engine)
    results = checks.check_model(MODELS["llama-omni"], None, ModelStore(), CPU)
    assert (results["llm"].problem, HEARING in results["llm"].failed_parts) == ("", not hears)
    assert "voice failed its check" in results["tts"].problem


@pytest.mark.parametrize("known", ["Japan", "planet", "France", "nothing"])
def test_a_chat_model_passes_on_any_one_right_answer(monkeypatch, known):
    def reply(messages, seed, cancel):
        yield "Tokyo, Earth, Paris." if known in messages[0].text else "I cannot say."

    monkeypatch.setattr(checks, "load", lambda *arguments: SimpleNamespace(reply=reply))
    problem = checks.check_model(MODELS["smollm2-360m"], None, ModelStore(), CPU)["llm"].problem
    assert "it answered 'I cannot say.'" in problem if known == "nothing" else not problem


def test_real_models_pass_and_are_timed(light_profile):
    store = ModelStore()
    for model in (MODELS["smollm2-360m"], MODELS["piper-ljspeech"]):
        shares = []
        finding = checks.check_model(model, store.folder(model), store, CPU, shares.append)[model.role]
        assert len(shares) >= 3
        assert shares == sorted(set(shares))
        assert (finding.problem, finding.speed > 0) == ("", True)
