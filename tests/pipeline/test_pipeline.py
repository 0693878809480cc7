"""The Python API, on engines with exact text and timing."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import voicedesk
from tests.support.devices import wait_until
from tests.support.engines import HummingVoice, ScriptedChat, still
from voicedesk import Pipeline, VoicedeskError
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.config.settings import SettingsStore
from voicedesk.engines.common.chunked_asr import ChunkedRecognizer
from voicedesk.engines.protocols import Word
from voicedesk.history import History
from voicedesk.models.store import ModelStore

TONE = np.pad(0.3 * np.sin(np.arange(SPEECH_RATE_HZ) / 5), SPEECH_RATE_HZ).astype(np.float32)
TONE += np.random.default_rng(0).normal(0, 1e-3, len(TONE))  # speech is what stands out from a room's noise


@pytest.fixture
def engines(monkeypatch):
    """The light profile's models, as if they were installed. The recogniser says how loud a sound is."""
    engines = {
        "asr": ChunkedRecognizer(lambda clip, cancel: [Word(f"{clip.max():.1f}", 0.2, 1)], None),
        "llm": ScriptedChat(),
        "tts": HummingVoice(),
    }
    light = ("parakeet", "smollm2-360m", "piper-ljspeech")
    monkeypatch.setattr(ModelStore, "is_installed", lambda store, model: model.id in light)
    monkeypatch.setattr("voicedesk.pipeline.pool.load", lambda model, store, backend: engines[model.role])
    return engines


@pytest.fixture
def pipeline(engines):
    with Pipeline.load(backend="cpu") as pipeline:
        engines["tts"].given.clear()
        yield pipeline


def test_nothing_is_downloaded_unasked():
    with pytest.raises(VoicedeskError, match=r"Parakeet.* must be downloaded first.* download=True"):
        Pipeline.load(asr="parakeet", roles=["asr"], backend="cpu")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"profile": "ligth"}, "no profile called"),
        ({"llm": "parakeet"}, "parakeet|Parakeet"),
        ({"voice": "Nobody"}, "no voice called"),
        ({"backend": "abacus"}, "no backend called"),
        ({"roles": "asr"}, "`roles` must list"),
        ({"roles": []}, "`roles` must list"),
    ],
)
def test_a_wrong_argument_is_named_before_any_download(arguments, cause):
    with pytest.raises(VoicedeskError, match=cause):
        Pipeline.load(download=True, **arguments)


@pytest.mark.parametrize(
    "audio",
    [
        TONE,
        TONE.astype(np.float64),
        (TONE * 32767).astype(np.int16),
        TONE[:, None],
        TONE.tolist(),
        iter(np.array_split(TONE, 7)),
    ],
    ids=["float32", "float64", "int16", "a column", "a list", "blocks"],
)
def test_samples_in_any_usual_form_give_the_same_words(pipeline, audio):
    assert pipeline.transcribe(audio).text == "0.3"


@pytest.mark.parametrize("audio", [np.zeros((100, 2)), np.full(100, np.nan), b"RIFF", None, [1, 2, 3]])
def test_what_is_not_mono_audio_is_refused(pipeline, audio):
    with pytest.raises(VoicedeskError, match="one channel of 16 kHz samples"):
        pipeline.transcribe(audio)


def test_blocks_may_come_in_one_reused_buffer(pipeline):
    def blocks():
        buffer = np.zeros(160, np.float32)
        for block in TONE.reshape(-1, 160):
            buffer[:] = block
            yield buffer

    assert pipeline.transcribe(blocks()).text == "0.3"


@pytest.mark.parametrize(
    "text", [None, b"Hello", ["Hello"], "a" * 200_001], ids=lambda text: type(text).__name__
)
def test_only_a_string_within_the_limit_is_asked_or_spoken(pipeline, text):
    for call in (pipeline.ask, lambda text: next(pipeline.speak(text))):
        with pytest.raises(VoicedeskError, match=r"string|limit"):
            call(text)


def test_a_language_may_have_a_region_but_must_be_a_code(pipeline):
    assert len([*pipeline.speak("Two words.", language="EN-us")]) == 2
    with pytest.raises(VoicedeskError, match="no language's code"):
        next(pipeline.speak("Two words.", language="English"))


def test_asking_from_within_a_reply_is_refused(pipeline):
    with pytest.raises(VoicedeskError, match="cannot be called from `on_text`"):
        pipeline.ask("Hello", on_text=pipeline.ask)
    assert pipeline.ask("Again").reply == "You said Again"


def test_no_samples_give_no_words_and_a_missing_file_is_named(pipeline):
    assert pipeline.transcribe(np.zeros(0, np.float32)).text == ""
    with pytest.raises(VoicedeskError, match=r"nowhere\.wav"):
        pipeline.transcribe("nowhere.wav")


def test_asking_is_one_conversation_without_sound_or_history(pipeline, engines):
    assert pipeline.ask("Hello").reply == "You said Hello"
    pipeline.ask("Again")
    assert engines["llm"].history == ["Hello", "You said Hello"]
    assert engines["tts"].given == History().turns() == []


def test_a_reply_arrives_as_it_is_written(pipeline, engines):
    pieces, first_is_shown = [], threading.Event()
    engines["llm"].script.append(["One.", first_is_shown, " Two."])
    response = pipeline.ask("Count", on_text=lambda piece: (pieces.append(piece), first_is_shown.set()))
    assert "".join(pieces) == response.reply == "One. Two."


def test_skills_follow_up_change_settings_and_start_afresh(pipeline, engines):
    assert pipeline.ask("Set a timer").skill == pipeline.ask("Five minutes").skill == "timers"
    pipeline.ask("Speak faster")
    list(pipeline.speak("Hello."))
    assert engines["tts"].voice_options[-1].rate == SettingsStore().current.speaking_rate > 1
    pipeline.ask("Start a new conversation")
    pipeline.ask("Hello")
    assert engines["llm"].history == []


@pytest.mark.parametrize("failure", [[VoicedeskError("It broke.")], [" "]], ids=["an error", "no answer"])
def test_a_failed_request_does_not_spoil_the_next(pipeline, engines, failure):
    engines["llm"].script.append(failure)
    with pytest.raises(VoicedeskError):
        pipeline.ask("First")
    assert pipeline.ask("Second").reply == "You said Second"
    assert engines["llm"].history == []


@pytest.mark.parametrize("text", ["", " \n", "a" * 20_001])
def test_an_empty_or_endless_request_is_refused(pipeline, text):
    with pytest.raises(VoicedeskError, match=r"empty|limit"):
        pipeline.ask(text)


def test_speech_comes_as_it_is_made_and_stops_when_it_is_dropped(pipeline, engines):
    voice = engines["tts"]
    voice.work_s = 0.01
    chunks = pipeline.speak("This is a sentence. " * 500)
    assert next(chunks).rate_hz == voice.rate_hz
    chunks.close()
    assert pipeline.ask("Hello").reply == "You said Hello"
    spoken = len(voice.given)
    assert still(lambda: len(voice.given) == spoken < 2000)


def test_speech_that_is_not_read_yet_waits_through_other_calls(pipeline):
    chunks = pipeline.speak("This is a sentence. " * 50)
    next(chunks)
    assert pipeline.transcribe(TONE).text == "0.3"
    assert sum(1 for _ in chunks) == 199


def test_threads_get_their_own_results(pipeline):
    with ThreadPoolExecutor(6) as threads:
        replies = threads.map(lambda n: pipeline.ask(f"Word{n}").reply, range(6))
        sounds = threads.map(lambda n: len([*pipeline.speak("Go. " * n)]), range(6))
        assert ([*replies], [*sounds]) == ([f"You said Word{n}" for n in range(6)], [*range(6)])


def test_a_role_that_was_not_loaded_is_named(engines):
    with Pipeline.load(roles=["asr"], backend="cpu") as pipeline:
        with pytest.raises(VoicedeskError, match="'llm' in `roles`"):
            pipeline.ask("Hello")
        with pytest.raises(VoicedeskError, match="'tts' in `roles`"):
            next(pipeline.speak("Hello"))


def test_closing_ends_a_call_that_is_under_way_and_leaves_no_thread(engines):
    before = set(threading.enumerate())
    engines["llm"].script.append(["Hm", threading.Event()])
    pipeline = Pipeline.load(backend="cpu")
    with ThreadPoolExecutor(1) as thread:
        asking = thread.submit(pipeline.ask, "Hello")
        wait_until(lambda: engines["llm"].asked)
        pipeline.close()
        assert "closed" in str(asking.exception())
    with pytest.raises(VoicedeskError, match="closed"):
        pipeline.transcribe(TONE)
    wait_until(lambda: set(threading.enumerate()) <= before)


def run_program(*lines):
    start = "import os, voicedesk", "pipeline = voicedesk.Pipeline.load(roles=['tts'], backend='cpu')"
    return subprocess.run([sys.executable, "-c", "\n".join([*start, *lines])], capture_output=True, text=True)


def test_a_program_may_end_in_mid_speech_without_closing(voice):
    ended = run_program("chunks = pipeline.speak('This goes on and on. ' * 300)", "next(chunks)")
    assert (ended.returncode, ended.stderr) == (0, "")


@pytest.mark.parametrize(("last_call", "is_blamed"), [("pipeline.close()", False), ("pass", True)])
def test_a_crash_is_ours_only_while_a_pipeline_is_open(voice, last_call, is_blamed):
    assert run_program(last_call, "os.abort()").returncode
    assert ("crashed the last time" in run_program().stderr) == is_blamed


def test_the_package_has_no_other_names():
    assert not hasattr(voicedesk, "Pipe")
