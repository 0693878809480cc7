"""The check at install. Voices are transcribed by the real recogniser."""

from types import SimpleNamespace

import numpy as np
import pytest

from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.engines.common.tts_watchdog import VoiceError
from voicedesk.engines.protocols import AudioChunk
from voicedesk.hardware import checks
from voicedesk.models.catalogue import MODELS
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import CPU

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
