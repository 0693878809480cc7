"""The whole program as a person meets it: a real window, real models, a key, a microphone and a speaker."""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import numpy as np
import pytest
import soxr

from tests.support import drama3, omni
from tests.support.desk import VirtualDesk
from tests.support.devices import wait_until
from tests.support.engines import PATIENCE_S, words
from tests.support.installing import only_hub, serve_random
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.audio.files import read_audio
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import DEFAULT_SYSTEM_PROMPT
from voicedesk.conversation.memory import Memory
from voicedesk.desktop.control import NotRunningError, send_command
from voicedesk.engines.protocols import AudioChunk, VoiceOptions
from voicedesk.install.steps import install
from voicedesk.models.catalogue import find_model
from voicedesk.models.loading import load
from voicedesk.models.store import ModelStore
from voicedesk.paths import QUESTION_CLIP

PROGRAM = [sys.executable, "-m", "voicedesk"]
KEY = "ctrl+space"
# The usual prompt gets an answer of one word, which is hard to recognise.
SETTINGS = 'system_prompt = "Answer in one sentence."'

pytestmark = pytest.mark.skipif(bool(VirtualDesk.missing()), reason=f"needs {VirtualDesk.missing()}")


def wait_for(state):
    def reached():
        time.sleep(0.02)
        with suppress(NotRunningError):
            return send_command("status")["state"] == state

    wait_until(reached, PATIENCE_S)


def ctl(*command):
    return subprocess.run([*PROGRAM, "ctl", *command], capture_output=True, text=True, check=True).stdout


@pytest.fixture
def desk():
    with VirtualDesk() as desk:
        yield desk


@contextmanager
def opened(desk, *options, **variables):
    command, environment = [*PROGRAM, *options], desk.env | variables
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for("idle")
            # With no window manager, nothing else gives it the keyboard.
            focus = ["xdotool", "search", "--sync", "--onlyvisible", "--name", "^voicedesk$", "windowfocus"]
            subprocess.run([*focus, "--sync"], env=desk.env, check=True, timeout=PATIENCE_S)
            yield process
        finally:
            process.kill()


@pytest.fixture
def window(desk, light_profile, home):
    home.mkdir()
    (home / "settings.toml").write_text(SETTINGS)
    with opened(desk) as process:
        yield process


@pytest.fixture(scope="module")
def store_with_random_models(recognizer, encoder, tmp_path_factory):
    """A store with the real Parakeet, and small LLaMA-Omni and Drama 3 checkpoints on random weights."""
    folder, real = tmp_path_factory.mktemp("random-models"), ModelStore()
    sources = {"llama-omni": omni.write_checkpoint, "drama3": drama3.write_speaker}
    with pytest.MonkeyPatch.context() as patch, only_hub(patch, folder) as hub:
        patch.setenv("VOICEDESK_HOME", str(folder / "home"))
        store = ModelStore()
        for model_id, write in sources.items():
            model = serve_random(hub, model_id, write(folder / model_id), patch)
            install(model, store, lambda progress: None, print, CancelToken())
    for model in map(find_model, ("parakeet", "silero-vad", "minilm")):
        store.folder(model).symlink_to(real.folder(model))
    return store


def ask(desk, speech):
    desk.key_down(KEY)
    wait_for("listening")
    desk.say(np.pad(speech, (0, SPEECH_RATE_HZ // 4)), SPEECH_RATE_HZ)
    return desk.key_up(KEY)


def test_a_person_asks_hears_the_answer_interrupts_and_quits(desk, window, speak, hear, home):
    with desk.listen() as heard:
        released_at = ask(desk, np.concatenate([*read_audio(QUESTION_CLIP)]))
        assert heard.wait_for_sound(timeout_s=PATIENCE_S) > released_at
        wait_for("idle")
        heard.wait_for_quiet(0.3)
        assert "paris" in words(hear(heard.samples))

    with desk.listen() as heard:
        ask(desk, speak("Tell me a long story about my sister in the city."))
        heard.wait_for_sound(timeout_s=PATIENCE_S)
        wait_for("speaking")
        desk.key_down(KEY)
        wait_for("listening")
        heard.wait_for_quiet(0.5)
        sounds = len(heard.audible_at)
        assert ctl("status") == "listening\n"
        desk.key_up(KEY)
        wait_for("idle")
        assert len(heard.audible_at) == sounds

    assert ctl("status", "--json") == '{"state": "idle"}\n'
    assert ctl("quit") == ""
    _, errors = window.communicate(timeout=PATIENCE_S)
    assert window.returncode == 0
    assert "Traceback" not in errors
    assert not (home / "logs" / "voicedesk.log").exists()


def played_in_a_turn(desk, store, *options):
    with (
        opened(desk, "--asr", "parakeet", *options, VOICEDESK_MODELS=str(store.root)),
        desk.listen() as heard,
    ):
        released_at = ask(desk, np.concatenate([*read_audio(QUESTION_CLIP)]))
        assert heard.wait_for_sound(timeout_s=PATIENCE_S) > released_at
        wait_for("idle")
        heard.wait_for_quiet(0.3)
        return heard.samples


def low_pass(samples, rate_hz):
    """Removes frequencies above 3 kHz.

    Random vocoders make high tones that a sound card does not preserve.
    """
    return soxr.resample(soxr.resample(samples, rate_hz, 6000), 6000, SPEECH_RATE_HZ)


def correlation(played, chunks):
    """The best correlation of one chunk with what was played. A busy machine may pause between two."""
    sound = low_pass(max((chunk.samples for chunk in chunks), key=len), chunks[0].rate_hz)
    opening, played = sound[: SPEECH_RATE_HZ // 2], low_pass(played, SPEECH_RATE_HZ)
    start = np.correlate(played - played.mean(), opening - opening.mean()).argmax()
    return np.corrcoef(played[start:][: len(opening)], opening)[0, 1]


def test_the_reference_path_from_speech_through_llama_omni_to_drama_3(desk, store_with_random_models):
    played = played_in_a_turn(desk, store_with_random_models, "--llm", "llama-omni", "--tts", "drama3")
    voice = load(find_model("drama3"), store_with_random_models)
    assert correlation(played, list(voice.open(VoiceOptions(), CancelToken()).speak(omni.REPLY))) > 0.8


@pytest.mark.parametrize("options", [[], ["--hear-directly"]])
def test_llama_omni_generates_speech_and_accepts_audio_input(desk, store_with_random_models, hear, options):
    """The reply's text is fixed, but its audio depends on the whole prompt, text or speech."""
    played = played_in_a_turn(
        desk, store_with_random_models, "--llm", "llama-omni", "--tts", "llama-omni", *options
    )
    asked = Memory(DEFAULT_SYSTEM_PROMPT).messages_for(hear(np.concatenate([*read_audio(QUESTION_CLIP)])))
    pieces = load(find_model("llama-omni"), store_with_random_models).reply_aloud(
        asked, seed=0, cancel=CancelToken()
    )
    by_transcript = [piece for piece in pieces if isinstance(piece, AudioChunk)]
    assert (correlation(played, by_transcript) > 0.8) == (not options)
    assert np.count_nonzero(np.abs(played) > 0.005) > 0.1 * SPEECH_RATE_HZ
