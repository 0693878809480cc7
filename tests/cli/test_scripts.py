"""A saved voice and a script through a real engine, on small random weights."""

from pathlib import Path

from tests.support import vibevoice
from tests.support.installing import only_hub, serve_random
from tests.support.mimic import SENTENCE
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.audio.files import AudioWriter


def test_the_cast_decides_the_sound(run, speak, monkeypatch, tmp_path):
    def sound(text, *options):
        result = run("say", text, "--out", "out.wav", "--backend", "cpu", *options)
        assert result.status == 0, result.err
        return Path("out.wav").read_bytes()

    with AudioWriter("gran.wav") as file:
        file.write(speak(SENTENCE), SPEECH_RATE_HZ)
    run("voices", "add", "Gran", "--from", "gran.wav", "--transcript", SENTENCE, "--speaker-consents")
    with only_hub(monkeypatch, tmp_path) as hub:
        model = serve_random(hub, "vibevoice", vibevoice.write_checkpoint(tmp_path / "source"), monkeypatch)
        assert run("voices", "use", "Gran", "--tts", model.id, "--backend", "cpu", "--yes").status == 0
        first, second = model.speakers[:2]
        named = sound("Gran: It is far too late.\nAl: It is not late at all.")
        numbered = "Speaker 1: It is far too late.\nSpeaker 2: It is not late at all."
        assert sound(numbered, "--voice", "Gran", "--voice", first) == named
        assert sound(numbered, "--voice", second, "--voice", first) != named
