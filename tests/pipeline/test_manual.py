"""The examples in docs/python.md, run as a reader would run them."""

import re
from pathlib import Path

import numpy as np
import pytest

import voicedesk
from tests.support.engines import words
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.audio.files import AudioWriter, read_audio
from voicedesk.paths import QUESTION_CLIP

PAGE = Path(__file__).parents[2] / "docs" / "python.md"
WHOLE_TURN, TRANSCRIBING, ASKING, SPEAKING = re.findall(r"(?s)```python\n(.*?)```", PAGE.read_text("utf-8"))


@pytest.fixture
def run(light_profile, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with AudioWriter("question.m4a") as file:
        file.write(np.concatenate([*read_audio(QUESTION_CLIP)]), SPEECH_RATE_HZ)

    def run(example, **names):
        exec(example, {"voicedesk": voicedesk, **names})
        return capsys.readouterr().out

    return run


def test_a_whole_turn(run, hear):
    played = []
    run(WHOLE_TURN, play=lambda samples, rate_hz: played.append((samples, rate_hz)))
    assert "paris" in words(hear(np.concatenate([samples for samples, _ in played]), played[0][1]))


def test_transcribing(run):
    lines = [line.split() for line in run(TRANSCRIBING).splitlines()]
    assert words(" ".join(word for *_, word in lines)) == words("What is the capital of France?")
    assert all(float(start_s) <= float(end_s) for start_s, end_s, _ in lines)


def test_asking(run):
    assert "Earth" in run(ASKING)


def test_speaking(run):
    assert 1.5 < float(run(SPEAKING).split()[0]) < 5
