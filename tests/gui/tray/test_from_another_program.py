"""The whole program, used while a second one has the focus."""

import subprocess
import sys

import numpy as np
import pytest

from tests.support.desk import VirtualDesk
from tests.support.devices import wait_until
from tests.support.engines import PATIENCE_S, words
from tests.support.notepad import open_notepad
from tests.support.running import wait_for_state
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.audio.files import read_audio
from voicedesk.paths import QUESTION_CLIP

pytestmark = pytest.mark.skipif(bool(VirtualDesk.missing()), reason=f"needs {VirtualDesk.missing()}")

QUESTION = words("What is the capital of France?")
TAP = ["xdotool", "key", "--delay", "0", "super+alt+a"]  # a busy machine stretches a delay into a hold


@pytest.fixture
def desk(light_profile):
    command = [sys.executable, "-m", "voicedesk", "--tray"]
    with VirtualDesk() as desk, subprocess.Popen(command, env=desk.env) as program:
        try:
            yield desk
        finally:
            program.kill()


def test_it_answers_and_takes_dictation_without_taking_the_focus_or_the_clipboard(desk):
    speech = np.concatenate([*read_audio(QUESTION_CLIP)])
    wait_for_state("idle")
    with open_notepad(desk.env) as notepad, desk.listen() as heard:
        subprocess.run(TAP, env=desk.env, check=True)
        wait_for_state("listening")
        desk.say(speech, SPEECH_RATE_HZ)
        overlay = ["xdotool", "search", "--sync", "--onlyvisible", "--name", "^Overlay"]
        subprocess.run(overlay, env=desk.env, check=True, capture_output=True, timeout=PATIENCE_S)
        assert notepad.has_focus
        subprocess.run(TAP, env=desk.env, check=True)
        heard.wait_for_sound(timeout_s=PATIENCE_S)
        assert notepad.text == ""

        desk.key_down("super+alt+z")
        wait_for_state("listening")
        desk.say(speech, SPEECH_RATE_HZ)
        desk.key_up("super+alt+z")
        wait_for_state("idle")
        wait_until(lambda: len(words(notepad.text)) >= len(QUESTION) or notepad.text.endswith(("? ", ". ")))
        assert words(notepad.text) == QUESTION
        assert notepad.has_focus
        assert not notepad.lost_clipboard
